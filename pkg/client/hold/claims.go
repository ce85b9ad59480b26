package hold

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/internal/managed"
	"github.com/truescale/truescale/pkg/client/replicacount"
)

// SetAside returns the field managers whose claims on a workload's count a hold has set aside. They get them back
// when its last hold is lifted.
func SetAside(object metav1.Object) (managers []string) {
	var r record
	if json.Unmarshal([]byte(object.GetAnnotations()[ledger.BeforeAnnotation]), &r) != nil {
		return nil
	}
	for _, claim := range r.Claims {
		managers = append(managers, claim.Manager)
	}
	return managers
}

// takeClaims removes the count from the managedFields entries of some of its owners. The claims are those
// entries with nothing but the count.
func takeClaims(field replicacount.Field, entries []metav1.ManagedFieldsEntry, from func(replicacount.Owner) bool) (rest, claims []metav1.ManagedFieldsEntry, err error) {
	owners, err := field.Owners(entries)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		i := slices.IndexFunc(owners, func(o replicacount.Owner) bool { return sameWriter(o.Entry, entry) })
		if i < 0 || !from(owners[i]) {
			rest = append(rest, entry)
			continue
		}
		fields, err := managed.Fields(entry)
		if err != nil {
			return nil, nil, err
		}
		others := fields.RecursiveDifference(fieldpath.NewSet(managed.Path(owners[i].Path)))
		claim := entry
		if claim.FieldsV1, err = managed.Encode(fields.Difference(others)); err != nil {
			return nil, nil, err
		}
		if entry.FieldsV1, err = managed.Encode(others); err != nil {
			return nil, nil, err
		}
		claims = append(claims, claim)
		if !others.Empty() {
			rest = append(rest, entry)
		}
	}
	return rest, claims, nil
}

// withClaims undoes takeClaims.
func withClaims(entries, claims []metav1.ManagedFieldsEntry) ([]metav1.ManagedFieldsEntry, error) {
	entries = slices.Clone(entries)
	for _, claim := range claims {
		i := slices.IndexFunc(entries, func(entry metav1.ManagedFieldsEntry) bool { return sameWriter(entry, claim) })
		if i < 0 {
			entries = append(entries, claim)
			continue
		}
		fields, err := managed.Fields(entries[i])
		if err != nil {
			return nil, err
		}
		claimed, err := managed.Fields(claim)
		if err != nil {
			return nil, err
		}
		if entries[i].FieldsV1, err = managed.Encode(fields.Union(claimed)); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// sameWriter compares what identifies an entry. A field manager has one entry for its applies, at any API version.
func sameWriter(a, b metav1.ManagedFieldsEntry) bool {
	return a.Manager == b.Manager && a.Operation == b.Operation && a.Subresource == b.Subresource &&
		(a.APIVersion == b.APIVersion || a.Operation == metav1.ManagedFieldsOperationApply)
}

func isOwnEntry(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == ledger.Reconciler }

func withoutOwnEntries(entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
	return slices.DeleteFunc(slices.Clone(entries), isOwnEntry)
}
