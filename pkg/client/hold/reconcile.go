package hold

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// reconciler makes the ledger and the workloads follow the holds.
type reconciler struct {
	*Client
	kinds kindSource
	// uninstalling is true if every hold is gone, and perhaps their resource. lifted are the holds that there were.
	uninstalling bool
	lifted       []*replicaHold
}

// once returns a reconciler for one call of the Client.
func (c *Client) once() *reconciler {
	return &reconciler{Client: c, kinds: &fetchedKinds{client: c, found: map[schema.GroupResource]*kind{}}}
}

// pass is one look at a workload and its holds, with the writes that follow from it.
type pass struct {
	*reconciler
	name ledger.Workload

	// home has the ledger. own is the entry with the workload's name in it, and entry the one that limits the
	// workload, which may be that of its whole resource. Either may be nil.
	home       *corev1.Namespace
	own, entry *ledger.Entry
	// kind is nil if the workload cannot be held, and unfit then says why.
	kind  *kind
	unfit error
	// workload is nil if it does not exist.
	workload *workload
	holds    []*replicaHold
	// excepted is true if a hold on the namespace leaves the workload out by its name.
	excepted bool

	// wrote is true once the pass has changed the ledger or the workload.
	wrote bool
}

// reconcile brings one workload into line with its holds, or restores it if it has none left, and updates their
// status. Given a whole namespace, it does so for each of its workloads (namespace.go). It never waits for a hold to
// come into force: an error for which [isTransient] is true asks for another call.
//
// Each write is conditional on the version that was read, and holds are read last. A new hold changes both the
// ledger and the workload before it counts as in force. So a reconciler that has missed the hold loses a race at
// its next write, or else sees the hold in its next pass.
func (r *reconciler) reconcile(ctx context.Context, name ledger.Workload) error {
	passOver := r.passOver
	if isWholeNamespace(name) {
		passOver = func(ctx context.Context, name ledger.Workload) (bool, error) {
			return r.passOverNamespace(ctx, name.Namespace)
		}
	}
	for range 10 {
		if wrote, err := passOver(ctx, name); err != nil || !wrote {
			return err
		}
	}
	return notYet("somebody else keeps changing it")
}

func (r *reconciler) passOver(ctx context.Context, name ledger.Workload) (wrote bool, err error) {
	p, err := r.look(ctx, name)
	switch {
	case p == nil:
		return false, err
	case len(p.holds) == 0:
		err = p.release(ctx)
	default:
		err = p.enforce(ctx)
	}
	return p.wrote, err
}

// dropExpired returns the holds whose time has not come. Of the others, it deletes those on w.
func (r *reconciler) dropExpired(ctx context.Context, holds []*replicaHold, w ledger.Workload) (lasting []*replicaHold, err error) {
	for _, h := range holds {
		switch {
		case !h.expired():
			lasting = append(lasting, h)
		case h.workload() == w:
			// The Event comes first, or it would name the reconciler's user. A missing one must not prolong the hold.
			_ = r.recordLifting(ctx, h, "its end time")
			if err := r.remove(ctx, h, scaling.DryRunNone); err != nil {
				return nil, fmt.Errorf("ending the hold %s: %w", h.Name, err)
			}
		}
	}
	return lasting, nil
}

// kindOf returns nil if a resource cannot be held.
func (r *reconciler) kindOf(ctx context.Context, resource schema.GroupResource) (*kind, error) {
	if k := findKind(builtInKinds, resource); k != nil {
		return k, nil
	}
	return r.kinds.find(ctx, resource)
}

// look returns nil if the namespace is gone or going. Nothing must start again in that.
func (r *reconciler) look(ctx context.Context, name ledger.Workload) (*pass, error) {
	p, err := r.lookAtWorkload(ctx, name)
	if p == nil || r.uninstalling {
		return p, err
	}
	holds, err := r.holdsAround(ctx, name)
	if err == nil {
		holds, err = r.dropExpired(ctx, holds, name)
	}
	if err != nil {
		return nil, err
	}
	onNamespace := covering(holds, wholeNamespace(name.Namespace))
	for _, h := range onNamespace {
		// What a hold covered before its spec changed says nothing of what its new author may reach.
		if h.Status.ObservedGeneration != h.Generation {
			if err := r.extend(ctx, h, onNamespace); err != nil {
				return nil, err
			}
		}
		p.excepted = p.excepted || h.coversResource(name) && h.excepts(name)
	}
	if p.holds = covering(holds, name); p.workload != nil {
		p.holds = p.workload.applicable(p.holds)
	}
	return p, nil
}

func (r *reconciler) lookAtWorkload(ctx context.Context, name ledger.Workload) (*pass, error) {
	namespace, _ := name.Home()
	home, err := r.typed.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{})
	if err != nil || home.DeletionTimestamp != nil {
		return nil, ignoreNotFound(err)
	}
	p := &pass{reconciler: r, name: name, home: home}
	k, err := r.kindOf(ctx, name.Resource)
	if err != nil {
		return nil, err
	}
	switch {
	case k == nil:
		p.unfit = cannotAct(reasonNotScalable, "%q is neither a built-in resource that can be scaled, such as deployments.apps, "+
			"nor a custom resource with a scale subresource", name.Resource)
	// The guard has checked the author's permissions in the scope that the hold states.
	case k.clusterScoped != (name.Namespace == ""):
		p.unfit = cannotAct(reasonWrongScope, "spec.workload.clusterScoped must be %t for %s", k.clusterScoped, name.Resource)
	default:
		p.kind = k
		if p.workload, err = r.readWorkload(ctx, name, k); err != nil {
			return nil, err
		}
	}
	p.readLedger()
	return p, nil
}

func (p *pass) readLedger() {
	var object metav1.Object
	if p.workload != nil {
		object = p.workload.object
	}
	held := ledger.Of(p.home, p.name.Namespace)
	p.own, p.entry = held.Find(p.name), held.Covering(p.name, object)
}

// ofResource returns the entry of the workload's whole resource, or nil.
func (p *pass) ofResource() *ledger.Entry {
	return ledger.Of(p.home, p.name.Namespace).Find(ledger.Workload{Resource: p.name.Resource, Namespace: p.name.Namespace, Name: ledger.Every})
}
