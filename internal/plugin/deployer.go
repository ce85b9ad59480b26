package plugin

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// helmResets explains the one way to deploy that a handover cannot protect against.
const helmResets = "it is upgraded client-side by Helm, so deleting the count from the chart would reset it whoever owns it; " +
	"first upgrade once with Helm 4 and --server-side=true"

// isDeploy reports whether entry is that of a server-side apply of a manifest, rather than of a label or
// of the count alone through /scale.
func isDeploy(entry metav1.ManagedFieldsEntry) bool {
	return entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == "" && entry.Manager != holder &&
		entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), `"f:spec":`)
}

// serverSideDeployer returns the applier that owns the most, or "" if there is none.
func serverSideDeployer(object *unstructured.Unstructured) (manager string) {
	most := 0
	for _, entry := range object.GetManagedFields() {
		if isDeploy(entry) && entry.FieldsV1.Size() > most {
			manager, most = entry.Manager, entry.FieldsV1.Size()
		}
	}
	return manager
}

// upgradedClientSideByHelm reports whether Helm has written the object, and nothing has applied it since.
func upgradedClientSideByHelm(object *unstructured.Unstructured) bool {
	byHelm := func(e metav1.ManagedFieldsEntry) bool { return e.Manager == "helm" }
	return slices.ContainsFunc(object.GetManagedFields(), byHelm) && serverSideDeployer(object) == "" && lastApplied(object) == nil
}
