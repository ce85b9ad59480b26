package keeper

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/internal/server/stock"
	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/replicacount"
)

// plugin is the keeper's admission plugin. It finds all that it needs in the request's context.
type plugin struct{}

var (
	_ admission.MutationInterface   = plugin{}
	_ admission.ValidationInterface = plugin{}
)

// Handles implements admission.Interface. An attempt of an apply is a creation if the object has just gone.
func (plugin) Handles(operation admission.Operation) bool {
	return operation == admission.Update || operation == admission.Create
}

// Admit implements admission.MutationInterface. It runs once in each attempt, right after the FieldManager.
func (plugin) Admit(ctx context.Context, attributes admission.Attributes, objects admission.ObjectInterfaces) error {
	r := requestFrom(ctx)
	if r == nil || r.subresource != "" {
		return nil
	}
	r.finding.Store(nil)
	if attributes.GetOperation() == admission.Create {
		return nil
	}
	a := attempt{request: r, kind: attributes.GetKind(), live: attributes.GetOldObject(), next: attributes.GetObject()}
	hidden := r.revealOwners(a.live)
	if hidden != nil {
		a.conflict = hidden.conflict
	}
	var err error
	if a.held, err = r.holdOn(ctx, attributes); err != nil || a.held != nil && a.held.byReconciler {
		return err
	}
	found, err := a.judge(ctx)
	if err != nil {
		return err
	}
	r.finding.Store(found)
	if err := a.serve(found, hidden, objects); err != nil || a.held == nil {
		return err
	}
	return a.noteAsk(found)
}

// serve mutates next as the finding says, or returns the conflict.
func (a attempt) serve(found *finding, hidden *hiddenOwners, objects admission.ObjectInterfaces) error {
	switch {
	case found != nil && found.Reason == replicacount.Held:
		return a.keepHeld(found, hidden != nil, objects)
	case found != nil && found.Outcome == replicacount.Kept:
		return a.keep(found, objects)
	case a.conflict != nil:
		return a.conflict
	case hidden != nil:
		// This is a dry run, whose owners were hidden in case it conflicts. Now it gets its real answer.
		sent, err := a.body.object()
		if err != nil {
			return err
		}
		return a.apply(stock.FieldManagerOf(objects), a.live, sent)
	}
	return nil
}

// Validate implements admission.ValidationInterface. It refuses nothing, but sees the count that will be stored.
// What a mutating policy or webhook has made of the count is not the writer's doing, nor the keeper's.
func (plugin) Validate(ctx context.Context, attributes admission.Attributes, _ admission.ObjectInterfaces) error {
	r := requestFrom(ctx)
	if r == nil || r.subresource != "" || r.finding.Load() == nil {
		return nil
	}
	found := *r.finding.Load()
	stored, err := found.count.Get(attributes.GetObject())
	kept, stays := found.Outcome == replicacount.Kept, ptr.Equal(stored, found.from)
	switch {
	case err != nil || kept != stays:
		r.finding.Store(nil)
	case !kept:
		found.to = stored
		r.finding.Store(&found)
	}
	return nil
}

// KeepsOnScale judges an attempt of an apply to /scale that gives no value for the count, and that would turn
// live into next. It reports whether the count is to stay.
func KeepsOnScale(ctx context.Context, kind schema.GroupVersionKind, live, next runtime.Object) (bool, error) {
	r := requestFrom(ctx)
	if r == nil {
		return false, nil
	}
	a := attempt{request: r, kind: kind, live: live, next: next}
	if r.holds != nil {
		entry, err := r.entryOf(ctx, ledger.Workload{Resource: r.resource.GroupResource(), Namespace: metadataOf(live).GetNamespace(), Name: metadataOf(live).GetName()}, live)
		if err != nil {
			return false, err
		}
		if entry != nil {
			a.held = &heldWrite{Entry: *entry}
		}
	}
	found, err := a.judge(ctx)
	r.finding.Store(found)
	return found != nil && found.Outcome == replicacount.Kept, err
}
