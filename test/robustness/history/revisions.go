package history

import (
	"slices"

	"github.com/google/go-cmp/cmp"
)

// lostWrites finds the acknowledgements that name a revision which does not hold what was written.
func (h History) lostWrites() []Violation {
	stored := map[int64]Revision{}
	for _, r := range h.Revisions {
		stored[r.Number] = r
	}
	var violations []Violation
	for _, o := range h.Operations {
		if !o.mayWrite() || o.Revision == 0 {
			continue
		}
		r, found := stored[o.Revision]
		switch {
		case !found:
			violations = append(violations, violation(NoLostWrite, "%s, but there is no such revision", o))
		case r.Count != o.Replied, o.Count != nil && r.Count != *o.Count, o.Verb == ApplyManifest && r.Image != o.Image:
			violations = append(violations, violation(NoLostWrite, "%s, but etcd holds %s", o, r))
		}
	}
	return violations
}

// unexplainedRevisions finds the revisions that are not what the model makes of any one request.
func (h History) unexplainedRevisions() []Violation {
	var violations []Violation
	for i, after := range h.Revisions[1:] {
		before := h.Revisions[i]
		if !slices.ContainsFunc(h.Operations, func(o Operation) bool { return h.explains(o, before, after) }) {
			violations = append(violations, h.blame(before, after))
		}
	}
	return violations
}

// blame finds the request that most likely made an unexplained revision. Most requests carry a count
// or an image that no other has, which marks what they wrote.
func (h History) blame(before, after Revision) Violation {
	marked := func(o Operation) bool {
		return o.Count != nil && *o.Count == after.Count && after.Count != before.Count ||
			o.Image == after.Image && after.Image != before.Image && o.Verb == ApplyManifest
	}
	acknowledged := func(o Operation) bool { return o.mayWrite() && o.Revision == after.Number }
	wouldYield := func(o Operation) bool {
		_, want := h.predict(before, o.Request)
		return want.matches(after) && !before.matches(after)
	}
	for _, suspect := range []func(Operation) bool{
		func(o Operation) bool { return acknowledged(o) && marked(o) },
		func(o Operation) bool { return o.Verdict == Unknown && marked(o) },
		func(o Operation) bool { return !o.mayWrite() && marked(o) },
		acknowledged,
		func(o Operation) bool { return !o.mayWrite() && wouldYield(o) },
	} {
		if i := slices.IndexFunc(h.Operations, suspect); i >= 0 {
			return h.diagnose(h.Operations[i], before, after)
		}
	}
	return violation(OneRevision, "no single request turns %s into %s", before, after)
}

// diagnose says what is wrong with the revision that an operation made.
func (h History) diagnose(o Operation, before, after Revision) Violation {
	verdict, want := h.predict(before, o.Request)
	const turned = "%s; it turned %s into %s"
	switch {
	case !o.mayWrite():
		return violation(RefusalsAreDry, turned, o, before, after)
	case verdict == Conflict:
		return violation(NoOverwrite, turned, o, before, after)
	case verdict == Stale:
		return violation(NoLostWrite, turned+", in spite of its precondition", o, before, after)
	case o.Verb != ApplyManifest && (before.Rest != after.Rest || before.Image != after.Image):
		return violation(OnlyTheCount, turned+", and changed (-before +after):\n%s", o, before, after, cmp.Diff(before.Rest, after.Rest))
	default:
		return violation(OneRevision, turned+", and not into count %d with owners %q", o, before, after, want.Count, want.Owners)
	}
}
