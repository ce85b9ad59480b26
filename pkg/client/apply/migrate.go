package apply

import (
	"context"
	"fmt"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
)

// migrate moves the fields of the manager's Update entries, and of all entries under its legacy names,
// into its Apply entry. The server takes those entries for other field managers, so an apply would
// never remove a field that one of them owns.
func (w *write) migrate(ctx context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	entries := live.GetManagedFields()
	old := w.relabel(entries)
	if old.Len() == 0 {
		return live, nil
	}
	next := live.DeepCopy()
	next.SetManagedFields(entries)
	if err := csaupgrade.UpgradeManagedFields(next, old, w.name, csaupgrade.Subresource(w.subresource)); err != nil {
		return nil, fmt.Errorf("migrate managedFields: %w", err)
	}
	// Only a write to the main resource can change managedFields, even the entries for the status.
	migrated, err := w.replace(ctx, live, next, "")
	if err != nil {
		return nil, fmt.Errorf("migrate managedFields: %w", err)
	}
	return migrated, nil
}

// needsMigration reports whether migrate has something to do.
func (w *write) needsMigration(live *unstructured.Unstructured) bool {
	return w.mode == ModeApply && w.relabel(live.GetManagedFields()).Len() > 0
}

// relabel gives each entry that has to move a unique name and a common API version, and returns those
// names. That is needed because csaupgrade moves only one Update entry for each name, and only if it
// has the API version of the Apply entry. It discards the others, whose fields could then never be
// removed.
func (w *write) relabel(entries []metav1.ManagedFieldsEntry) sets.Set[string] {
	versions := sets.New[string]()
	for _, entry := range entries {
		if w.isOwn(entry) {
			versions.Insert(entry.APIVersion)
		}
	}
	names := sets.New[string]()
	for i := range entries {
		entry := &entries[i]
		if !w.isOwn(*entry) {
			continue
		}
		if versions.Len() > 1 {
			entry.APIVersion = w.kind.GroupVersion().String()
		}
		if entry.Manager != w.name || entry.Operation != metav1.ManagedFieldsOperationApply {
			// No real manager has an unprintable name.
			entry.Manager, entry.Operation = "\x00"+strconv.Itoa(i), metav1.ManagedFieldsOperationUpdate
			names.Insert(entry.Manager)
		}
	}
	return names
}
