package resetguard

import (
	"context"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/admission"
)

// Ahead returns chain with the guard in front, so that every plugin sees a count that was kept.
func (g *Guard) Ahead(chain admission.Interface) admission.Interface {
	return admission.NewChainHandler(plugin{g}, chain)
}

type plugin struct {
	*Guard
}

var _ admission.MutationInterface = plugin{}

func (plugin) Handles(operation admission.Operation) bool { return operation == admission.Update }

// Admit runs once in each attempt, right after the FieldManager.
func (p plugin) Admit(ctx context.Context, attributes admission.Attributes, _ admission.ObjectInterfaces) error {
	a := applyFrom(ctx)
	if a == nil || a.lookup == nil {
		return nil
	}
	a.warn("")

	workload, err := a.lookup(ctx)
	if err != nil && p.Autoscalers == nil {
		// Only a warning is at stake, which is no reason to refuse a write.
		utilruntime.HandleErrorWithContext(ctx, err, "Cannot check an apply for a reset of the replica count", "resource", attributes.GetResource())
		return nil
	}
	if err != nil || workload == nil {
		return err
	}

	// Few applies change the count, so the body is decoded a second time only for those.
	live, next := attributes.GetOldObject(), attributes.GetObject()
	if _, _, changed := workload.change(live, next); !changed {
		return nil
	}
	if stated, err := a.states(workload.Count.Path()); stated || err != nil {
		return err
	}
	return p.Review(ctx, *workload, live, next)
}
