package keeper

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/warning"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/kubernetes/pkg/apis/autoscaling"
	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/replicacount"
)

// holds is what the keeper needs to enforce the ledger. It does the work of the policies in manifests/held.yaml of
// package hold, so that the servers of one cluster agree while some of them are stock.
type holds struct {
	namespaces coreinformers.NamespaceInformer
	authorizer authorizer.Authorizer
}

// heldWrite is the write of a held workload.
type heldWrite struct {
	ledger.Entry
	*scalable
	// byReconciler is true for the one writer that may change the count.
	byReconciler bool
}

// holdOn returns nil if the object of a request is not held. An error means that the write must be refused.
func (k *keeper) holdOn(ctx context.Context, attributes admission.Attributes) (*heldWrite, error) {
	if k.holds == nil {
		return nil, nil
	}
	kind, err := k.kinds.find(ctx, attributes.GetResource())
	if attributes.GetResource().GroupResource() == ledger.CronJobs {
		kind = cronJobs
	}
	if kind == nil && err == nil {
		return nil, nil
	}
	entry, ledgerErr := k.entryOf(ctx, ledger.Workload{Resource: attributes.GetResource().GroupResource(), Namespace: attributes.GetNamespace(), Name: attributes.GetName()}, attributes.GetObject())
	switch {
	case entry == nil && ledgerErr == nil:
		return nil, nil
	case err != nil || ledgerErr != nil:
		return nil, apierrors.NewServiceUnavailable(fmt.Sprintf("cannot tell whether the replica count of %s %q is held: %v",
			attributes.GetResource().GroupResource(), attributes.GetName(), errors.Join(err, ledgerErr)))
	}
	held := &heldWrite{Entry: *entry, scalable: kind}
	if r := requestFrom(ctx); r != nil && !r.isApply() && r.manager() == ledger.Reconciler {
		held.byReconciler = k.holds.mayReconcile(ctx, attributes.GetUserInfo())
	}
	return held, nil
}

// entryOf returns the entry that limits a workload, or nil. obj is the workload or its Scale. It reads the
// Namespace from etcd while the cache does not have it, as just after a start.
func (k *keeper) entryOf(ctx context.Context, workload ledger.Workload, obj runtime.Object) (*ledger.Entry, error) {
	name, _ := workload.Home()
	var home *corev1.Namespace
	if k.holds.namespaces.Informer().HasSynced() {
		home, _ = k.holds.namespaces.Lister().Get(name)
	}
	if home == nil {
		var err error
		if home, err = k.client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	return ledger.Of(home, workload.Namespace).Covering(workload, metadataOf(obj)), nil
}

func (h *holds) mayReconcile(ctx context.Context, writer user.Info) bool {
	decision, _, _ := h.authorizer.Authorize(ctx, authorizer.AttributesRecord{
		User: writer, Verb: "update", ResourceRequest: true,
		APIGroup: ledger.Holds.Group, APIVersion: "*", Resource: ledger.Holds.Resource, Subresource: "status",
	})
	return decision == authorizer.DecisionAllow
}

// keepHeld is [attempt.keep] for a held count. A deployer that takes that count from no other owner gets to own it, as
// it would without the hold. It must own the count that it has asked for when that comes into effect.
func (a attempt) keepHeld(found *finding, ownersWereHidden bool, objects admission.ObjectInterfaces) error {
	switch {
	case found.from == nil && a.conflict != nil:
		return a.conflict
	case found.from == nil:
		return a.held.count.Set(a.next, a.held.Limit.Min)
	case ownersWereHidden || slices.ContainsFunc(found.Owners, func(o replicacount.Owner) bool { return o.Scaler }):
		return a.keep(found, objects)
	}
	return a.restoreCount(found, objects)
}

// noteAsk mutates next to say what the write has asked for, and to have the reconciler's annotations whatever the write says.
func (a attempt) noteAsk(found *finding) error {
	live := metadataOf(a.live)
	ask := ledger.ParseAsk(live.GetAnnotations()[ledger.AskAnnotation])
	kept := found != nil && found.Reason == replicacount.Held
	if a.held.Limit.Exact && (kept || a.isApply()) {
		omitted, err := a.body.omits(a.held.field.Path)
		switch {
		case err != nil:
			return err
		case kept && !omitted:
			ask = ledger.Ask{Replicas: found.to}
		case kept || omitted && a.dropsLastClaim():
			ask.Omitted = true
		case !omitted && !ask.Created:
			// The held count may be a copy of the live one, so it only takes back what was asked for before.
			ask = ledger.Ask{}
		}
	}
	setAnnotations(a.next, map[string]string{
		ledger.AskAnnotation:    ask.String(),
		ledger.BeforeAnnotation: live.GetAnnotations()[ledger.BeforeAnnotation],
		ledger.HeldAnnotation:   live.GetAnnotations()[ledger.HeldAnnotation],
	})
	return nil
}

func (a attempt) dropsLastClaim() bool {
	before, _ := a.held.field.Owners(metadataOf(a.live).GetManagedFields())
	after, _ := a.held.field.Owners(metadataOf(a.next).GetManagedFields())
	return len(before) > 0 && len(after) == 0
}

// setAnnotations removes those whose value is empty.
func setAnnotations(obj runtime.Object, values map[string]string) {
	annotations := map[string]string{}
	maps.Copy(annotations, metadataOf(obj).GetAnnotations())
	for key, value := range values {
		if annotations[key] = value; value == "" {
			delete(annotations, key)
		}
	}
	if !maps.Equal(annotations, metadataOf(obj).GetAnnotations()) {
		metadataOf(obj).SetAnnotations(annotations)
	}
}

// lastPlugin runs after all other admission, which may have changed a count too, and so it is where bounds apply.
// It also sees the writes that are no update of a main resource.
type lastPlugin struct{ *keeper }

var (
	_ admission.MutationInterface   = lastPlugin{}
	_ admission.ValidationInterface = lastPlugin{}
)

// Handles implements admission.Interface.
func (lastPlugin) Handles(operation admission.Operation) bool {
	return operation == admission.Update || operation == admission.Create
}

// Admit implements admission.MutationInterface.
func (p lastPlugin) Admit(ctx context.Context, attributes admission.Attributes, objects admission.ObjectInterfaces) error {
	if attributes.GetSubresource() == scalefieldmanager.Subresource {
		return p.admitScale(ctx, attributes)
	}
	if attributes.GetSubresource() != "" {
		return nil
	}
	held, err := p.holdOn(ctx, attributes)
	if held == nil {
		return err
	}
	next := attributes.GetObject()
	to, err := held.count.Get(next)
	if err != nil {
		// It is no number, which validation refuses.
		return nil
	}
	var from *int32
	if attributes.GetOperation() == admission.Update {
		live := attributes.GetOldObject()
		from, _ = held.count.Get(live)
		if ptr.Equal(from, to) {
			return nil
		}
		if held.byReconciler {
			// It changes the count without taking it from its owners.
			metadataOf(next).SetManagedFields(metadataOf(live).GetManagedFields())
			return nil
		}
	}
	admitted, annotations := held.Limit.Admit(from, to), map[string]string{ledger.HeldAnnotation: held.Message()}
	if !ptr.Equal(admitted, to) {
		if err := held.count.Set(next, *admitted); err != nil {
			return err
		}
		objects.GetObjectDefaulter().Default(next)
		warning.AddWarning(ctx, "", heldWarning(attributes.GetKind().GroupKind(), held.Entry))
		if held.Limit.Exact {
			annotations[ledger.AskAnnotation] = ledger.Ask{Created: true, Replicas: to, Omitted: to == nil}.String()
		}
	}
	if attributes.GetOperation() == admission.Create {
		setAnnotations(next, annotations)
	}
	return nil
}

// admitScale gives a write to /scale the nearest count within bounds.
func (p lastPlugin) admitScale(ctx context.Context, attributes admission.Attributes) error {
	entry, admitted, err := p.judgeScale(ctx, attributes)
	if entry != nil && !entry.Limit.Exact {
		*replicasOf(attributes.GetObject()) = admitted
		warning.AddWarning(ctx, "", entry.Workload.String()+": "+entry.Message())
	}
	return err
}

// Validate implements admission.ValidationInterface. It refuses to scale a workload that is held at a count.
func (p lastPlugin) Validate(ctx context.Context, attributes admission.Attributes, _ admission.ObjectInterfaces) error {
	if attributes.GetSubresource() != scalefieldmanager.Subresource {
		return nil
	}
	entry, _, err := p.judgeScale(ctx, attributes)
	if entry != nil {
		return admission.NewForbidden(attributes, errors.New(entry.Message()))
	}
	return err
}

// judgeScale returns the entry that a write to /scale goes against, or nil, and the count that it would allow.
func (p lastPlugin) judgeScale(ctx context.Context, attributes admission.Attributes) (_ *ledger.Entry, admitted int32, _ error) {
	workload := ledger.Workload{Resource: attributes.GetResource().GroupResource(), Namespace: attributes.GetNamespace(), Name: attributes.GetName()}
	entry, err := p.entryOf(ctx, workload, attributes.GetObject())
	if err != nil {
		return nil, 0, apierrors.NewServiceUnavailable(fmt.Sprintf("cannot tell whether the replica count of %s is held: %v", workload, err))
	}
	if entry == nil {
		return nil, 0, nil
	}
	// A negative count is for validation to refuse.
	from, to := replicasOf(attributes.GetOldObject()), replicasOf(attributes.GetObject())
	if admitted = *entry.Limit.Admit(from, to); *to == *from || *to == admitted || *to < 0 {
		return nil, 0, nil
	}
	return entry, admitted, nil
}

// replicasOf finds the count in the Scale of a built-in kind, or in that of a custom resource.
func replicasOf(scale runtime.Object) *int32 {
	if internal, ok := scale.(*autoscaling.Scale); ok {
		return &internal.Spec.Replicas
	}
	return &scale.(*autoscalingv1.Scale).Spec.Replicas
}
