package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// The places at which a reconcile can wait.
const (
	atStart = "start" // before it begins
	atRead  = "read"  // before it reads the cache
	atCall  = "call"  // before an API write or a cloud call takes effect
	atReply = "reply" // after that, and before the reconcile learns of it
)

type reconcileID struct {
	Controller string `json:"controller"`
	Key        string `json:"key"`
}

// holds says what waits to be let through. Calls, and the replies to writes, always do.
type holds struct {
	// Reconciles that wait at their start, and at their first read after a sleep. An empty key stands for every key.
	Reconciles []reconcileID `json:"reconciles"`
	// Functions of Karpenter in which the reads of those reconciles always wait.
	Reads []string `json:"reads"`
}

func (h *holds) cover(id reconcileID) bool {
	return slices.Contains(h.Reconciles, id) || slices.Contains(h.Reconciles, reconcileID{Controller: id.Controller})
}

type gate struct {
	ID string `json:"id"`
	reconcileID
	At     string `json:"at"`
	Verb   string `json:"verb,omitempty"`
	Kind   string `json:"kind,omitempty"`
	Name   string `json:"name,omitempty"`
	Caller string `json:"caller,omitempty"`
	// For an API write, the object as it would be were the gate opened now. For a cloud call, its argument.
	Object any `json:"object,omitempty"`
	// Why the store would refuse the write now.
	Refusal string `json:"refusal,omitempty"`

	preview func() (any, error)
	opened  chan answer
}

type opening struct {
	Gate string `json:"gate"`
	answer
}

// An answer says how a call goes. The zero value lets it take its course.
type answer struct {
	Fault     string     `json:"fault"`
	Name      string     `json:"name"`      // for an object that is created with generateName
	Instances []instance `json:"instances"` // what a cloud call launches or finds
}

// gates holds the reconciles of one process. At most one is let through at a time.
type gates struct {
	holds   *holds
	arrived chan struct{}

	mu      sync.Mutex
	waiting []*gate
	// The reconciles that have begun, and whether time has stood still since each was last let through.
	running map[reconcileID]bool
}

func newGates(h *holds) *gates {
	return &gates{holds: h, arrived: make(chan struct{}, 1), running: map[reconcileID]bool{}}
}

type reconcileKey struct{}

// around puts a gate before each reconcile of a controller, and lets its calls tell whose they are.
func (g *gates) around(controller string, inner reconcile.Reconciler) reconcile.Reconciler {
	return reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		id := reconcileID{controller, keyOf(req.Namespace, req.Name)}
		ctx = context.WithValue(ctx, reconcileKey{}, id)
		g.wait(ctx, &gate{At: atStart})
		defer func() {
			g.mu.Lock()
			defer g.mu.Unlock()
			delete(g.running, id)
		}()
		return inner.Reconcile(ctx, req)
	})
}

func reconcileOf(ctx context.Context) reconcileID {
	id, _ := ctx.Value(reconcileKey{}).(reconcileID)
	return id
}

// wait blocks until the gate is opened. The gates of a process that was killed never are.
func (g *gates) wait(ctx context.Context, at *gate) answer {
	at.reconcileID, at.opened = reconcileOf(ctx), make(chan answer, 1)
	g.mu.Lock()
	g.waiting = append(g.waiting, at)
	g.mu.Unlock()
	select {
	case g.arrived <- struct{}{}:
	default:
	}
	return <-at.opened
}

// call waits at a call's gate, carries the call out, and waits again before it returns if it was a write.
func (g *gates) call(ctx context.Context, at gate, perform func(answer) error) error {
	at.At = atCall
	given := g.wait(ctx, &at)
	err := perform(given)
	if at.Verb == "get" || at.Verb == "list" {
		return err
	}
	g.wait(ctx, &gate{At: atReply, Verb: at.Verb, Kind: at.Kind, Name: cmp.Or(given.Name, at.Name)})
	return err
}

// read waits if the reconcile is held, and has either slept or come to a function whose reads are held.
func (g *gates) read(ctx context.Context, verb, kind, name string) {
	id := reconcileOf(ctx)
	// Informers read under the lock of cluster state, and a goroutine that waited for that lock would hang the bubble.
	if isInformer(id) || !g.holds.cover(id) {
		return
	}
	g.mu.Lock()
	awake := g.running[id]
	g.mu.Unlock()
	if awake && len(g.holds.Reads) == 0 {
		return
	}
	if caller := upstreamCaller(); !awake || slices.Contains(g.holds.Reads, caller) {
		g.wait(ctx, &gate{At: atRead, Verb: verb, Kind: kind, Name: name, Caller: caller})
	}
}

func isInformer(id reconcileID) bool { return strings.HasPrefix(id.Controller, "state.") }

// upstreamCaller names the innermost function of Karpenter on the stack, as in "provisioning.(*Provisioner).Create".
func upstreamCaller() string {
	counters := make([]uintptr, 16)
	frames := runtime.CallersFrames(counters[:runtime.Callers(2, counters)])
	for {
		frame, more := frames.Next()
		if strings.HasPrefix(frame.Function, "sigs.k8s.io/karpenter/") {
			return frame.Function[strings.LastIndex(frame.Function, "/")+1:]
		}
		if !more {
			return ""
		}
	}
}

func (g *gates) open(o opening) error {
	for _, each := range g.waiting {
		if each.ID == o.Gate {
			g.letThrough(each, o.answer)
			return nil
		}
	}
	return fmt.Errorf("nothing waits at the gate %q", o.Gate)
}

func (g *gates) letThrough(at *gate, given answer) {
	g.mu.Lock()
	g.waiting = slices.DeleteFunc(g.waiting, func(each *gate) bool { return each == at })
	g.running[at.reconcileID] = true
	g.mu.Unlock()
	at.opened <- given
}

// settle runs the reconciles that are not held, one by one, until none is left or one waits at a call.
func (g *gates) settle() {
	for synctest.Wait(); ; synctest.Wait() {
		next := g.nextFree()
		if next == nil {
			return
		}
		g.letThrough(next, answer{})
	}
}

// nextFree prefers informers, so that cluster state is level with the cache before anything reads it.
func (g *gates) nextFree() *gate {
	var next *gate
	busy := false
	for _, each := range g.waiting {
		switch {
		case g.holds.cover(each.reconcileID):
		case each.At == atCall || each.At == atReply:
			busy = true
		case isInformer(each.reconcileID):
			return each
		case next == nil:
			next = each
		}
	}
	if busy {
		return nil
	}
	return next
}

// advance lets time pass. It stops early if something comes to wait at a gate.
func (g *gates) advance(most time.Duration) {
	for id := range g.running {
		g.running[id] = false
	}
	known := slices.Clone(g.waiting)
	isNew := func(each *gate) bool { return !slices.Contains(known, each) }
	end := time.NewTimer(most)
	defer end.Stop()
	for !slices.ContainsFunc(g.waiting, isNew) {
		select {
		case <-end.C:
			return
		case <-g.arrived:
			g.settle()
		}
	}
}

// list names each gate by what waits at it, and not by when it came, so that a transcript can be played again.
func (g *gates) list() ([]*gate, []reconcileID) {
	alike := map[string]int{}
	for _, each := range g.waiting {
		words := strings.Fields(fmt.Sprintln(each.Controller, each.Key, each.At, each.Verb, each.Kind, each.Name))
		label := strings.Join(words, " ")
		alike[label]++
		each.ID = fmt.Sprintf("%s #%d", label, alike[label])
		if each.preview != nil {
			object, err := each.preview()
			each.Object, each.Refusal = object, ""
			if err != nil {
				each.Refusal = err.Error()
			}
		}
	}
	var running []reconcileID
	for id := range g.running {
		running = append(running, id)
	}
	return slices.SortedFunc(slices.Values(g.waiting), func(a, b *gate) int { return cmp.Compare(a.ID, b.ID) }), running
}
