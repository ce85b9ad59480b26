package plugin

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// The field managers that the tests meet.
const (
	holder       = "replicas-handover"
	formerHolder = "kubectl-replicas-handover"
	hpaManager   = "kube-controller-manager"

	gitops     = "gitops"
	clientSide = "kubectl-client-side-apply"
	flux       = "kustomize-controller"
	fluxHelm   = "helm-controller"
	argoCD     = "argocd-controller"
)

// deploy sends a manifest as the tool with this field manager does. For client-side apply it runs kubectl.
func (sh *shell) deploy(manager string, manifest fixture.Object) error {
	sh.T.Helper()
	if manager == clientSide {
		sh.save("app.yaml", manifest)
		if r := sh.try("apply --validate=false -f app.yaml"); r.Code != 0 {
			return errors.New(r.Stderr)
		}
		return nil
	}
	if manager == flux {
		require.NoError(sh.T, retry.RetryOnConflict(retry.DefaultBackoff, func() error { return sh.takeOverFromKubectl(manifest) }))
	}
	opts := metav1.ApplyOptions{FieldManager: manager, Force: manager == flux || manager == fluxHelm || manager == argoCD}
	_, err := sh.Client(manifest.Kind).Apply(sh.Ctx, manifest.GetName(), manifest.Unstructured, opts)
	return err
}

func (sh *shell) mustDeploy(manager string, manifest fixture.Object) {
	sh.T.Helper()
	require.NoError(sh.T, sh.deploy(manager, manifest))
}

// takeOverFromKubectl does what Flux's kustomize-controller does before each apply. It adds to its own
// managedFields entry the fields of each entry on the main resource whose manager is before-first-apply or
// starts with "kubectl", and removes those entries.
func (sh *shell) takeOverFromKubectl(manifest fixture.Object) error {
	live, err := sh.Client(manifest.Kind).Get(sh.Ctx, manifest.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) || (err == nil && len(live.GetManagedFields()) == 0) {
		return nil
	}
	require.NoError(sh.T, err)
	fields := fieldpath.NewSet()
	entries := slices.DeleteFunc(live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
		taken := e.Subresource == "" && (e.Manager == flux || e.Manager == "before-first-apply" || strings.HasPrefix(e.Manager, "kubectl"))
		if taken {
			fields = fields.Union(framework.Fields(sh.T, e))
		}
		return taken
	})
	encoded, err := fields.ToJSON()
	require.NoError(sh.T, err)
	entries = append(entries, metav1.ManagedFieldsEntry{
		Manager: flux, Operation: metav1.ManagedFieldsOperationApply, APIVersion: live.GetAPIVersion(),
		FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(string(encoded)),
	})
	patch := fmt.Sprintf(`{"metadata":{"resourceVersion":%q,"managedFields":%s}}`, live.GetResourceVersion(), framework.ToJSON(entries))
	_, err = sh.Client(manifest.Kind).Patch(sh.Ctx, live.GetName(), types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: flux})
	return err
}

// applyCount shares a Deployment's replica count, as the handover of v0.1.0 did under formerHolder.
func (sh *shell) applyCount(name, manager string) {
	sh.T.Helper()
	sh.mustDeploy(manager, fixture.Deployment.Empty(name).With(int64(sh.Get(fixture.Deployment, name).Count()), "spec", "replicas"))
}

// untrack removes an object's managedFields.
func (sh *shell) untrack(k fixture.Kind, name string) {
	sh.T.Helper()
	sh.Patch(k, name, "test", `{"metadata":{"managedFields":[{}]}}`)
}

// helmInstall leaves what Helm 3 leaves after it has installed a chart with one workload: the workload,
// created under Helm's field manager, and a record of the release that has the workload's name.
func (sh *shell) helmInstall(manager string, manifest fixture.Object) {
	sh.T.Helper()
	sh.recordRelease(1, "deployed", manifest)
	sh.create(manager, sh.inRelease(manifest))
}

// helm4Install is like helmInstall for an installation by server-side apply.
func (sh *shell) helm4Install(manifest fixture.Object) {
	sh.T.Helper()
	sh.recordRevision(1, "deployed", "ssa", manifest)
	sh.mustDeploy("helm", sh.inRelease(manifest))
}

// inRelease returns a manifest with the annotations of the Helm release that has its name.
func (sh *shell) inRelease(manifest fixture.Object) fixture.Object {
	manifest.Unstructured = manifest.DeepCopy()
	manifest.SetAnnotations(map[string]string{"meta.helm.sh/release-name": manifest.GetName(), "meta.helm.sh/release-namespace": sh.Namespace})
	return manifest
}

func (sh *shell) create(manager string, manifest fixture.Object) {
	sh.T.Helper()
	_, err := sh.Client(manifest.Kind).Create(sh.Ctx, manifest.Unstructured, metav1.CreateOptions{FieldManager: manager})
	require.NoError(sh.T, err)
}

// recordRelease writes the Secret in which Helm keeps one revision of a release. The chart also has another
// kind under the workload's name, and the same kind under another name.
func (sh *shell) recordRelease(revision int, status string, manifest fixture.Object) {
	sh.T.Helper()
	sh.recordRevision(revision, status, "", manifest)
}

// recordRevision also takes the method that Helm 4 records.
func (sh *shell) recordRevision(revision int, status, method string, manifest fixture.Object) {
	sh.T.Helper()
	name := manifest.GetName()
	documents := "---\n# Source: empty.yaml\n---\n" + sh.toYAML(fixture.Gadget.Manifest(name, 8), manifest.Kind.Manifest("other", 9), manifest)
	var compressed bytes.Buffer
	zip := gzip.NewWriter(&compressed)
	require.NoError(sh.T, errors.Join(json.NewEncoder(zip).Encode(map[string]string{"name": name, "manifest": documents, "apply_method": method}), zip.Close()))
	_, err := sh.Typed.CoreV1().Secrets(sh.Namespace).Create(sh.Ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name:   fmt.Sprintf("sh.helm.release.v1.%s.v%d", name, revision),
			Labels: map[string]string{"owner": "helm", "name": name, "status": status, "version": fmt.Sprint(revision)},
		},
		Type:       "helm.sh/release.v1",
		StringData: map[string]string{"release": base64.StdEncoding.EncodeToString(compressed.Bytes())},
	}, metav1.CreateOptions{})
	require.NoError(sh.T, err)
}
