package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing/synctest"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type delivery struct {
	Kind  string `json:"kind"`
	Count int    `json:"count"`
}

// watchCache is what one process has seen of the store. It moves only when changes are delivered to it.
type watchCache struct {
	cache.Cache // Only what controllers need to start is implemented.

	store     *store
	objects   map[string]map[string]*entry // by kind and key
	delivered map[string]int               // how much of each kind's log it has seen

	mu       sync.Mutex
	handlers map[string][]toolscache.ResourceEventHandler
}

func newWatchCache(s *store) *watchCache {
	c := &watchCache{
		store:     s,
		objects:   map[string]map[string]*entry{},
		delivered: map[string]int{},
		handlers:  map[string][]toolscache.ResourceEventHandler{},
	}
	for kind, objects := range s.objects {
		c.objects[kind], c.delivered[kind] = maps.Clone(objects), len(s.log[kind])
	}
	return c
}

// deliver shows the next changes of one kind, and tells the controllers that watch it.
func (c *watchCache) deliver(d delivery) error {
	missed := c.store.log[d.Kind][c.delivered[d.Kind]:]
	if d.Count < 0 || d.Count > len(missed) {
		return fmt.Errorf("the watch of %s is only %d changes behind", d.Kind, len(missed))
	}
	if c.objects[d.Kind] == nil {
		c.objects[d.Kind] = map[string]*entry{}
	}
	objects := c.objects[d.Kind]
	for _, each := range missed[:d.Count] {
		before, after := objects[each.Key], each.after
		c.delivered[d.Kind]++
		if objects[each.Key] = after; after == nil {
			delete(objects, each.Key)
		}
		for _, handler := range c.handlers[d.Kind] {
			switch {
			case before == nil:
				handler.OnAdd(after.copy(), false)
			case after == nil:
				handler.OnDelete(before.copy())
			default:
				handler.OnUpdate(before.copy(), after.copy())
			}
			synctest.Wait() // Reconciles then come to their gates in the order of their handlers.
		}
	}
	return nil
}

func (e *entry) copy() runtime.Object { return e.object.DeepCopyObject() }

func (c *watchCache) list(kind string, options *client.ListOptions) (found []runtime.Object) {
	for _, key := range slices.Sorted(maps.Keys(c.objects[kind])) {
		if each := c.objects[kind][key]; each.matches(options) {
			found = append(found, each.copy())
		}
	}
	return found
}

// matches reads a field selector's key as a path, which is how Karpenter names every one of its indexes.
func (e *entry) matches(options *client.ListOptions) bool {
	if options.FieldSelector != nil {
		for _, wanted := range options.FieldSelector.Requirements() {
			if value, _, _ := unstructured.NestedString(e.fields, strings.Split(wanted.Field, ".")...); value != wanted.Value {
				return false
			}
		}
	}
	inNamespace := options.Namespace == "" || options.Namespace == e.object.GetNamespace()
	return inNamespace && (options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(e.object.GetLabels())))
}

func (c *watchCache) WaitForCacheSync(context.Context) bool { return true }

func (c *watchCache) GetInformer(_ context.Context, object client.Object, _ ...cache.InformerGetOption) (cache.Informer, error) {
	kind, err := kindOf(object)
	return informer{cache: c, kind: kind.Kind}, err
}

type informer struct {
	cache.Informer
	cache *watchCache
	kind  string
}

func (i informer) AddEventHandlerWithOptions(handler toolscache.ResourceEventHandler, _ toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	i.cache.mu.Lock()
	i.cache.handlers[i.kind] = append(i.cache.handlers[i.kind], handler)
	i.cache.mu.Unlock()
	for _, each := range i.cache.list(i.kind, &client.ListOptions{}) {
		handler.OnAdd(each, true)
	}
	return synced{}, nil
}

type synced struct {
	toolscache.ResourceEventHandlerRegistration
}

func (synced) HasSynced() bool { return true }
