package ownership

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/truescale/truescale/pkg/client/internal/managed"
	"github.com/truescale/truescale/pkg/client/replicacount"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// withoutClaims returns the object's managedFields with the replica count removed from the entries of
// claims. An entry that owned nothing else is left out.
func withoutClaims(o scaling.Ownership, claims []replicacount.Owner) ([]metav1.ManagedFieldsEntry, error) {
	var entries []metav1.ManagedFieldsEntry
	for _, entry := range o.Object.GetManagedFields() {
		if i := indexOf(claims, entry); i >= 0 {
			if ownsSiblings(o, entry) {
				return nil, fmt.Errorf("%q owns the count as part of the atomic %s, so it cannot give up the count alone", entry.Manager, dotted(o.Unit))
			}
			fields, err := managed.Fields(entry)
			if err != nil {
				return nil, err
			}
			if fields = fields.RecursiveDifference(fieldpath.NewSet(managed.Path(claims[i].Path))); fields.Empty() {
				continue
			}
			if entry.FieldsV1, err = managed.Encode(fields); err != nil {
				return nil, err
			}
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// giveToDeployer adds the replica count to the deployer's entry, and returns that field manager. It returns "" if
// there is no such entry, or if its claim is among those that were just released.
func giveToDeployer(o scaling.Ownership, entries []metav1.ManagedFieldsEntry, released []replicacount.Owner) (string, error) {
	for _, d := range recognize(o) {
		i := slices.IndexFunc(entries, func(e metav1.ManagedFieldsEntry) bool {
			return d.wrote(e) && e.APIVersion == o.Object.GetAPIVersion() && indexOf(released, e) < 0
		})
		if i < 0 {
			continue
		}
		fields, err := managed.Fields(entries[i])
		if err != nil {
			return "", err
		}
		fields.Insert(managed.Path(o.Unit))
		entries[i].FieldsV1, err = managed.Encode(fields)
		return entries[i].Manager, err
	}
	return "", nil
}

// indexOf returns the position of the owner whose managedFields entry is entry, or -1.
func indexOf(owners []replicacount.Owner, entry metav1.ManagedFieldsEntry) int {
	return slices.IndexFunc(owners, func(owner replicacount.Owner) bool {
		other := owner.Entry
		return other.Manager == entry.Manager && other.Operation == entry.Operation &&
			other.Subresource == entry.Subresource && other.APIVersion == entry.APIVersion
	})
}

// ownsSiblings reports whether entry owns other fields together with the count, because they share an
// atomic struct. A write to the scale subresource and a handover also own the whole struct, but they only
// meant to set the count.
func ownsSiblings(o scaling.Ownership, entry metav1.ManagedFieldsEntry) bool {
	if entry.Subresource == "scale" || entry.Manager == HandoverManager {
		return false
	}
	for n := len(o.Unit); n < len(o.Path); n++ {
		if fields, _, _ := unstructured.NestedMap(o.Object.Object, o.Path[:n]...); len(fields) > 1 {
			return true
		}
	}
	return false
}

// managersOf returns the names of the owners' field managers, sorted and each once.
func managersOf(owners []replicacount.Owner) []string {
	var names []string
	for _, o := range owners {
		names = append(names, o.Entry.Manager)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// quote lists field managers in a sentence.
func quote(managers []string) string {
	quoted := make([]string, len(managers))
	for i, name := range managers {
		quoted[i] = strconv.Quote(name)
	}
	return strings.Join(quoted, " and ")
}
