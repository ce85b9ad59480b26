package plugin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// holdNamespaces places one standing hold on each namespace, and then treats their workloads as hold does any others.
func (o *holdOptions) holdNamespaces(ctx context.Context, namespaces []string) error {
	opts := o.options()
	var err error
	if opts.Except, err = o.exceptions(); err != nil {
		return err
	}
	scalable, err := o.scalableResources(namespacedOnly)
	if err != nil {
		return err
	}
	var resources []schema.GroupResource
	for _, r := range scalable {
		resources = append(resources, r.GroupResource())
	}
	if o.stops() {
		resources = append(resources, hold.CronJobs.GroupResource())
	}

	before := map[string][]hold.Workload{}
	for _, namespace := range namespaces {
		if before[namespace], err = o.holds.WorkloadsIn(ctx, namespace, resources); err != nil {
			return err
		}
	}
	if err := requireExcepted(opts.Except, slices.Concat(slices.Collect(maps.Values(before))...)); err != nil {
		return err
	}
	for _, namespace := range namespaces {
		o.listKindsToHold(namespace, before[namespace], opts.Except)
	}
	var targets []*target
	results := map[*target]*countResult{}
	for _, namespace := range namespaces {
		found, err := o.holdNamespace(ctx, namespace, opts, resources, before[namespace])
		if err != nil {
			o.others = append(o.others, &countResult{identity: namespaceIdentity(namespace), err: fmt.Errorf("namespace/%s: %w", namespace, err)})
		}
		for _, t := range slices.SortedFunc(maps.Keys(found), func(a, b *target) int { return strings.Compare(a.String(), b.String()) }) {
			targets, results[t] = append(targets, t), found[t]
		}
	}
	err = o.writeAll(ctx, targets, func(_ context.Context, t *target) *countResult { return results[t] })
	if o.stops() && ctx.Err() == nil {
		for _, namespace := range namespaces {
			o.sayWhatStillRuns(ctx, namespace, err == nil && o.wait && !o.dryRun.active())
		}
	}
	return err
}

func namespaceIdentity(name string) identity {
	return identity{APIVersion: "v1", Kind: "Namespace", Name: name}
}

// exceptions looks up the types of --except as kubectl does.
func (o *holdOptions) exceptions() (all []hold.Exception, _ error) {
	for _, word := range o.except {
		kind, name, _ := strings.Cut(strings.TrimSpace(word), "/")
		mappings, err := o.mappingsOf([]string{kind})
		if err != nil {
			return nil, fmt.Errorf("--except %s: %w", word, err)
		}
		for _, m := range mappings {
			all = append(all, hold.Exception{Group: m.Resource.Group, Resource: m.Resource.Resource, Name: name})
		}
	}
	return all, nil
}

func isExcepted(ref scaling.Ref, exceptions ...hold.Exception) bool {
	return slices.ContainsFunc(exceptions, func(e hold.Exception) bool {
		return e.Group == ref.Resource.Group && e.Resource == ref.Resource.Resource && (e.Name == "" || e.Name == ref.Name)
	})
}

// listKindsToHold comes before any change, because some kinds stand for machines or for storage.
func (o *holdOptions) listKindsToHold(namespace string, workloads []hold.Workload, exceptions []hold.Exception) {
	counts := map[string]int{}
	for _, w := range workloads {
		if !isExcepted(w.Ref, exceptions...) {
			counts[w.Resource.GroupResource().String()]++
		}
	}
	var kinds []string
	for _, resource := range slices.Sorted(maps.Keys(counts)) {
		kinds = append(kinds, fmt.Sprintf("%s (%d)", resource, counts[resource]))
	}
	if len(kinds) > 0 {
		o.notef("namespace/%s: holding %s; --except leaves some out", namespace, strings.Join(kinds, ", "))
	}
}

// requireExcepted refuses a mistyped name, which would stop the very workload that was meant to run.
func requireExcepted(exceptions []hold.Exception, workloads []hold.Workload) error {
	for _, e := range exceptions {
		if e.Name != "" && !slices.ContainsFunc(workloads, func(w hold.Workload) bool { return isExcepted(w.Ref, e) }) {
			return fmt.Errorf("--except %s: no such workload was found, so nothing was held", e)
		}
	}
	return nil
}

// holdNamespace returns the result for each scalable workload that the hold covers. before are those that there were.
func (o *holdOptions) holdNamespace(ctx context.Context, namespace string, opts hold.Options, resources []schema.GroupResource, before []hold.Workload) (map[*target]*countResult, error) {
	result, err := o.holds.HoldRef(ctx, hold.Namespace(namespace), opts)
	if err != nil {
		return nil, err
	}
	h := result.Hold
	o.others = append(o.others, &countResult{identity: namespaceIdentity(namespace), Hold: heldOf(h)})
	o.say(o.format, "namespace/%s is held %s%s%s", namespace, h.Phrase(), untilText(h), o.dryRun.suffix())
	all, err := o.holds.List(ctx, namespace)
	if err != nil {
		return nil, err
	}
	after := before
	if !o.dryRun.active() {
		if after, err = o.holds.WorkloadsIn(ctx, namespace, resources); err != nil {
			return nil, err
		}
	}
	formerly := map[scaling.Ref]*int32{}
	for _, w := range before {
		formerly[w.Ref] = w.Replicas
	}

	results := map[*target]*countResult{}
	for _, w := range after {
		notHeld := slices.ContainsFunc(h.NotHeld, func(n hold.NotHeld) bool {
			return n.Resource == w.Resource.GroupResource().String() && n.Name == w.Name
		})
		if notHeld || isExcepted(w.Ref, h.Except...) || !o.dryRun.active() && !h.Covers(w.Ref) {
			continue
		}
		one := hold.Result{Hold: h, Change: &scaling.Change{From: ptr.Deref(formerly[w.Ref], 0), To: ptr.Deref(w.Replicas, 0)}}
		one.Others = slices.DeleteFunc(slices.Clone(all), func(other hold.Hold) bool { return other.Name == h.Name || !other.Covers(w.Ref) })
		if o.dryRun.active() {
			one.Change.To = foreseeCount(one.Change.From, append(slices.Clone(one.Others), *h))
		}
		if isCronJob(w.Ref) {
			o.reportSuspended(w.Ref, one, nil)
			continue
		}
		found, err := o.scaler.Find(ctx, w.Ref)
		if err != nil {
			return results, err
		}
		t := &target{Workload: found, qualified: o.selection.allNamespaces}
		results[t] = o.reportHeld(t, one, false)
	}

	var errs []error
	for _, n := range h.NotHeld {
		if n.Name == "" {
			o.warnf("namespace/%s: %s are not held: %s", namespace, n.Resource, n.Message)
		} else {
			errs = append(errs, fmt.Errorf("%s/%s is not brought into line, though all else is held: %s; leave it out with --except", n.Resource, n.Name, n.Message))
		}
	}
	return results, errors.Join(errs...)
}

// foreseeCount is for a dry run: an exact count beats bounds, and the lowest wins.
func foreseeCount(present int32, holds []hold.Hold) int32 {
	var exact []int32
	for _, h := range holds {
		if !h.Bounded() {
			exact = append(exact, h.Replicas)
		}
		present = max(present, ptr.Deref(h.MinReplicas, 0))
		present = min(present, ptr.Deref(h.MaxReplicas, present))
	}
	if len(exact) > 0 {
		return slices.Min(exact)
	}
	return present
}
