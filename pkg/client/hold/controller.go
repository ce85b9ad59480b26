package hold

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/replicacount"
)

// ControllerOptions configure a [Controller].
type ControllerOptions struct {
	// LeaseNamespace has the Lease by which the controllers choose the one that works. It must exist.
	LeaseNamespace string
	// BuiltIn is true in an API server. The controller then does not tell stock servers that it runs, because
	// it would be gone after a roll back to them.
	BuiltIn bool
	// Registerer gets the controller's metrics when it first has work. The default is to have none.
	Registerer prometheus.Registerer
}

// Controller runs the reconciler all the time, so that a ReplicaHold acts whoever writes or deletes it. It also keeps
// the policies' list of custom resources current. Holds stay in force while no controller runs.
type Controller struct {
	client   *Client
	opts     ControllerOptions
	metrics  *metrics
	register sync.Once
	watchdog *leaderelection.HealthzAdaptor
	ready    atomic.Bool
}

// NewController returns a controller that works through the client. It sends no request.
func (c *Client) NewController(opts ControllerOptions) *Controller {
	return &Controller{client: c, opts: opts, metrics: newMetrics(), watchdog: leaderelection.NewLeaderHealthzAdaptor(20 * time.Second)}
}

// Ready reports whether the controller has reached the API server.
func (c *Controller) Ready() bool { return c.ready.Load() }

// Healthy returns an error if the controller leads, but has not renewed its Lease for too long.
func (c *Controller) Healthy() error { return c.watchdog.Check(nil) }

// Run returns when ctx ends. Until holds are installed, all that it does is to watch for their definition.
func (c *Controller) Run(ctx context.Context) error {
	definition := dynamicinformer.NewFilteredDynamicInformer(c.client.dynamic, replicacount.Definitions, "", 0, nil,
		func(opts *metav1.ListOptions) {
			opts.FieldSelector = "metadata.name=" + ledger.Holds.GroupResource().String()
		}).Informer()
	changed := make(chan struct{}, 1)
	notify := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	if _, err := definition.AddEventHandler(onAnyChange(notify)); err != nil {
		return err
	}
	go definition.RunWithContext(ctx)
	c.ready.Store(cache.WaitForCacheSync(ctx.Done(), definition.HasSynced))

	// await returns false if ctx ends before holds are, or are not, installed.
	await := func(installed bool) bool {
		for slices.ContainsFunc(definition.GetStore().List(), isCurrentDefinition) != installed {
			select {
			case <-changed:
			case <-ctx.Done():
				return false
			}
		}
		return ctx.Err() == nil
	}
	for await(true) {
		c.register.Do(func() { c.metrics.register(c.opts.Registerer) })
		campaign, stop := context.WithCancel(ctx)
		var running sync.WaitGroup
		running.Go(func() { wait.UntilWithContext(campaign, c.lead, time.Second) })
		await(false)
		stop()
		running.Wait()
	}
	return nil
}

// isCurrentDefinition is false for the definition of an earlier release, whose policies need no controller.
func isCurrentDefinition(object any) bool {
	definition := object.(*unstructured.Unstructured)
	versions, _, _ := unstructured.NestedSlice(definition.Object, "spec", "versions")
	return definition.GetDeletionTimestamp() == nil && slices.ContainsFunc(versions, func(version any) bool {
		_, hasStatus, _ := unstructured.NestedFieldNoCopy(version.(map[string]any), "subresources", "status")
		return hasStatus
	})
}

func onAnyChange(handle func()) cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { handle() }, UpdateFunc: func(_, _ any) { handle() }, DeleteFunc: func(any) { handle() },
	}
}

// lead waits for the Lease, and works until that is lost or ctx ends. The Lease only saves work: two reconcilers at
// a time do no harm.
func (c *Controller) lead(ctx context.Context) {
	host, _ := os.Hostname()
	// The election outlasts ctx, so that the work has ended when the Lease is given up.
	election, resign := context.WithCancel(context.WithoutCancel(ctx))
	defer resign()
	leading := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: c.opts.LeaseNamespace, Name: ledger.Reconciler},
			Client:     c.client.typed.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())},
		},
		LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second,
		ReleaseOnCancel: true, Name: ledger.Reconciler,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(ctx context.Context) { leading <- ctx }, OnStoppedLeading: func() {}},
	})
	utilruntime.Must(err)
	c.watchdog.SetLeaderElection(elector)
	over := make(chan struct{})
	go func() {
		defer close(over)
		elector.Run(election)
	}()

	select {
	case term := <-leading:
		term, stop := context.WithCancel(term)
		defer stop()
		defer context.AfterFunc(ctx, stop)()
		if err := newLeader(c).run(term); err != nil {
			utilruntime.HandleErrorWithContext(ctx, err, "Cannot start the controller of holds")
		}
		if ctx.Err() != nil {
			c.signOff(ctx)
		}
	case <-ctx.Done():
	case <-over:
	}
	resign()
	<-over
}

// announce switches the policy off that refuses holds for want of a controller, or on again. It does so in a field
// that no manifest has, so a GitOps tool leaves it alone.
func (c *Controller) announce(ctx context.Context, running bool) error {
	if c.opts.BuiltIn {
		return nil
	}
	conditions := "null"
	if running {
		conditions = `[{"name":"no-controller-runs","expression":"false"}]`
	}
	_, err := c.client.typed.AdmissionregistrationV1().ValidatingAdmissionPolicies().Patch(ctx, "truescale-hold-needs-controller",
		types.MergePatchType, fmt.Appendf(nil, `{"spec":{"matchConditions":%s}}`, conditions), metav1.PatchOptions{FieldManager: ledger.Reconciler + "-controller"})
	return ignoreNotFound(err)
}

func (c *Controller) signOff(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), briefPatience)
	defer cancel()
	if err := c.announce(ctx, false); err != nil {
		utilruntime.HandleErrorWithContext(ctx, err, "Cannot record that the controller of holds has stopped")
	}
}
