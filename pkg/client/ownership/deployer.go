package ownership

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/truescale/truescale/pkg/client/replicacount"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// The field managers of well-known deploy tools.
const (
	argoCD            = "argocd-controller"
	fluxHelm          = "helm-controller"
	fluxKustomize     = "kustomize-controller"
	helmCLI           = "helm"
	kubectlClientSide = "kubectl-client-side-apply"
)

// beforeFirstApply is the field manager to which the first apply gives the fields of an object that has no managedFields.
const beforeFirstApply = "before-first-apply"

// alwaysForces maps the field managers whose server-side applies always force conflicts to their tools.
var alwaysForces = map[string]string{fluxKustomize: "Flux", fluxHelm: "Flux", argoCD: "Argo CD"}

// method is the way in which a deployer writes.
type method int

const (
	unknownMethod method = iota
	serverSideApply
	clientSideApply
	clientSideHelm
)

// deployer is the tool that deploys a workload. The package's documentation says how it is recognized.
type deployer struct {
	method method
	// manager is the tool's field manager. It is empty if the method is unknown.
	manager string
	// lastApplied is the manifest of the last deploy, if the method is clientSideApply.
	lastApplied map[string]any
	// takesOverKubectl is true for Flux's kustomize-controller. Before each apply it merges the
	// managedFields entries of kubectl into its own, in order to undo changes that were made by hand.
	takesOverKubectl bool
}

func deployerOf(o scaling.Ownership) deployer {
	entries := o.Object.GetManagedFields()
	// applier is the largest entry of a server-side apply. It is the zero value if there is none.
	var applier metav1.ManagedFieldsEntry
	for _, entry := range entries {
		if appliesSpec(entry) && entry.FieldsV1.Size() > applier.FieldsV1.Size() {
			applier = entry
		}
	}
	// An apply of the count alone is more likely somebody's way to scale than a deploy.
	if applier.FieldsV1 == nil || ownsOnlyTheCount(applier, o.Path) {
		if d := clientSideDeployer(o, entries); d.method != unknownMethod || applier.FieldsV1 == nil {
			return d
		}
	}
	d := deployer{method: serverSideApply, manager: applier.Manager}
	if d.manager == fluxKustomize {
		// The policy "merge" tells Flux to leave other field managers alone.
		const policy = "kustomize.toolkit.fluxcd.io/ssa"
		d.takesOverKubectl = !strings.EqualFold(o.Object.GetAnnotations()[policy], "merge") && !strings.EqualFold(o.Object.GetLabels()[policy], "merge")
	}
	return d
}

func clientSideDeployer(o scaling.Ownership, entries []metav1.ManagedFieldsEntry) deployer {
	if manifest := lastApplied(o.Object); manifest != nil {
		d := deployer{method: clientSideApply, manager: kubectlClientSide, lastApplied: manifest}
		// Argo CD and "kubectl apply --field-manager" write the annotation under another name.
		for _, entry := range entries {
			if mentions(entry, `"f:`+corev1.LastAppliedConfigAnnotation+`"`) {
				d.manager = entry.Manager
			}
		}
		return d
	}
	if i := slices.IndexFunc(entries, func(e metav1.ManagedFieldsEntry) bool {
		return (e.Manager == helmCLI || e.Manager == fluxHelm) && e.Operation == metav1.ManagedFieldsOperationUpdate
	}); i >= 0 {
		return deployer{method: clientSideHelm, manager: entries[i].Manager}
	}
	return deployer{}
}

// wrote reports whether a managedFields entry comes from a deploy. The name alone does not say so:
// "kubectl apply --server-side" and "kubectl scale" are both the field manager "kubectl".
func (d deployer) wrote(entry metav1.ManagedFieldsEntry) bool {
	return d.method != unknownMethod && entry.Manager == d.manager && entry.Subresource == "" &&
		(entry.Operation == metav1.ManagedFieldsOperationApply) == (d.method == serverSideApply)
}

// owns reports whether the deployer is one of the owners of the replica count.
func (d deployer) owns(o scaling.Ownership) bool {
	return slices.ContainsFunc(o.Owners, func(owner replicacount.Owner) bool { return d.wrote(owner.Entry) })
}

// takesOver reports whether the next deploy will make the fields of another manager's entry its own.
func (d deployer) takesOver(entry metav1.ManagedFieldsEntry) bool {
	return d.takesOverKubectl && entry.Subresource == "" &&
		(strings.HasPrefix(entry.Manager, "kubectl") || entry.Manager == beforeFirstApply)
}

// appliesSpec reports whether entry comes from a server-side apply to the main resource that set a part
// of the spec. The apply of a handover does not count.
func appliesSpec(entry metav1.ManagedFieldsEntry) bool {
	return entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == "" &&
		entry.Manager != HandoverManager && mentions(entry, `"f:spec":`)
}

// ownsOnlyTheCount reports whether the replica count is the only field of the spec that entry owns.
func ownsOnlyTheCount(entry metav1.ManagedFieldsEntry, path []string) bool {
	return mentions(entry, `"f:`+strings.Join(path, `":{"f:`)+`":{}`+strings.Repeat("}", len(path)-1))
}

// mentions searches the JSON of an entry's fields, which costs far less than to decode it.
func mentions(entry metav1.ManagedFieldsEntry, text string) bool {
	return entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), text)
}
