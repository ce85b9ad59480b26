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

// migrate folds the manager's Update entries, and all entries under its legacy
// names, into its Apply entry. To the server they are other managers, so an apply
// would never remove a field that one of them holds.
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
	// Only the main resource accepts managedFields, even those of the status.
	migrated, err := w.replace(ctx, live, next, "")
	if err != nil {
		return nil, fmt.Errorf("migrate managedFields: %w", err)
	}
	return migrated, nil
}

// relabel prepares the entries that have to move, and returns their names.
// csaupgrade takes one Update entry per name, and only of the target's API
// version. It discards the others, whose fields would then stay for ever.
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
