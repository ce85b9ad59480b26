package hold

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
)

// byPrecedence puts exact counts before bounds, the lowest count first, and otherwise the oldest hold first.
func byPrecedence(a, b *replicaHold) int {
	rank := func(h *replicaHold) int64 {
		if limit := h.limit(); limit.Exact {
			return int64(limit.Min)
		}
		return 1 << 32
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

// combine returns the entry for a workload with these holds, which are in order of precedence, or nil if there are
// none. An exact count beats all bounds. Bounds add up, and those that contradict the ones before them do not count.
func combine(w ledger.Workload, holds []*replicaHold) *ledger.Entry {
	if len(holds) == 0 {
		return nil
	}
	entry := holds[0].entry(w)
	for _, h := range holds[1:] {
		if both, overlap := intersect(entry.Limit, h.limit()); overlap && !entry.Limit.Exact {
			entry.Limit = both
		}
	}
	return &entry
}

func intersect(a, b ledger.Limit) (both ledger.Limit, overlap bool) {
	both = ledger.Limit{Min: max(a.Min, b.Min), Max: min(a.Max, b.Max)}
	return both, both.Min <= both.Max
}

// contradiction returns an error if a hold has bounds that leave no count between them and those of the holds before it.
func contradiction(h *replicaHold, holds []*replicaHold) error {
	older := slices.DeleteFunc(slices.Clone(holds[:slices.Index(holds, h)]), func(other *replicaHold) bool { return other.limit().Exact })
	if h.limit().Exact || len(older) == 0 {
		return nil
	}
	limit := combine(ledger.Workload{}, older).Limit
	if _, overlap := intersect(limit, h.limit()); !overlap {
		return cannotAct(reasonContradiction, "it cannot be held %s, because it is held %s already: %s", h.limit().Phrase(), limit.Phrase(), enumerate(describeAll(older), Hold.String))
	}
	return nil
}

// covering returns those of the holds that cover a workload, by precedence. If its name is [ledger.Every], they are
// the holds that cover its whole resource.
func covering(holds []*replicaHold, w ledger.Workload) []*replicaHold {
	var found []*replicaHold
	for _, h := range holds {
		if h.workload() == w || h.coversResource(w) && !h.excepts(w) {
			found = append(found, h)
		}
	}
	slices.SortFunc(found, byPrecedence)
	return found
}

// coversResource reports whether the hold is on the workload's namespace, and reaches its resource.
func (h *replicaHold) coversResource(w ledger.Workload) bool {
	return h.Spec.AllWorkloads != nil && h.Namespace == w.Namespace && slices.Contains(h.Status.Resources, w.Resource.String())
}

// excepts reports whether a hold on a namespace leaves a workload out, by its name or with its resource.
func (h *replicaHold) excepts(w ledger.Workload) bool {
	return h.Spec.AllWorkloads != nil && slices.ContainsFunc(h.Spec.AllWorkloads.Except, func(e Exception) bool {
		return e.resource() == w.Resource && (e.Name == "" || e.Name == w.Name)
	})
}

// Exception names what a hold on a namespace leaves out: one workload, or with no name all of a resource.
type Exception struct {
	Group    string `json:"group,omitempty"`
	Resource string `json:"resource"`
	Name     string `json:"name,omitempty"`
}

func (e Exception) resource() schema.GroupResource {
	return schema.GroupResource{Group: e.Group, Resource: e.Resource}
}

// String returns the TYPE or TYPE/NAME that kubectl accepts.
func (e Exception) String() string {
	if e.Name == "" {
		return e.resource().String()
	}
	return e.resource().String() + "/" + e.Name
}

func (h *replicaHold) expired() bool {
	return h.Spec.Until != nil && !time.Now().Before(h.Spec.Until.Time)
}

// wholeNamespace stands for all workloads of a namespace, as the subject of a hold or of a reconcile.
func wholeNamespace(namespace string) ledger.Workload {
	return ledger.Workload{Namespace: namespace, Name: ledger.Every}
}

func isWholeNamespace(w ledger.Workload) bool { return w == wholeNamespace(w.Namespace) }

// sameOrder reports whether two entries, either of which may be nil, say the same. A large ledger has no notes.
func sameOrder(a, b *ledger.Entry) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Limit == b.Limit && a.Hold == b.Hold && a.Free == b.Free
}
