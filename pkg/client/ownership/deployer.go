package ownership

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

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
	kubectlCreate     = "kubectl-create"
	kubectlReplace    = "kubectl-replace"
	kubectlServerSide = "kubectl"
)

// beforeFirstApply is the field manager to which the first apply gives the fields of an object that has no managedFields.
const beforeFirstApply = "before-first-apply"

// alwaysForces maps the field managers whose server-side applies always force conflicts to their tools.
var alwaysForces = map[string]string{fluxKustomize: "Flux", fluxHelm: "Flux", argoCD: "Argo CD"}

// Method is the way in which a tool deploys.
type Method string

const (
	// ClientSideApply is "kubectl apply".
	ClientSideApply Method = "client-side-apply"
	// ServerSideApply is "kubectl apply --server-side", Flux's kustomize-controller, and any other server-side apply.
	ServerSideApply Method = "server-side-apply"
	// Replace sends the whole object, as "kubectl replace" and an operator's Update do.
	Replace Method = "replace"
	// ClientSideHelm is an upgrade by Helm 3, or by Helm 4 with --server-side=false.
	ClientSideHelm Method = "helm-client-side"
	// ServerSideHelm is an upgrade by Helm 4 with server-side apply.
	ServerSideHelm Method = "helm-server-side"
)

// defaultManagers holds the field manager of each method's usual tool.
var defaultManagers = map[Method]string{
	ClientSideApply: kubectlClientSide, ServerSideApply: kubectlServerSide, Replace: kubectlReplace, ClientSideHelm: helmCLI, ServerSideHelm: helmCLI,
}

func (m Method) serverSide() bool { return m == ServerSideApply || m == ServerSideHelm }

func (m Method) helm() bool { return m == ClientSideHelm || m == ServerSideHelm }

// Deployer describes the tool that deploys a workload. With the zero value it is recognized from the workload.
type Deployer struct {
	Method Method
	// FieldManager needs a Method. It defaults to the one that has deployed the workload with that method, or
	// else to kubectl's or Helm's.
	FieldManager string
	// ForceConflicts says that a server-side apply is forced. Those of Flux and Argo CD always are.
	ForceConflicts bool
}

// Validate reports a Deployer that no tool could be.
func (d Deployer) Validate() error {
	switch {
	case d.Method != "" && defaultManagers[d.Method] == "":
		return fmt.Errorf("unknown deploy method %q", d.Method)
	case d.Method == "" && d.FieldManager != "":
		return errors.New("to name the field manager, name the deployer too")
	case d.Method != "" && d.ForceConflicts && !d.Method.serverSide():
		return fmt.Errorf("only a server-side apply can force conflicts, and %s is none", d.Method)
	}
	return nil
}

// deployer is one tool that may deploy a workload. The package's documentation says how it is recognized.
type deployer struct {
	method Method
	// manager is the tool's field manager.
	manager string
	// predecessor is a field manager whose updates count as the tool's own, as those of "kubectl create" do for
	// "kubectl replace". Helm and kubectl migrate such an entry when they move to server-side apply.
	predecessor string
	// guessed is true if the workload shows no sign of this tool, and does not rule it out either.
	guessed bool
	forces  bool
	// previous is the manifest of the last deploy, with which a client-side tool compares the next one.
	previous map[string]any
	// takesOverKubectl is true for Flux's kustomize-controller. Before each apply it merges the
	// managedFields entries of kubectl into its own, in order to undo changes that were made by hand.
	takesOverKubectl bool
}

func newDeployer(o scaling.Ownership, method Method, manager string) deployer {
	d := deployer{method: method, manager: manager, forces: alwaysForces[manager] != ""}
	switch {
	case method == ClientSideApply:
		d.previous = lastApplied(o.Object)
	case method == ServerSideHelm:
		d.predecessor = manager
	case manager == kubectlReplace:
		d.predecessor = kubectlCreate
	case manager == kubectlServerSide:
		d.predecessor = kubectlClientSide
	case manager == fluxKustomize:
		// The policy "merge" tells Flux to leave other field managers alone.
		const policy = "kustomize.toolkit.fluxcd.io/ssa"
		d.takesOverKubectl = !strings.EqualFold(o.Object.GetAnnotations()[policy], "merge") && !strings.EqualFold(o.Object.GetLabels()[policy], "merge")
	}
	return d
}

// deployersOf returns the tools that may deploy the workload, the most likely first. There is at least one.
func deployersOf(o scaling.Ownership, stated Deployer) []deployer {
	found := recognize(o)
	if stated.Method != "" {
		manager := defaultManagers[stated.Method]
		if i := slices.IndexFunc(found, func(d deployer) bool { return d.method == stated.Method }); i >= 0 {
			manager = found[i].manager
		}
		found = []deployer{newDeployer(o, stated.Method, cmp.Or(stated.FieldManager, manager))}
	}
	for i := range found {
		found[i].forces = found[i].forces || stated.ForceConflicts
	}
	return found
}

func recognize(o scaling.Ownership) []deployer {
	entries := o.Object.GetManagedFields()
	others, manager := recognizeWithoutHelm(o, entries), helmManager(o.Object, entries)
	// A workload keeps Helm's annotations when another tool takes it over, and the other way round.
	other := others[0]
	if manager == "" || other.manager == fluxKustomize || other.manager == argoCD {
		return others
	}
	helm := []deployer{newDeployer(o, ServerSideHelm, manager), newDeployer(o, ClientSideHelm, manager)}
	if !other.guessed && other.manager != manager && !lastWrite(entries, other.manager).Before(lastWrite(entries, manager)) {
		return append(helm, other)
	}
	return helm
}

// lastWrite returns when a field manager last changed the main resource, as far as its entries say.
func lastWrite(entries []metav1.ManagedFieldsEntry, manager string) (last time.Time) {
	for _, e := range entries {
		if e.Manager == manager && e.Subresource == "" && e.Time != nil && e.Time.After(last) {
			last = e.Time.Time
		}
	}
	return last
}

func recognizeWithoutHelm(o scaling.Ownership, entries []metav1.ManagedFieldsEntry) []deployer {
	applier := largest(entries, appliesSpec)
	one := func(method Method, manager string) []deployer { return []deployer{newDeployer(o, method, manager)} }
	switch {
	case replacedLast(entries):
		return one(Replace, kubectlReplace)
	// An apply of the count alone is more likely somebody's way to scale than a deploy.
	case applier.FieldsV1 != nil && !ownsOnlyTheCount(applier, o.Path):
		return one(ServerSideApply, applier.Manager)
	case lastApplied(o.Object) != nil:
		// Argo CD and "kubectl apply --field-manager" write the annotation under another name.
		return one(ClientSideApply, cmp.Or(annotator(entries, corev1.LastAppliedConfigAnnotation), kubectlClientSide))
	case applier.FieldsV1 != nil && largest(entries, updatesSpec).FieldsV1 == nil:
		return one(ServerSideApply, applier.Manager)
	}
	creator := cmp.Or(largest(entries, updatesSpec).Manager, kubectlCreate)
	guesses := slices.Concat(one(ServerSideApply, kubectlServerSide), one(ClientSideApply, kubectlClientSide), one(Replace, creator))
	guesses[1].predecessor = creator
	for i := range guesses {
		guesses[i].guessed = true
	}
	return guesses
}

// largest returns the entry with the most fields among those that match, or the zero value.
func largest(entries []metav1.ManagedFieldsEntry, matches func(metav1.ManagedFieldsEntry) bool) (found metav1.ManagedFieldsEntry) {
	for _, entry := range entries {
		if matches(entry) && entry.FieldsV1.Size() > found.FieldsV1.Size() {
			found = entry
		}
	}
	return found
}

// annotator returns a field manager that owns an annotation, or "".
func annotator(entries []metav1.ManagedFieldsEntry, key string) string {
	return largest(entries, func(e metav1.ManagedFieldsEntry) bool { return mentions(e, `"f:`+key+`"`) }).Manager
}

// replacedLast reports whether "kubectl replace" has changed the spec, and no apply has changed anything since.
func replacedLast(entries []metav1.ManagedFieldsEntry) bool {
	replace := largest(entries, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == kubectlReplace && updatesSpec(e) })
	return replace.FieldsV1 != nil && !slices.ContainsFunc(entries, func(e metav1.ManagedFieldsEntry) bool {
		return (appliesSpec(e) || e.Manager == kubectlClientSide) && replace.Time.Before(e.Time)
	})
}

// wrote reports whether a managedFields entry comes from a deploy. The name alone does not say so:
// "kubectl apply --server-side" and "kubectl scale" are both the field manager "kubectl".
func (d deployer) wrote(entry metav1.ManagedFieldsEntry) bool {
	applied := entry.Operation == metav1.ManagedFieldsOperationApply
	// Helm's claims are its own whichever method it used at the time.
	return d.inherits(entry) || (entry.Manager == d.manager && entry.Subresource == "" && (applied == d.method.serverSide() || d.method == ClientSideHelm))
}

// inherits reports whether entry comes from the deployer's predecessor.
func (d deployer) inherits(entry metav1.ManagedFieldsEntry) bool {
	return d.predecessor != "" && entry.Manager == d.predecessor && entry.Subresource == "" && entry.Operation == metav1.ManagedFieldsOperationUpdate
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

// updatesSpec is like appliesSpec for any other write.
func updatesSpec(entry metav1.ManagedFieldsEntry) bool {
	return entry.Operation == metav1.ManagedFieldsOperationUpdate && entry.Subresource == "" && mentions(entry, `"f:spec":`)
}

// ownsOnlyTheCount reports whether the replica count is the only field of the spec that entry owns.
func ownsOnlyTheCount(entry metav1.ManagedFieldsEntry, path []string) bool {
	return mentions(entry, `"f:`+strings.Join(path, `":{"f:`)+`":{}`+strings.Repeat("}", len(path)-1))
}

// mentions searches the JSON of an entry's fields, which costs far less than to decode it.
func mentions(entry metav1.ManagedFieldsEntry, text string) bool {
	if entry.FieldsV1 == nil {
		return false
	}
	fields, err := entry.FieldsV1.MarshalJSON()
	return err == nil && strings.Contains(string(fields), text)
}
