package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// apiClient reads from the cache and writes to the store, as a manager's client does, with a gate at each call.
type apiClient struct {
	client.Client // The calls that Karpenter never makes are not implemented.

	cache *watchCache
	gates *gates
}

func kindOf(object runtime.Object) (schema.GroupVersionKind, error) {
	return apiutil.GVKForObject(object, scheme.Scheme)
}

func (c *apiClient) Scheme() *runtime.Scheme { return scheme.Scheme }

func (c *apiClient) Get(ctx context.Context, name client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	kind, err := kindOf(into)
	if err != nil {
		return err
	}
	if kind.Kind == "PersistentVolume" {
		name.Namespace = "" // Karpenter asks in the pod's namespace, which a real cache ignores for such a kind.
	}
	key := keyOf(name.Namespace, name.Name)
	c.gates.read(ctx, "get", kind.Kind, key)
	found := c.cache.objects[kind.Kind][key]
	if found == nil {
		return apierrors.NewNotFound(schema.GroupResource{Group: kind.Group, Resource: kind.Kind}, name.Name)
	}
	found.copyInto(into)
	return nil
}

func (e *entry) copyInto(object client.Object) {
	reflect.ValueOf(object).Elem().Set(reflect.ValueOf(e.copy()).Elem())
}

func (c *apiClient) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	list, err := kindOf(into)
	if err != nil {
		return err
	}
	kind := strings.TrimSuffix(list.Kind, "List")
	c.gates.read(ctx, "list", kind, "")
	return meta.SetList(into, c.cache.list(kind, (&client.ListOptions{}).ApplyOptions(options)))
}

func (c *apiClient) Create(ctx context.Context, object client.Object, _ ...client.CreateOption) error {
	return c.put(ctx, "create", object, allButStatus)
}

func (c *apiClient) Update(ctx context.Context, object client.Object, _ ...client.UpdateOption) error {
	return c.put(ctx, "update", object, allButStatus)
}

func (c *apiClient) Patch(ctx context.Context, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	return c.patch(ctx, object, patch, allButStatus)
}

func (c *apiClient) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return c.send(ctx, "delete", object, deletion((&client.DeleteOptions{}).ApplyOptions(options).AsDeleteOptions()))
}

func deletion(options *metav1.DeleteOptions) request {
	options = cmp.Or(options, &metav1.DeleteOptions{})
	return request{Verb: "delete", Grace: options.GracePeriodSeconds, uid: cmp.Or(options.Preconditions, &metav1.Preconditions{}).UID}
}

func (c *apiClient) put(ctx context.Context, verb string, object client.Object, p part) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return c.send(ctx, verb, object, request{Verb: verb, Body: body, part: p})
}

func (c *apiClient) patch(ctx context.Context, object client.Object, patch client.Patch, p part) error {
	body, err := patch.Data(object)
	if err != nil {
		return err
	}
	verbs := map[types.PatchType]string{types.MergePatchType: "patch", types.StrategicMergePatchType: "strategic"}
	return c.send(ctx, "patch", object, request{Verb: cmp.Or(verbs[patch.Type()], string(patch.Type())), Body: body, part: p})
}

// send takes a write through its gates, and leaves the store's answer in the object. A delete has none.
func (c *apiClient) send(ctx context.Context, verb string, object client.Object, r request) error {
	kind, err := kindOf(object)
	if err != nil {
		return err
	}
	r.APIVersion, r.Kind = kind.ToAPIVersionAndKind()
	r.Key = keyOf(object.GetNamespace(), cmp.Or(object.GetName(), object.GetGenerateName()))
	store := c.cache.store
	preview := func() (any, error) {
		after, err := store.try(r)
		if after == nil {
			return nil, err
		}
		return after.fields, err
	}
	return c.gates.call(ctx, gate{Verb: verb, Kind: r.Kind, Name: r.Key, preview: preview}, func(given answer) error {
		switch given.Fault {
		case "writeError":
			return apierrors.NewInternalError(errors.New("the write failed"))
		case "refused":
			return apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
		}
		r.Key = cmp.Or(given.Name, r.Key)
		after, err := store.write(r, reconcileOf(ctx))
		if given.Fault == "lostReply" {
			return apierrors.NewTimeoutError("the reply was lost", 0)
		}
		if after != nil && r.Verb != "delete" {
			after.copyInto(object)
		}
		return err
	})
}

func (c *apiClient) Status() client.SubResourceWriter { return subresources{api: c} }

func (c *apiClient) SubResource(string) client.SubResourceClient { return subresources{api: c} }

// subresources serves the two that Karpenter uses: status is patched or updated, and an eviction is created.
type subresources struct {
	client.SubResourceClient
	api *apiClient
}

func (s subresources) Patch(ctx context.Context, object client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	return s.api.patch(ctx, object, patch, statusOnly)
}

func (s subresources) Update(ctx context.Context, object client.Object, _ ...client.SubResourceUpdateOption) error {
	return s.api.put(ctx, "update", object, statusOnly)
}

// Create evicts a pod. Whoever opens the gate says whether a PodDisruptionBudget refuses it.
func (s subresources) Create(ctx context.Context, pod, eviction client.Object, _ ...client.SubResourceCreateOption) error {
	return s.api.send(ctx, "evict", pod, deletion(eviction.(*policyv1.Eviction).DeleteOptions))
}
