package main

import (
	"context"
	"errors"
	"slices"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/test/v1alpha1"
)

type instanceType struct {
	Name string `json:"name"`
	// The values of each of the provider's labels. A label that the type lacks has none.
	Labels    map[string][]string `json:"labels"`
	Capacity  corev1.ResourceList `json:"capacity"`
	Overhead  corev1.ResourceList `json:"overhead"`
	Offerings []offering          `json:"offerings"`
}

type offering struct {
	Labels    map[string]string `json:"labels"`
	Price     float64           `json:"price"`
	Available bool              `json:"available"`
}

type instance struct {
	ProviderID  string              `json:"providerID"`
	Labels      map[string]string   `json:"labels"`
	Capacity    corev1.ResourceList `json:"capacity"`
	Allocatable corev1.ResourceList `json:"allocatable"`
	Drifted     bool                `json:"drifted"`
}

func (i instance) asClaim() *v1.NodeClaim {
	return &v1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Labels: i.Labels},
		Status:     v1.NodeClaimStatus{ProviderID: i.ProviderID, Capacity: i.Capacity, Allocatable: i.Allocatable},
	}
}

// catalog is what the cloud has on offer.
type catalog struct{ types []*cloudprovider.InstanceType }

func (c *catalog) offer(types []instanceType) {
	c.types = nil
	for _, each := range types {
		offered := &cloudprovider.InstanceType{
			Name:         each.Name,
			Requirements: scheduling.NewRequirements(),
			Capacity:     each.Capacity,
			Overhead:     &cloudprovider.InstanceTypeOverhead{KubeReserved: each.Overhead},
		}
		for key, values := range each.Labels {
			v1.WellKnownLabels.Insert(key)
			offered.Requirements.Add(scheduling.NewRequirement(key, corev1.NodeSelectorOpIn, values...))
		}
		for _, o := range each.Offerings {
			requirements := scheduling.NewLabelRequirements(o.Labels)
			offered.Offerings = append(offered.Offerings, &cloudprovider.Offering{Requirements: requirements, Price: o.Price, Available: o.Available})
		}
		c.types = append(c.types, offered)
	}
}

// provider is a cloud provider that decides nothing: whoever opens a call's gate gives its answer.
type provider struct {
	catalog *catalog
	gates   *gates
}

func (p *provider) ask(ctx context.Context, verb, name string, argument any) (found []instance, err error) {
	err = p.gates.call(ctx, gate{Verb: verb, Kind: "instance", Name: name, Object: argument}, func(given answer) error {
		found = given.Instances
		switch cause := errors.New(given.Fault); given.Fault {
		case "":
			return nil
		case "notFound":
			return cloudprovider.NewNodeClaimNotFoundError(cause)
		case "noCapacity":
			return cloudprovider.NewInsufficientCapacityError(cause)
		case "nodeClassNotReady":
			return cloudprovider.NewNodeClassNotReadyError(cause)
		default:
			return cause
		}
	})
	return found, err
}

func (p *provider) askForOne(ctx context.Context, verb, name string, argument any) (*v1.NodeClaim, error) {
	found, err := p.ask(ctx, verb, name, argument)
	if err != nil {
		return nil, err
	}
	return found[0].asClaim(), nil
}

func (p *provider) Create(ctx context.Context, claim *v1.NodeClaim) (*v1.NodeClaim, error) {
	return p.askForOne(ctx, "create", claim.Name, claim)
}

func (p *provider) Get(ctx context.Context, providerID string) (*v1.NodeClaim, error) {
	return p.askForOne(ctx, "get", providerID, nil)
}

func (p *provider) Delete(ctx context.Context, claim *v1.NodeClaim) error {
	_, err := p.ask(ctx, "delete", claim.Status.ProviderID, nil)
	return err
}

func (p *provider) List(ctx context.Context) (claims []*v1.NodeClaim, err error) {
	found, err := p.ask(ctx, "list", "", nil)
	for _, each := range found {
		claims = append(claims, each.asClaim())
	}
	return claims, err
}

func (p *provider) IsDrifted(ctx context.Context, claim *v1.NodeClaim) (cloudprovider.DriftReason, error) {
	if found, _ := p.ask(ctx, "get", claim.Status.ProviderID, nil); len(found) > 0 && found[0].Drifted {
		return "InstanceDrifted", nil
	}
	return "", nil
}

func (p *provider) GetInstanceTypes(context.Context, *v1.NodePool) ([]*cloudprovider.InstanceType, error) {
	return slices.Clone(p.catalog.types), nil
}

func (p *provider) GetSupportedNodeClasses() []status.Object {
	return []status.Object{&v1alpha1.TestNodeClass{}}
}

func (p *provider) RepairPolicies() []cloudprovider.RepairPolicy { return nil }

func (p *provider) Name() string { return "dovetail" }
