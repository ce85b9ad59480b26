package scenario

import (
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/truescale/truescale/internal/conformance/workload"
)

// Count requires the stored object to have this replica count.
func Count(n int) Check {
	return func(o workload.Outcome) error { return same("the count", o.After.Count(), workload.Replicas(n)) }
}

// DefaultCount requires the kind's default replica count, or an unset one if the kind has no default.
func DefaultCount(o workload.Outcome) error {
	return same("the count", o.After.Count(), o.Ref.Kind.Default)
}

// DefaultOrKept is for a write that leaves the replica count out. By the rules of Kubernetes the count then gets its
// default. A server may keep it instead, if it says so.
func DefaultOrKept(o workload.Outcome) error {
	if before := o.Before.Count(); o.After.Count() == before && Warns("stays at "+string(before))(o) == nil {
		return nil
	}
	return DefaultCount(o)
}

// Holds requires the field at path to have this value.
func Holds(path string, value workload.Value) Check {
	return func(o workload.Outcome) error { return same("."+path, o.After.Value(workload.ParsePath(path)), value) }
}

// Owners requires exactly these field managers to own the replica count. Give them in sorted order.
func Owners(owners ...string) Check {
	return func(o workload.Outcome) error {
		return same("the owner of the count", list(o.After.Owners()), list(owners))
	}
}

// OwnersOf is Owners for any field.
func OwnersOf(path string, owners ...string) Check {
	return func(o workload.Outcome) error {
		return same("the owner of ."+path, list(o.After.OwnersOf(workload.ParsePath(path))), list(owners))
	}
}

// Generations requires metadata.generation to have risen by n.
func Generations(n int64) Check {
	return func(o workload.Outcome) error {
		if o.Generations() > n && o.Annotated() {
			return workload.ErrDisturbed
		}
		return same("the rise in generation", o.Generations(), n)
	}
}

// Unchanged requires the object to be as it was before the write, including its resourceVersion.
func Unchanged(o workload.Outcome) error {
	for _, err := range []error{
		same("the count", o.After.Count(), o.Before.Count()),
		Owners(o.Before.Owners()...)(o),
		OnlyTheCount(o),
		Generations(0)(o),
	} {
		if err != nil {
			return err
		}
	}
	if o.Changed() {
		return errors.New("managedFields changed, want it as it was")
	}
	if o.Moved() {
		return errors.New("resourceVersion moved, want it as it was")
	}
	return nil
}

// OnlyTheCount requires the rest of the spec, the labels and the annotations to be as they were before
// the write.
func OnlyTheCount(o workload.Outcome) error {
	return same("the rest of the object", o.After.Rest(), o.Before.Rest())
}

// Recorded checks the writer's managedFields entry. It must have the operation that matches the request
// and the apiVersion of the parent object, and must list only the replica count.
func Recorded(o workload.Outcome) error {
	entry, err := writersEntry(o)
	if err != nil {
		return err
	}
	return errors.Join(
		same("the entry's apiVersion", entry.APIVersion, o.Ref.Kind.APIVersion(o.Write.Version)),
		same("what the entry holds", list(entry.Fields()), o.Ref.Kind.OwnedPath().String()))
}

// Stamped requires the writer's managedFields entry to have the time of the write.
func Stamped(o workload.Outcome) error {
	entry, err := writersEntry(o)
	if err != nil {
		return err
	}
	if entry.Time.IsZero() {
		return fmt.Errorf("the entry of %s has no time, want the time of the write", entry.Owner())
	}
	if !o.After.JustNow(entry.Time) {
		return fmt.Errorf("the entry of %s has the time %s, want the time of the write", entry.Owner(), entry.Time.Format(time.RFC3339))
	}
	return nil
}

func writersEntry(o workload.Outcome) (workload.Entry, error) {
	operation := metav1.ManagedFieldsOperationUpdate
	if o.Write.Route == workload.Apply {
		operation = metav1.ManagedFieldsOperationApply
	}
	for _, entry := range o.After.Entries() {
		if entry.Owner() == o.Write.Owner() && entry.Operation == operation {
			return entry, nil
		}
	}
	return workload.Entry{}, fmt.Errorf("managedFields has no %s entry of %s", operation, o.Write.Owner())
}

// OthersKept requires every managedFields entry that did not own the replica count to be unchanged.
func OthersKept(o workload.Outcome) error {
	for _, entry := range o.Before.Entries() {
		if !entry.Owns(o.Ref.Kind.OwnedPath()) && !slices.ContainsFunc(o.After.Entries(), entry.Equal) {
			return fmt.Errorf("the entry of %s is changed or gone, want it as it was", entry.Owner())
		}
	}
	return nil
}

// Capped requires the server to have merged the oldest Update entries in managedFields, so that ten
// remain.
func Capped(o workload.Outcome) error {
	if err := same("the number of Update entries", o.After.Updaters(), workload.MaxUpdaters); err != nil {
		return err
	}
	if !slices.ContainsFunc(o.After.Entries(), func(e workload.Entry) bool { return e.Owner() == workload.AncientChanges }) {
		return fmt.Errorf("managedFields has no entry of %s", workload.AncientChanges)
	}
	return nil
}

// Untracked requires the object to have no managedFields.
func Untracked(o workload.Outcome) error {
	return same("the number of managedFields entries", len(o.After.Entries()), 0)
}
