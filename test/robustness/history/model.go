package history

import (
	"slices"
	"strings"
)

// scaler is the end of the name of an owner that wrote to /scale with an Update operation.
const scaler = " Update scale"

// Owner names the managedFields entry that the request writes.
func (r Request) Owner() string {
	switch r.Verb {
	case UpdateScale:
		return r.Manager + scaler
	case ApplyScale:
		return OwnerName(r.Manager, "Apply", "scale")
	default:
		return OwnerName(r.Manager, "Apply", "")
	}
}

// OwnerName names a managedFields entry. Entries that differ in any of the three are different owners.
func OwnerName(manager, operation, subresource string) string {
	return strings.TrimSpace(manager + " " + operation + " " + subresource)
}

// predict returns the server's verdict on a request, and the count, owners and image that the
// request would leave if it were let through.
func (h History) predict(now Revision, r Request) (Verdict, Revision) {
	next, verdict := now, Accepted
	others := slices.DeleteFunc(slices.Clone(now.Owners), func(owner string) bool { return owner == r.Owner() })
	shared := slices.Sorted(slices.Values(append(others, r.Owner())))
	if r.Verb == ApplyManifest {
		next.Image = r.Image
	}

	switch {
	case r.Verb == Handover:
		// If an autoscaler has written the replica count, it owns it already, and a handover adds no
		// field manager.
		if !slices.ContainsFunc(now.Owners, func(owner string) bool { return strings.HasSuffix(owner, scaler) }) {
			next.Owners = shared
		}
	case r.Count == nil:
		next.Owners = others
		// A count that is left out never falls. Only a deployer that drops its own 0 gets the default.
		if len(others) == 0 && len(now.Owners) > 0 && r.Verb == ApplyManifest {
			next.Count = max(now.Count, h.Default)
		}
	case *r.Count != now.Count:
		next.Count, next.Owners = *r.Count, []string{r.Owner()}
		if r.Verb != UpdateScale && !r.Force && len(others) > 0 {
			verdict = Conflict
		}
	case r.Verb != UpdateScale:
		// An apply of the present value shares its ownership. An update takes ownership only of a value
		// that it changes.
		next.Owners = shared
	}

	if r.IfRevision != 0 && r.IfRevision != now.Number {
		verdict = Stale
	}
	return verdict, next
}

// matches reports whether two revisions agree in the fields that the model predicts.
func (r Revision) matches(other Revision) bool {
	return r.Count == other.Count && slices.Equal(r.Owners, other.Owners) && r.Image == other.Image
}

// explains reports whether the operation, run on one revision, accounts for the next.
func (h History) explains(o Operation, before, after Revision) bool {
	if !o.mayHaveMade(after) {
		return false
	}
	verdict, want := h.predict(before, o.Request)
	return verdict == Accepted && want.matches(after) && (o.Verb == ApplyManifest || before.Rest == after.Rest)
}
