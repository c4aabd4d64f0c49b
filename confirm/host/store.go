package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A request is one write. Its verb is create, update, patch (a merge patch), strategic (a strategic one) or delete.
type request struct {
	Verb       string          `json:"verb"`
	APIVersion string          `json:"apiVersion"`
	Kind       string          `json:"kind"`
	Key        string          `json:"key"`
	Body       json.RawMessage `json:"body"`
	Grace      *int64          `json:"grace"`

	part part
	uid  *types.UID // a precondition
}

// A part is what of an object a write may change. Whoever plays the rest of the cluster writes both at once.
type part int

const (
	whole part = iota
	allButStatus
	statusOnly
)

// An entry is one version of an object, in both of the forms in which it is read. It is never changed.
type entry struct {
	object client.Object
	fields map[string]any
}

type change struct {
	Kind   string         `json:"kind"`
	Key    string         `json:"key"`
	Object map[string]any `json:"object"` // null once it is gone
	By     reconcileID    `json:"by"`

	after *entry
}

// store keeps objects by the API server's rules for versions, finalizers, status and graceful deletion.
// It neither defaults nor validates them.
type store struct {
	objects map[string]map[string]*entry // by kind and key
	log     map[string][]change          // by kind, for the watches
	version int
	untaken []change
}

func newStore() *store {
	return &store{objects: map[string]map[string]*entry{}, log: map[string][]change{}}
}

func keyOf(namespace, name string) string { return strings.TrimPrefix(namespace+"/"+name, "/") }

func (s *store) takeChanges() []change {
	taken := s.untaken
	s.untaken = nil
	return taken
}

// write commits a request, and returns the object as it is afterwards, or nil if it is gone.
func (s *store) write(r request, by reconcileID) (*entry, error) {
	after, err := s.try(r)
	if err != nil || after == s.objects[r.Kind][r.Key] {
		return after, err
	}
	if s.objects[r.Kind] == nil {
		s.objects[r.Kind] = map[string]*entry{}
	}
	s.version++
	made := change{Kind: r.Kind, Key: r.Key, By: by, after: after}
	if after == nil {
		delete(s.objects[r.Kind], r.Key)
	} else {
		s.objects[r.Kind][r.Key], made.Object = after, after.fields
	}
	s.log[r.Kind] = append(s.log[r.Kind], made)
	s.untaken = append(s.untaken, made)
	return after, nil
}

// try works out what a request would leave in the store. If it would change nothing, that is the entry there now.
func (s *store) try(r request) (*entry, error) {
	resource := schema.GroupResource{Resource: r.Kind}
	before := s.objects[r.Kind][r.Key]
	var after client.Object
	var err error
	switch {
	case r.Verb == "create" && before != nil:
		err = apierrors.NewAlreadyExists(resource, r.Key)
	case r.Verb == "create":
		after, err = s.created(r)
	case before == nil:
		err = apierrors.NewNotFound(resource, r.Key)
	case r.uid != nil && *r.uid != before.object.GetUID():
		err = apierrors.NewConflict(resource, r.Key, errors.New("the UID in the precondition is another object's"))
	case r.Verb == "delete":
		after = deleted(before.object, r.Grace)
	default:
		after, err = updated(before, r)
	}
	if err != nil || isFinalized(after) {
		return nil, err
	}
	fields, err := fieldsOf(after)
	if err != nil || (before != nil && reflect.DeepEqual(fields, before.fields)) {
		return before, err
	}
	after.SetResourceVersion(strconv.Itoa(s.version + 1))
	fields["metadata"].(map[string]any)["resourceVersion"] = after.GetResourceVersion()
	return &entry{after, fields}, nil
}

func (s *store) created(r request) (client.Object, error) {
	var fields map[string]any
	if err := json.Unmarshal(r.Body, &fields); err != nil {
		return nil, err
	}
	if r.part == allButStatus {
		delete(fields, "status")
	}
	object, err := objectOf(r, fields)
	if err != nil {
		return nil, err
	}
	object.SetName(r.Key[strings.LastIndex(r.Key, "/")+1:])
	object.SetGeneration(1)
	// A cluster's history is given by stating these two.
	if object.GetUID() == "" {
		object.SetUID(types.UID(fmt.Sprintf("uid-%06d", s.version+1)))
	}
	if object.GetCreationTimestamp().Time.IsZero() {
		object.SetCreationTimestamp(metav1.Now().Rfc3339Copy())
	}
	return object, nil
}

func updated(before *entry, r request) (client.Object, error) {
	fields, err := patched(before, r)
	if err != nil {
		return nil, err
	}
	metadata, _ := fields["metadata"].(map[string]any)
	if version, _ := metadata["resourceVersion"].(string); version != "" && version != before.object.GetResourceVersion() {
		return nil, apierrors.NewConflict(schema.GroupResource{Resource: r.Kind}, r.Key, errors.New("the object has been modified"))
	}
	switch r.part {
	case allButStatus:
		fields["status"] = before.fields["status"]
	case statusOnly:
		status := fields["status"]
		fields = maps.Clone(before.fields)
		fields["status"] = status
	}
	after, err := objectOf(r, fields)
	if err != nil {
		return nil, err
	}
	old := before.object
	if old.GetDeletionTimestamp() != nil && len(after.GetFinalizers()) > len(old.GetFinalizers()) {
		return nil, apierrors.NewBadRequest("no new finalizers can be added if the object is being deleted")
	}
	after.SetResourceVersion(old.GetResourceVersion())
	after.SetDeletionTimestamp(old.GetDeletionTimestamp())
	after.SetGeneration(old.GetGeneration())
	if !reflect.DeepEqual(fields["spec"], before.fields["spec"]) {
		after.SetGeneration(old.GetGeneration() + 1)
	}
	return after, nil
}

func patched(before *entry, r request) (fields map[string]any, err error) {
	text, err := json.Marshal(before.fields)
	if err != nil {
		return nil, err
	}
	switch r.Verb {
	case "update":
		text = r.Body
	case "patch":
		text, err = jsonpatch.MergePatch(text, r.Body)
	case "strategic":
		text, err = strategicpatch.StrategicMergePatch(text, r.Body, before.object)
	default:
		err = apierrors.NewMethodNotSupported(schema.GroupResource{Resource: r.Kind}, r.Verb)
	}
	if err == nil {
		err = json.Unmarshal(text, &fields)
	}
	return fields, err
}

// deleted marks an object as deleting. A second delete can only shorten a grace period.
func deleted(before client.Object, asked *int64) client.Object {
	after := before.DeepCopyObject().(client.Object)
	grace, began := gracePeriod(before, asked), time.Now()
	if running := before.GetDeletionGracePeriodSeconds(); running != nil {
		if asked == nil || *asked >= *running {
			return after
		}
		began = before.GetDeletionTimestamp().Add(-time.Duration(*running) * time.Second)
	} else {
		after.SetGeneration(before.GetGeneration() + 1)
	}
	end := metav1.NewTime(began.Add(time.Duration(grace) * time.Second)).Rfc3339Copy()
	after.SetDeletionTimestamp(&end)
	after.SetDeletionGracePeriodSeconds(&grace)
	return after
}

// gracePeriod is 0 for everything but a pod that runs on a node.
func gracePeriod(object client.Object, asked *int64) int64 {
	pod, isPod := object.(*corev1.Pod)
	switch {
	case !isPod || pod.Spec.NodeName == "" || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		return 0
	case asked != nil && *asked < 0:
		return 1
	case asked != nil:
		return *asked
	case pod.Spec.TerminationGracePeriodSeconds != nil:
		return *pod.Spec.TerminationGracePeriodSeconds
	}
	return corev1.DefaultTerminationGracePeriodSeconds
}

func isFinalized(object client.Object) bool {
	grace := object.GetDeletionGracePeriodSeconds()
	return grace != nil && *grace == 0 && len(object.GetFinalizers()) == 0
}

func objectOf(r request, fields map[string]any) (client.Object, error) {
	kind := schema.FromAPIVersionAndKind(r.APIVersion, r.Kind)
	object, err := scheme.Scheme.New(kind)
	if err != nil {
		return nil, err
	}
	if err := convert(fields, object); err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("%s %s: %s", r.Kind, r.Key, err))
	}
	object.GetObjectKind().SetGroupVersionKind(kind)
	return object.(client.Object), nil
}

func fieldsOf(object runtime.Object) (fields map[string]any, err error) {
	err = convert(object, &fields)
	return fields, err
}

// convert goes through JSON, and so loses what the wire would, such as fractions of a second.
func convert(from, into any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}
