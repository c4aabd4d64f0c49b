package main

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/awslabs/operatorpkg/controller"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
)

// memory is what properties need to know of Karpenter's own state.
type memory struct {
	Nodes    map[string]stateNode `json:"nodes"`    // by provider ID
	Claims   map[string]string    `json:"claims"`   // the provider ID of each claim in cluster state, if it has one
	Commands map[string]queued    `json:"commands"` // by the claim under which each is queued
	Ended    map[string]bool      `json:"ended"`    // whether each command that has just left the queue succeeded
}

type stateNode struct {
	NodeVersion    string  `json:"nodeVersion"`
	ClaimVersion   string  `json:"claimVersion"`
	Marked         bool    `json:"marked"`
	NominatedUntil float64 `json:"nominatedUntil"`
}

type queued struct {
	Reason     string      `json:"reason"`
	Created    float64     `json:"created"`
	Candidates []candidate `json:"candidates"`
	Waiting    []string    `json:"waiting"` // the replacements that it has not seen initialized
}

type candidate struct {
	Node  string `json:"node"`
	Claim string `json:"claim"`
	Pool  string `json:"pool"`
}

// A memoryReader takes no locks, since it reads only while every other goroutine is stopped.
type memoryReader struct {
	cluster  *state.Cluster
	queue    *disruption.Queue
	commands map[string]*disruption.Command
	last     *memory
}

func newMemoryReader(cluster *state.Cluster, all []controller.Controller) *memoryReader {
	isQueue := func(each controller.Controller) bool { _, ok := each.(*disruption.Queue); return ok }
	return &memoryReader{cluster: cluster, queue: all[slices.IndexFunc(all, isQueue)].(*disruption.Queue)}
}

func (r *memoryReader) readIfChanged() *memory {
	now := &memory{
		Nodes:    map[string]stateNode{},
		Claims:   maps.Clone(private[map[string]string](r.cluster, "nodeClaimNameToProviderID")),
		Commands: map[string]queued{},
		Ended:    map[string]bool{},
	}
	for id, each := range private[map[string]*state.StateNode](r.cluster, "nodes") {
		now.Nodes[id] = describeNode(each)
	}
	commands := map[string]*disruption.Command{}
	for _, each := range r.queue.ProviderIDToCommand {
		key := each.Candidates[0].NodeClaim.Name
		commands[key], now.Commands[key] = each, describeCommand(each)
	}
	for key, each := range r.commands {
		if commands[key] != each {
			now.Ended[key] = each.Succeeded
		}
	}
	r.commands = commands
	if reflect.DeepEqual(now, r.last) {
		return nil
	}
	r.last = now
	return now
}

func describeNode(n *state.StateNode) stateNode {
	described := stateNode{
		Marked:         private[bool](n, "markedForDeletion"),
		NominatedUntil: max(seconds(private[metav1.Time](n, "nominatedUntil").Time), 0),
	}
	if n.Node != nil {
		described.NodeVersion = n.Node.ResourceVersion
	}
	if n.NodeClaim != nil {
		described.ClaimVersion = n.NodeClaim.ResourceVersion
	}
	return described
}

func describeCommand(c *disruption.Command) queued {
	described := queued{Reason: string(c.Reason()), Created: seconds(c.CreationTimestamp), Waiting: []string{}}
	for _, each := range c.Candidates {
		described.Candidates = append(described.Candidates, candidate{each.Name(), each.NodeClaim.Name, each.NodePool.Name})
	}
	for _, each := range c.Replacements {
		if !each.Initialized {
			described.Waiting = append(described.Waiting, each.Name)
		}
	}
	return described
}

// private reads an unexported field. The exported methods either hide these, or change state when they are asked.
func private[T any](owner any, name string) T {
	field := reflect.ValueOf(owner).Elem().FieldByName(name)
	if !field.IsValid() || field.Type() != reflect.TypeFor[T]() {
		panic(fmt.Sprintf("%T has no field %s of type %s", owner, name, reflect.TypeFor[T]()))
	}
	return *(*T)(field.Addr().UnsafePointer())
}
