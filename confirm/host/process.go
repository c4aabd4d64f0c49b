package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"testing/synctest"
	"time"

	"github.com/awslabs/operatorpkg/controller"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/karpenter/pkg/controllers"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeoverlay"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/options"
)

// A reconcile that waits at its start takes up a worker, which must not keep another key from its turn. Upstream
// starts a thousand for some controllers, which is slow.
const workersEach = 128

type startup struct {
	Time  time.Time `json:"time"`
	Flags []string  `json:"flags"`
}

// A process is one life of Karpenter. It stands in for the manager, so that each controller's own Register sets up
// its watches, predicates and queue.
type process struct {
	manager.Manager // Only what Register needs is implemented.

	ctx    context.Context
	kill   context.CancelFunc
	cache  *watchCache
	gates  *gates
	client client.Client
	memory *memoryReader
	parts  []any

	mu   sync.Mutex
	logs []json.RawMessage
}

func newProcess(h *host, s startup) (*process, error) {
	p := &process{cache: newWatchCache(h.store), gates: newGates(&h.holds)}
	p.client = &apiClient{cache: p.cache, gates: p.gates}
	settings, flags := &options.Options{}, &options.FlagSet{FlagSet: flag.NewFlagSet("karpenter", flag.ContinueOnError)}
	settings.AddFlags(flags)
	if err := settings.Parse(flags, append(s.Flags, "--disable-cluster-state-observability")...); err != nil {
		return nil, err
	}
	log.SetLogger(logr.Discard())
	p.ctx, p.kill = context.WithCancel(log.IntoContext(settings.ToContext(context.Background()), p.GetLogger()))

	cloud := &provider{catalog: h.cloud, gates: p.gates}
	cluster := state.NewCluster(clock.RealClock{}, p.client, cloud)
	recorder := events.NewRecorder(&record.FakeRecorder{})
	p.parts = []any{p.ctx, p, clock.RealClock{}, p.client, recorder, cloud, cluster, nodeoverlay.NewInstanceTypeStore()}
	all := callByType(controllers.NewControllers, p.parts).([]controller.Controller)
	p.parts = append(p.parts, all)
	p.memory = newMemoryReader(cluster, all)
	for _, each := range all {
		if err := each.Register(p.ctx, p); err != nil {
			return nil, fmt.Errorf("registering %T: %w", each, err)
		}
	}
	return p, nil
}

// callByType gives each parameter the first value that fits it, or else a new zero value. The parameters of
// NewControllers change between releases, and this way one host compiles against them all.
func callByType(function any, values []any) any {
	signature := reflect.TypeOf(function)
	var arguments []reflect.Value
	for i := range signature.NumIn() {
		wanted := signature.In(i)
		found := slices.IndexFunc(values, func(each any) bool { return reflect.TypeOf(each).AssignableTo(wanted) })
		switch {
		case signature.IsVariadic() && i == signature.NumIn()-1:
		case found >= 0:
			arguments = append(arguments, reflect.ValueOf(values[found]))
		case wanted.Kind() == reflect.Pointer:
			arguments = append(arguments, reflect.New(wanted.Elem()))
		default:
			arguments = append(arguments, reflect.Zero(wanted))
		}
	}
	return reflect.ValueOf(function).Call(arguments)[0].Interface()
}

// Add puts gates around a controller and starts it. Its type is internal to controller-runtime, but its fields are not.
func (p *process) Add(runnable manager.Runnable) error {
	fields := reflect.ValueOf(runnable).Elem()
	name, do, workers := fields.FieldByName("Name").String(), fields.FieldByName("Do"), fields.FieldByName("MaxConcurrentReconciles")
	do.Set(reflect.ValueOf(p.gates.around(name, do.Interface().(reconcile.Reconciler))))
	workers.SetInt(workersEach)
	go func() {
		if err := runnable.Start(p.ctx); err != nil {
			p.GetLogger().Error(err, "controller stopped", "controller", name)
		}
	}()
	synctest.Wait()
	return nil
}

func (p *process) GetClient() client.Client { return p.client }

func (p *process) GetAPIReader() client.Reader { return p.client }

func (p *process) GetCache() cache.Cache { return p.cache }

func (p *process) GetScheme() *runtime.Scheme { return scheme.Scheme }

// GetControllerOptions lets a restart use the same names again.
func (p *process) GetControllerOptions() config.Controller {
	skip := true
	return config.Controller{SkipNameValidation: &skip, Logger: p.GetLogger()}
}

func (p *process) GetLogger() logr.Logger {
	keep := func(line string) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.logs = append(p.logs, json.RawMessage(line))
	}
	return newLogger(keep)
}

func (p *process) takeLogs() []json.RawMessage {
	taken := p.logs
	p.logs = nil
	return taken
}
