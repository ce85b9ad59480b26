package ledger

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"
)

// Limit is what a hold allows: one count, or any count between bounds. Its text is like "0", "20-30" or "20-".
type Limit struct {
	// Min and Max are equal if Exact is set.
	Min, Max int32
	Exact    bool
}

// Exactly returns the limit of a hold at a count.
func Exactly(replicas int32) Limit { return Limit{Min: replicas, Max: replicas, Exact: true} }

// Between returns the limit of a hold with bounds, either of which may be nil.
func Between(minimum, maximum *int32) Limit {
	return Limit{Min: ptr.Deref(minimum, 0), Max: ptr.Deref(maximum, math.MaxInt32)}
}

// Allows reports whether a count is within the limit. An unset count is, if there is no lower bound.
func (l Limit) Allows(replicas *int32) bool {
	if replicas == nil {
		return !l.Exact && l.Min == 0
	}
	return l.Min <= *replicas && *replicas <= l.Max
}

// Nearest returns the count that is allowed, and is nearest to one that may be unset.
func (l Limit) Nearest(replicas *int32) *int32 {
	if l.Allows(replicas) {
		return replicas
	}
	return new(min(max(ptr.Deref(replicas, 0), l.Min), l.Max))
}

// Admit returns the count to store for a write that changes it. from is nil if it was unset, or if the write creates
// the workload. The policies do the same.
//
// Under an exact limit an update keeps the count that it finds, and no limit takes a count below the one before. Only
// the reconciler does that, having checked that no volume is lost. And so a server whose ledger is a moment behind
// cannot put an earlier count back.
func (l Limit) Admit(from, to *int32) *int32 {
	switch {
	case l.Allows(to):
		return to
	case from == nil:
		return l.Nearest(to)
	case l.Exact || to == nil:
		return from
	case *to > l.Max && *from > l.Max:
		return new(min(*from, *to))
	}
	return l.Nearest(to)
}

// String returns the limit as the ledger has it.
func (l Limit) String() string {
	switch {
	case l.Exact:
		return fmt.Sprint(l.Min)
	case l.Max == math.MaxInt32:
		return fmt.Sprint(l.Min, "-")
	}
	return fmt.Sprint(l.Min, "-", l.Max)
}

// Phrase returns the words that follow "held", such as "at 0" or "at 20 or more".
func (l Limit) Phrase() string {
	switch {
	case l.Exact:
		return fmt.Sprint("at ", l.Min)
	case l.Max == math.MaxInt32:
		return fmt.Sprintf("at %d or more", l.Min)
	}
	return fmt.Sprintf("between %d and %d", l.Min, l.Max)
}

func parseLimit(text string) (Limit, error) {
	low, high, bounded := strings.Cut(text, "-")
	minimum, err := strconv.ParseUint(low, 10, 31)
	if !bounded || err != nil {
		return Exactly(int32(minimum)), err
	}
	maximum := uint64(math.MaxInt32)
	if high != "" {
		maximum, err = strconv.ParseUint(high, 10, 31)
	}
	return Limit{Min: int32(minimum), Max: int32(maximum)}, err
}
