package hold

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
)

// setEntry replaces the workload's own entry in the ledger, or removes it.
func (p *pass) setEntry(ctx context.Context, entry *ledger.Entry) error {
	home, wrote, err := p.changeLedger(ctx, p.home, entryChange{workload: p.name, from: p.own, to: entry})
	if err != nil || !wrote {
		return err
	}
	p.home, p.wrote = home, true
	p.readLedger()
	if p.name.Namespace == "" {
		return p.publishClusterHolds(ctx)
	}
	return nil
}

// entryChange replaces one entry of a ledger. Nil is no entry.
type entryChange struct {
	workload ledger.Workload
	from, to *ledger.Entry
}

// changeLedger returns the Namespace after the changes, which are all to one ledger. It fails if somebody else has changed
// one of those entries, but not if they have changed another.
func (r *reconciler) changeLedger(ctx context.Context, home *corev1.Namespace, changes ...entryChange) (_ *corev1.Namespace, wrote bool, err error) {
	namespaces, first := r.typed.CoreV1().Namespaces(), changes[0].workload
	for attempt := 1; ; attempt++ {
		next := ledger.Of(home, first.Namespace)
		for _, change := range changes {
			switch {
			case !sameOrder(next.Find(change.workload), change.from):
				return nil, false, notYet("somebody else has changed its hold")
			case change.to == nil:
				next = next.Without(change.workload)
			default:
				if next, err = next.With(*change.to); err != nil {
					return nil, false, cannotAct(reasonTooManyHolds, "%v", err)
				}
			}
		}
		patch, differs := ledgerPatch(home, first, next)
		if !differs {
			return home, false, nil
		}
		stored, err := namespaces.Patch(ctx, home.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: ledger.Reconciler})
		if err == nil {
			return stored, true, nil
		}
		if !isTransient(err) || attempt == 10 {
			return nil, false, fmt.Errorf("writing the list of holds on the namespace %s: %w", home.Name, err)
		}
		if home, err = namespaces.Get(ctx, home.Name, metav1.GetOptions{}); err != nil {
			return nil, false, err
		}
	}
}

// ledgerPatch returns a merge patch that stores a ledger, and whether that changes anything.
func ledgerPatch(home *corev1.Namespace, w ledger.Workload, next ledger.Ledger) (patch []byte, changes bool) {
	orNull := func(value string) *string {
		if value == "" {
			return nil
		}
		return &value
	}
	_, annotation := w.Home()
	label := home.Labels[ledger.Label]
	switch {
	case w.Namespace == "":
	case next.String() == "":
		label = ""
	default:
		label = "true"
	}
	patch = fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"labels":{%q:%s},"annotations":{%q:%s}}}`,
		home.ResourceVersion, ledger.Label, toJSON(orNull(label)), annotation, toJSON(orNull(next.String())))
	return patch, label != home.Labels[ledger.Label] || next.String() != home.Annotations[annotation]
}
