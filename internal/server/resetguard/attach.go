package resetguard

import (
	"context"

	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/admission"

	"github.com/truescale/truescale/internal/server/writetap"
)

// apply is what the guard knows of one apply request.
type apply struct {
	*writetap.Write
	warning *writetap.Warning
	// reset is the replica count that the latest attempt resets, if it does.
	reset scalefieldmanager.Count
}

type applyKey struct{}

// applyFrom returns nil if the request is no apply.
func applyFrom(ctx context.Context) *apply {
	a, _ := ctx.Value(applyKey{}).(*apply)
	return a
}

func (a *apply) withdraw() {
	a.reset = nil
	a.warning.Withdraw()
}

// Watch is the guard's [writetap.Watcher].
func (*Guard) Watch(ctx context.Context, write *writetap.Write) context.Context {
	if !write.IsApply() {
		return ctx
	}
	return context.WithValue(ctx, applyKey{}, &apply{Write: write, warning: write.NewWarning()})
}

// Plugin returns the guard's admission plugin. It must go first, so that every other one sees a replica
// count that it has kept.
func (g *Guard) Plugin() admission.Interface { return plugin{g} }

type plugin struct {
	*Guard
}

var (
	_ admission.MutationInterface   = plugin{}
	_ admission.ValidationInterface = plugin{}
)

// Handles implements admission.Interface.
func (plugin) Handles(operation admission.Operation) bool { return operation == admission.Update }

// Admit implements admission.MutationInterface. It runs once in each attempt, right after the FieldManager.
func (p plugin) Admit(ctx context.Context, attributes admission.Attributes, objects admission.ObjectInterfaces) error {
	a := applyFrom(ctx)
	if a == nil || attributes.GetSubresource() != "" {
		return nil
	}
	a.withdraw()

	count, err := p.CountOf(ctx, attributes.GetResource())
	if err != nil && p.Autoscalers == nil {
		// Only a warning is at stake, which is no reason to refuse a write.
		utilruntime.HandleErrorWithContext(ctx, err, "Cannot check an apply for a reset of the replica count", "resource", attributes.GetResource())
		return nil
	}
	if err != nil || count == nil {
		return err
	}

	// Few applies change the replica count, so the body is decoded a second time only for those.
	live, next := attributes.GetOldObject(), attributes.GetObject()
	if lossOf(count, live, next) == nil {
		return nil
	}
	if omitted, err := a.Omits(count.Path()); !omitted || err != nil {
		return err
	}
	kept, err := p.review(ctx, attributes.GetKind().GroupKind(), count, live, next)
	if kept {
		// Keeping the count may have put back a struct around it, which then needs its defaults.
		objects.GetObjectDefaulter().Default(next)
	}
	return err
}

// Validate implements admission.ValidationInterface. It refuses nothing. It withdraws the warning about a
// reset if a mutating policy or webhook has put the replica count back since.
func (p plugin) Validate(ctx context.Context, attributes admission.Attributes, _ admission.ObjectInterfaces) error {
	a := applyFrom(ctx)
	if a == nil || attributes.GetSubresource() != "" {
		return nil
	}
	if a.reset != nil && lossOf(a.reset, attributes.GetOldObject(), attributes.GetObject()) == nil {
		a.withdraw()
	}
	return nil
}
