// Package ledger is the stored form of the holds that are in force. The reconciler of package hold writes it,
// and truescale's API server and the admission policies read it. Other programs should use package hold.
//
// The ledger is an annotation on the Namespace, because that is the one object besides the workload that
// admission has at hand from the moment an API server starts. It is one annotation, with a line for each held
// workload, so that a policy finds a line by searching a string, whatever the length of the workload's name.
package ledger

import (
	"errors"
	"fmt"
	"iter"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// Annotation holds the ledger of a namespace's workloads.
	Annotation = "truescale/holds"
	// ClusterAnnotation is on kube-system, and holds the ledger of the cluster-scoped workloads.
	ClusterAnnotation = "truescale/cluster-holds"
	// Label has the value "true" on a namespace that has the Annotation. The policies match no other.
	Label = "truescale/holds"

	// Reconciler is the field manager of the reconciler. It may change a ledger or a held count, if its user may
	// update the status of ReplicaHolds in the whole cluster.
	Reconciler = "truescale-holds"

	// Every is the name in the entry of a whole resource. A workload's own entry goes before that.
	Every = "*"
	// free stands in place of the limit in an entry that exempts a workload.
	free = "free"

	// MaxEntries is the number of workloads that can be held in one namespace.
	MaxEntries = 1000
	// maxBytes leaves some of the 256 KiB that all annotations of a Namespace share.
	maxBytes = 200 << 10
	// maxBytesWithNotes is the size from which new entries go without their holder and reason.
	maxBytesWithNotes = 128 << 10
)

// ErrFull says that a ledger has no room for another entry.
var ErrFull = errors.New("the namespace has as many holds as it can have: 1,000 workloads, whose names may take 200 KiB")

// Holds is the resource of ReplicaHolds.
var Holds = schema.GroupVersionResource{Group: "holds.truescale", Version: "v1", Resource: "replicaholds"}

// CronJobs can be held at 0, which suspends them. One that is not suspended counts as 1.
var CronJobs = schema.GroupResource{Group: "batch", Resource: "cronjobs"}

// Workload identifies a held workload, at any API version.
type Workload struct {
	Resource schema.GroupResource
	// Namespace is empty for a cluster-scoped workload.
	Namespace string
	Name      string
}

// String returns the TYPE/NAME that kubectl accepts, which is also the workload's key in the ledger.
func (w Workload) String() string { return w.Resource.String() + "/" + w.Name }

// Home returns the namespace that has the workload's holds and its ledger, and the annotation with that ledger.
func (w Workload) Home() (namespace, annotation string) {
	if w.Namespace == "" {
		return metav1.NamespaceSystem, ClusterAnnotation
	}
	return w.Namespace, Annotation
}

// Entry says at which count a workload is held.
type Entry struct {
	Workload Workload
	Limit    Limit
	// Free exempts the workload from the entry of its resource. The entry then has no limit.
	Free bool
	// Hold is the start of the UID of the ReplicaHold that decides the count.
	Hold string
	// HeldBy and Reason are for messages. They contain no control characters, and a large ledger omits them.
	HeldBy, Reason string
}

// Message ends with the reason, so that no text of a user's can pass for the rest of it. The policies say the same.
func (e Entry) Message() string {
	message := "the replica count is held " + e.Limit.Phrase()
	if e.Workload.Resource == CronJobs {
		message = "the schedule is held suspended"
	}
	if e.HeldBy != "" {
		message += " by " + e.HeldBy
	}
	namespace, _ := e.Workload.Home()
	message += ` (see "kubectl replicas holds -n ` + namespace + `")`
	if e.Reason != "" {
		message += "; reason: " + e.Reason
	}
	return message
}

// line starts with the newline, so that a search for a key cannot match in the middle of a line.
func (e Entry) line() string {
	limit := e.Limit.String()
	if e.Free {
		limit = free
	}
	return fmt.Sprintf("\n%s\t%s\t%s\t%s\t%s", e.Workload, limit, e.Hold, e.HeldBy, e.Reason)
}

func (e Entry) bare() Entry {
	e.HeldBy, e.Reason = "", ""
	return e
}

// Ledger lists the held workloads of one namespace, or the cluster-scoped ones.
type Ledger struct {
	namespace, text string
}

// Of returns the ledger that covers the workloads of a namespace, or the cluster-scoped ones if that is empty.
// home is the Namespace that [Workload.Home] names.
func Of(home metav1.Object, namespace string) Ledger {
	_, annotation := Workload{Namespace: namespace}.Home()
	return Ledger{namespace: namespace, text: home.GetAnnotations()[annotation]}
}

// String returns the value of the annotation.
func (l Ledger) String() string { return l.text }

// Covering returns the entry that limits a workload, or nil. object is the workload, or nil if that is not at hand.
func (l Ledger) Covering(w Workload, object metav1.Object) *Entry {
	entry := l.Find(w)
	if entry == nil {
		entry = l.Find(Workload{Resource: w.Resource, Namespace: w.Namespace, Name: Every})
		if entry != nil && object != nil && LeftToParent(w.Resource, object, entry.Limit) {
			return nil
		}
	}
	if entry == nil || entry.Free {
		return nil
	}
	entry.Workload = w
	return entry
}

// LeftToParent reports whether a hold on a whole namespace passes over a ReplicaSet. Its Deployment is held instead.
// Under any other controller it is only ever stopped, because a rollout needs its old ReplicaSets at 0.
func LeftToParent(resource schema.GroupResource, object metav1.Object, limit Limit) bool {
	parent := metav1.GetControllerOfNoCopy(object)
	return resource == schema.GroupResource{Group: "apps", Resource: "replicasets"} && parent != nil &&
		(limit != Exactly(0) || parent.APIVersion == "apps/v1" && parent.Kind == "Deployment")
}

// Find returns the entry that has the workload's name, or nil.
func (l Ledger) Find(w Workload) *Entry {
	_, line, _ := l.cut(w)
	if entry, ok := l.parse(line); ok {
		return &entry
	}
	return nil
}

// All returns the entries, the oldest first.
func (l Ledger) All() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for line := range strings.SplitSeq(l.text, "\n") {
			if entry, ok := l.parse(line); ok && !yield(entry) {
				return
			}
		}
	}
}

// With returns the ledger with an entry added or replaced, or [ErrFull].
func (l Ledger) With(e Entry) (Ledger, error) {
	before, line, after := l.cut(e.Workload)
	if "\n"+line == e.line() {
		return l, nil
	}
	if line == "" && strings.Count(l.text, "\n") >= MaxEntries {
		return l, ErrFull
	}
	next := Ledger{namespace: l.namespace, text: before + e.line() + after}
	if len(next.text) > maxBytesWithNotes {
		next.text = before + e.bare().line() + after
	}
	if len(next.text) > maxBytes {
		next = next.Bare()
	}
	if len(next.text) > maxBytes {
		return l, ErrFull
	}
	return next, nil
}

// Without returns the ledger without the entry of a workload.
func (l Ledger) Without(w Workload) Ledger {
	before, _, after := l.cut(w)
	return Ledger{namespace: l.namespace, text: before + after}
}

// Bare returns the ledger without holders and reasons.
func (l Ledger) Bare() Ledger {
	var text strings.Builder
	for e := range l.All() {
		text.WriteString(e.bare().line())
	}
	return Ledger{namespace: l.namespace, text: text.String()}
}

// cut splits the text around the line of a workload. If it has none, all of the text comes before.
func (l Ledger) cut(w Workload) (before, line, after string) {
	start := strings.Index(l.text, "\n"+w.String()+"\t")
	if start < 0 {
		return l.text, "", ""
	}
	line, _, _ = strings.Cut(l.text[start+1:], "\n")
	return l.text[:start], line, l.text[start+1+len(line):]
}

func (l Ledger) parse(line string) (Entry, bool) {
	fields := strings.Split(line, "\t")
	if len(fields) < 5 {
		return Entry{}, false
	}
	resource, name, _ := strings.Cut(fields[0], "/")
	entry := Entry{
		Workload: Workload{Resource: schema.ParseGroupResource(resource), Namespace: l.namespace, Name: name},
		Free:     fields[1] == free, Hold: fields[2], HeldBy: fields[3], Reason: fields[4],
	}
	var err error
	if !entry.Free {
		entry.Limit, err = parseLimit(fields[1])
	}
	return entry, err == nil
}
