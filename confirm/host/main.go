// Command host runs Karpenter's own controllers on virtual time, against a store in memory.
//
// It reads one JSON command a line from stdin, and answers each with one JSON line on stdout once every goroutine has
// stopped. Reconciles, API calls and cloud calls wait at gates, which the commands open. It opens no socket and reads
// no kubeconfig. docs/confirm.md describes the protocol.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

// A command has at most one field set. Other fields are skipped, so a saved transcript is valid input.
type command struct {
	Offer   *[]instanceType `json:"offer"`
	Start   *startup        `json:"start"`
	Hold    *holds          `json:"hold"`
	Write   *request        `json:"write"`
	Deliver *delivery       `json:"deliver"`
	Open    *opening        `json:"open"`
	Advance *float64        `json:"advance"`
}

type reply struct {
	Time    float64           `json:"time"`
	Error   string            `json:"error,omitempty"`
	Changes []change          `json:"changes,omitempty"`
	Gates   []*gate           `json:"gates,omitempty"`
	Running []reconcileID     `json:"running,omitempty"`
	Logs    []json.RawMessage `json:"logs,omitempty"`
	Memory  *memory           `json:"memory,omitempty"`
}

type host struct {
	store *store
	cloud *catalog
	holds holds
	// The last is the one that runs. The others stay reachable, because the finalizers of their caches would signal
	// channels from outside the bubble, which is fatal.
	processes []*process
}

func main() {
	// synctest gives virtual time to everything, even code that takes no clock, but only inside a test.
	serve := func(t *testing.T) { synctest.Test(t, func(*testing.T) { os.Exit(serve(os.Stdin, os.Stdout)) }) }
	matchAll := func(string, string) (bool, error) { return true, nil }
	testing.Main(matchAll, []testing.InternalTest{{Name: "host", F: serve}}, nil, nil)
}

// serve returns the exit code. Time stands still while it waits for a command.
func serve(in io.Reader, out io.Writer) int {
	h := &host{store: newStore(), cloud: &catalog{}}
	commands, replies := json.NewDecoder(in), json.NewEncoder(out)
	for {
		var next command
		err := commands.Decode(&next)
		if errors.Is(err, io.EOF) {
			return 0
		}
		if err == nil {
			err = replies.Encode(h.report(h.obey(next)))
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
	}
}

func (h *host) obey(c command) error {
	switch {
	case c.Offer != nil:
		h.cloud.offer(*c.Offer)
	case c.Hold != nil:
		h.holds = *c.Hold
	case c.Write != nil:
		_, err := h.store.write(*c.Write, reconcileID{})
		return err
	case c.Start != nil:
		return h.start(*c.Start)
	case h.karpenter() == nil:
		return errors.New("Karpenter has not been started")
	case c.Deliver != nil:
		return h.karpenter().cache.deliver(*c.Deliver)
	case c.Open != nil:
		return h.karpenter().gates.open(*c.Open)
	case c.Advance != nil:
		h.karpenter().gates.advance(time.Duration(*c.Advance * float64(time.Second)))
	}
	return nil
}

func (h *host) karpenter() *process {
	if len(h.processes) == 0 {
		return nil
	}
	return h.processes[len(h.processes)-1]
}

// start starts Karpenter, or restarts it: the store and the cloud are kept, and all else is built anew.
func (h *host) start(s startup) error {
	if old := h.karpenter(); old != nil {
		old.kill()
	}
	time.Sleep(time.Until(s.Time))
	started, err := newProcess(h, s)
	if err == nil {
		h.processes = append(h.processes, started)
	}
	return err
}

func (h *host) report(failure error) reply {
	var r reply
	if p := h.karpenter(); p != nil {
		p.gates.settle()
		r.Gates, r.Running = p.gates.list()
		r.Logs, r.Memory = p.takeLogs(), p.memory.readIfChanged()
	}
	r.Time, r.Changes = seconds(time.Now()), h.store.takeChanges()
	if failure != nil {
		r.Error = failure.Error()
	}
	return r
}

func seconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }
