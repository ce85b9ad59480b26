package plugin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/pkg/client/scaling"
)

type releasedWorkload struct {
	hold.Workload
	by hold.Hold
}

// resumeEveryHold starts from the holds, so that it also finds those whose workload or kind is gone.
func (o *resumeOptions) resumeEveryHold(ctx context.Context, selected func(scaling.Ref) bool) error {
	reports, err := o.survey(ctx, o.selection.allNamespaces)
	if err != nil {
		return err
	}
	reports = slices.DeleteFunc(reports, func(r hold.Report) bool { return !selected(r.Workload) })
	var holds []hold.Hold
	for _, r := range reports {
		if r.State != hold.Lifted {
			holds = append(holds, r.Hold)
		}
	}
	if err := o.choose(ctx, holds); err != nil {
		return err
	}

	refs, futile := sets.New[scaling.Ref](), sets.New[scaling.Ref]()
	o.released = map[scaling.Ref]releasedWorkload{}
	for _, r := range reports {
		if r.WholeNamespace() && !refs.Has(r.Workload) {
			o.resumeNamespace(ctx, r.Workload)
		}
		if refs.Insert(r.Workload); r.State == hold.NotInForce {
			futile.Insert(r.Workload)
		}
	}
	var targets []*target
	var errs failures
	for _, ref := range slices.SortedFunc(maps.Keys(refs.Union(sets.KeySet(o.released))), compareRefs) {
		if ref == hold.Namespace(ref.Namespace) {
			continue
		}
		if isCronJob(ref) {
			o.resumeCronJob(ctx, ref)
			continue
		}
		w, err := o.scaler.Find(ctx, scaling.Ref{Resource: ref.Resource, Namespace: ref.Namespace, Name: ref.Name, ReplicasPath: o.selection.replicasPath})
		switch {
		case err == nil && w.Ref().Namespace == ref.Namespace:
			targets = append(targets, &target{Workload: w, qualified: o.selection.allNamespaces})
		case err == nil, is[*scaling.NotScalableError](err), futile.Has(ref):
			errs.add(o.liftFutile(ctx, ref))
		default:
			errs.add(err)
		}
	}
	errs.add(o.writeAll(ctx, targets, o.resume))
	return errs.orNil()
}

// resumeNamespace lifts the chosen holds on a whole namespace, and notes which workloads they have covered.
func (o *resumeOptions) resumeNamespace(ctx context.Context, ref scaling.Ref) {
	opts, covered := o.optionsFor(ref), map[scaling.Ref]releasedWorkload{}
	var err error
	for _, h := range o.chosen {
		if h.Workload != ref || err != nil {
			continue
		}
		var workloads []hold.Workload
		workloads, err = o.holds.Workloads(ctx, h)
		for _, w := range workloads {
			covered[w.Ref] = releasedWorkload{Workload: w, by: h}
		}
	}
	var result hold.Result
	if err == nil {
		result, err = o.holds.ResumeRef(ctx, ref, opts)
	}
	r := holdResult(namespaceIdentity(ref.Namespace), result, nil)
	o.others = append(o.others, r)
	switch name := "namespace/" + ref.Namespace; {
	case err != nil:
		r.err = fmt.Errorf("%s: %w", name, err)
		return
	case len(result.Others) > 0:
		o.sayWhatRemains(name, result)
	default:
		o.say(o.format, "%s is no longer held%s", name, o.dryRun.suffix())
	}
	maps.Copy(o.released, covered)
}

// allowForNamespace mutates the result for a workload, if the lifting of a hold on its namespace has come before.
func (o *resumeOptions) allowForNamespace(ref scaling.Ref, result *hold.Result) {
	if w, ok := o.released[heldAs(ref)]; ok && result.Change != nil {
		result.Hold, result.Asked, result.Change.From = cmp.Or(result.Hold, &w.by), cmp.Or(result.Asked, w.Asked), ptr.Deref(w.Replicas, 0)
	}
}

// liftFutile lifts the holds that name something that cannot be held.
func (o *resumeOptions) liftFutile(ctx context.Context, ref scaling.Ref) error {
	name := ref.Resource.GroupResource().String() + "/" + ref.Name
	result, err := o.holds.ResumeRef(ctx, ref, o.optionsFor(ref))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if result.Hold != nil {
		o.say(o.format, "%s cannot be held, and its hold is deleted%s", name, o.dryRun.suffix())
	}
	return nil
}
