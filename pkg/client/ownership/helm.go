package ownership

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/truescale/truescale/pkg/client/scaling"
)

// helmResets describes the one way to deploy that a handover cannot protect against, and the ways out.
const helmResets = "it is upgraded client-side by Helm, so deleting the count from the chart would reset it whoever owns it; " +
	`make that upgrade between "kubectl replicas hold" and "resume", or first upgrade once with Helm 4 and --server-side=true`

// maxReleaseBytes bounds a release once it is decompressed. Its Secret holds at most 1 MiB.
const maxReleaseBytes = 64 << 20

// The annotations that Helm puts on each object of a release.
const (
	releaseNameAnnotation      = "meta.helm.sh/release-name"
	releaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
)

// helmManager returns Helm's field manager, or "" if the object is no part of a release. Helm takes the name
// from its executable, so in a program that embeds Helm, such as Terraform's provider, it can be any.
func helmManager(object *unstructured.Unstructured, entries []metav1.ManagedFieldsEntry) string {
	// A Deployment copies its annotations to its ReplicaSets.
	if object.GetAnnotations()[releaseNameAnnotation] != "" && metav1.GetControllerOfNoCopy(object) == nil {
		return cmp.Or(annotator(entries, releaseNameAnnotation), helmCLI)
	}
	return largest(entries, func(e metav1.ManagedFieldsEntry) bool {
		return (e.Manager == helmCLI || e.Manager == fluxHelm) && updatesSpec(e)
	}).Manager
}

// release is what Helm has recorded about a workload.
type release struct {
	// method is the one that the next upgrade uses, unless it is told otherwise.
	method Method
	// manifest is the workload as Helm last deployed it. The live object seldom shows whether that has a
	// replica count: Helm also owns a count that the server defaulted when it created the object, and owns none
	// once an autoscaler has written.
	manifest map[string]any
}

// narrowToRelease keeps those of Helm's deployers that agree with its record of the release, and fills in the
// previous manifest unless the caller has it. If the record cannot be read it returns all that remain possible,
// and the reason.
func (c *Client) narrowToRelease(ctx context.Context, o scaling.Ownership, found []deployer, previous map[string]any) ([]deployer, error) {
	if !slices.ContainsFunc(found, func(d deployer) bool { return d.method == ClientSideHelm }) {
		return found, nil
	}
	record, err := c.readRelease(ctx, o.Object)
	if err != nil {
		// The cause is not wrapped, because a Secret that is missing or forbidden says nothing of the workload.
		err = fmt.Errorf("its Helm release cannot be read (%s)", err.Error())
		// A server-side upgrade always leaves an entry of an apply. A client-side one may leave no sign.
		if o.Tracked && !slices.ContainsFunc(o.Object.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return appliesSpec(e) && e.Manager == found[0].manager }) {
			record.method = ClientSideHelm
		}
	}
	if previous == nil {
		previous = record.manifest
	}
	var narrowed []deployer
	for _, d := range found {
		switch {
		case len(found) > 1 && d.method.helm() && record.method != "" && d.method != record.method:
		case d.method != ClientSideHelm:
			narrowed = append(narrowed, d)
		case previous != nil:
			d.previous = previous
			narrowed = append(narrowed, d)
		default:
			d.previous = o.Object.Object
			narrowed = append(narrowed, d)
			// A count of Helm's that is not the default came from the chart. Any other may or may not have.
			if !d.owns(o) || !isBuiltIn(o.Object) || o.Replicas == 1 {
				d.previous = nil
				narrowed = append(narrowed, d)
			}
		}
	}
	return narrowed, err
}

func (c *Client) readRelease(ctx context.Context, object *unstructured.Unstructured) (release, error) {
	annotations := object.GetAnnotations()
	name, namespace := annotations[releaseNameAnnotation], annotations[releaseNamespaceAnnotation]
	if name == "" || namespace == "" {
		return release{}, errors.New("no annotation names it")
	}
	selector, err := labels.ValidatedSelectorFromSet(labels.Set{"owner": "helm", "name": name})
	if err != nil {
		return release{}, err
	}
	list, err := c.core.Secrets(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String() + ",status in (deployed,failed)"})
	if err != nil {
		return release{}, err
	}
	// Helm compares with the last deployed revision, and repeats the method of the last revision even if it failed.
	records := slices.SortedFunc(slices.Values(list.Items), func(a, b corev1.Secret) int { return revision(b) - revision(a) })
	deployed := slices.IndexFunc(records, func(record corev1.Secret) bool { return record.Labels["status"] == "deployed" })
	if deployed < 0 {
		return release{}, fmt.Errorf("no Secret in namespace %q holds a deployed revision of release %q", namespace, name)
	}
	last, err := decodeRevision(records[0])
	current := last
	if err == nil && deployed > 0 {
		current, err = decodeRevision(records[deployed])
	}
	if err != nil {
		return release{}, err
	}
	found := release{method: ClientSideHelm}
	if last.ApplyMethod == "ssa" {
		found.method = ServerSideHelm
	}
	if found.manifest, err = findInManifests(current.Manifest, object); err != nil {
		return release{}, fmt.Errorf("reading Secret %q: %w", records[deployed].Name, err)
	}
	return found, nil
}

func revision(record corev1.Secret) int {
	n, _ := strconv.Atoi(record.Labels["version"])
	return n
}

// storedRevision is the part of Helm's record of a revision that matters here.
type storedRevision struct {
	// Manifest holds all objects of the release as YAML documents.
	Manifest string `json:"manifest"`
	// ApplyMethod is "ssa" or "csa". Helm 3 does not write it.
	ApplyMethod string `json:"apply_method"`
}

// decodeRevision reads a record, which is base64 of gzip of JSON.
func decodeRevision(record corev1.Secret) (stored storedRevision, _ error) {
	plain, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(record.Data["release"])))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(plain, maxReleaseBytes)).Decode(&stored)
	}
	if err != nil {
		return stored, fmt.Errorf("reading Secret %q: %w", record.Name, err)
	}
	return stored, nil
}

// findInManifests returns the manifest of object.
func findInManifests(manifests string, object *unstructured.Unstructured) (map[string]any, error) {
	documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests))
	for {
		var document unstructured.Unstructured
		if err := documents.Decode(&document.Object); errors.Is(err, io.EOF) {
			return nil, errors.New("the release does not include this object")
		} else if err != nil {
			return nil, err
		}
		candidates := []unstructured.Unstructured{document}
		if document.IsList() {
			list, err := document.ToList()
			if err != nil {
				return nil, err
			}
			candidates = list.Items
		}
		for _, candidate := range candidates {
			if candidate.GroupVersionKind().GroupKind() == object.GroupVersionKind().GroupKind() && candidate.GetName() == object.GetName() &&
				(candidate.GetNamespace() == "" || candidate.GetNamespace() == object.GetNamespace()) {
				return candidate.Object, nil
			}
		}
	}
}

// isBuiltIn reports whether the object is of a kind that is built into Kubernetes.
func isBuiltIn(object *unstructured.Unstructured) bool {
	return scheme.Scheme.Recognizes(object.GroupVersionKind())
}
