package history

import (
	"fmt"
	"time"
)

// History is the record of one object.
type History struct {
	Object string
	// Default is the replica count that the object gets when a deployer stops applying a 0 that it alone owns.
	Default    int32
	Operations []Operation
	// Revisions are in order. The first is older than every operation, and the last was read after
	// they had all returned.
	Revisions []Revision
}

// Revision is one stored state of the object.
type Revision struct {
	// Number is the resourceVersion.
	Number int64
	Count  int32
	// Owners are the field managers that own the replica count. They are sorted, and named as by
	// [Request.Owner].
	Owners []string
	Image  string
	// Rest is every field but the count, with its owners.
	Rest string
}

func (r Revision) String() string {
	return fmt.Sprintf("revision %d (count %d, owners %q, image %q)", r.Number, r.Count, r.Owners, r.Image)
}

// Verb is a kind of write.
type Verb string

// The verbs.
const (
	// ApplyManifest applies the whole manifest to the main resource.
	ApplyManifest Verb = "apply manifest"
	ApplyScale    Verb = "apply /scale"
	// UpdateScale is a PUT, or a patch that is no apply.
	UpdateScale Verb = "update /scale"
	// Handover is a run of "kubectl replicas handover".
	Handover Verb = "handover"
)

// Request is one write.
type Request struct {
	Verb    Verb
	Manager string
	// Count is nil in an apply that leaves it out.
	Count *int32
	// Image is set only when the whole manifest is applied.
	Image         string
	Force, DryRun bool
	// IfRevision, unless 0, is the resourceVersion that the object must have.
	IfRevision int64
}

// Verdict is what a client can know about its request.
type Verdict string

// The verdicts.
const (
	Accepted Verdict = "accepted"
	// Conflict says that another manager owns the count.
	Conflict Verdict = "conflict"
	// Stale says that the object is not at IfRevision.
	Stale Verdict = "stale"
	// Refused is any other response after which the request cannot have had an effect, such as a 404 or
	// a refused connection.
	Refused Verdict = "refused"
	// Unknown is a timeout, a server error or a lost connection. The request may take effect at any
	// later time, or never.
	Unknown Verdict = "unknown"
)

// Operation is a request and its answer.
type Operation struct {
	Request
	Client int
	// Call and Return are times since the start of the run.
	Call, Return time.Duration

	Verdict Verdict
	// Revision and Replied are the resourceVersion and the count in an accepted request's reply. A
	// handover reports neither.
	Revision int64
	Replied  int32
	// Detail is text for a person: the server's refusal, or the output of a handover.
	Detail string
}

func (o Operation) String() string {
	text := fmt.Sprintf("%s by %q", o.Verb, o.Manager)
	if o.Count != nil {
		text += fmt.Sprintf(", count %d", *o.Count)
	}
	if o.Force {
		text += ", forced"
	}
	if o.DryRun {
		text += ", dry run"
	}
	if o.IfRevision != 0 {
		text += fmt.Sprintf(", if at revision %d", o.IfRevision)
	}
	text += fmt.Sprintf(" (client %d, from %s to %s): %s", o.Client, o.Call, o.Return, o.Verdict)
	if o.Revision != 0 {
		text += fmt.Sprintf(" at revision %d with count %d", o.Revision, o.Replied)
	}
	return text
}

// mayWrite reports whether the operation is allowed to have changed the object.
func (o Operation) mayWrite() bool {
	return !o.DryRun && (o.Verdict == Accepted || o.Verdict == Unknown)
}

// mayHaveMade reports whether the answer allows that the operation wrote the revision.
func (o Operation) mayHaveMade(r Revision) bool {
	return o.mayWrite() && (o.Revision == 0 || o.Revision == r.Number)
}
