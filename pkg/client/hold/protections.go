package hold

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	admissionv1beta1 "k8s.io/api/admissionregistration/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/truescale/truescale/pkg/client/scaling"
)

// AutoscalerWinsLabel with the value "true" on a namespace makes writes to the main resource leave the
// replica count alone, for each workload there that a HorizontalPodAutoscaler targets.
const AutoscalerWinsLabel = "truescale/autoscaler-wins"

// Protections says which workloads have a hold, and in which the autoscaler wins, at one moment.
type Protections struct {
	holds    map[scaling.Ref]*Hold
	labelled sets.Set[string]
	// customPaths is that of the installed autoscaler policy. It is nil if the caller may not read the policy.
	customPaths map[string]string
}

// Protections reads the holds and the label of a namespace, or of all if namespace is empty. It needs
// permission to list ReplicaHolds and to get or list namespaces, unless holds are not installed.
func (c *Client) Protections(ctx context.Context, namespace string) (*Protections, error) {
	p := &Protections{holds: map[scaling.Ref]*Hold{}}
	if err := c.RequireInstalled(ctx); errors.Is(err, ErrNotInstalled) {
		return p, nil
	} else if err != nil {
		return nil, err
	}
	all, err := c.List(ctx, namespace)
	if err != nil {
		return nil, err
	}
	for _, h := range all {
		p.holds[h.Workload] = &h
	}
	if p.labelled, err = c.labelledNamespaces(ctx, namespace); err != nil {
		return nil, fmt.Errorf("reading the labels of namespaces: %w", err)
	}
	if len(p.labelled) == 0 {
		return p, nil
	}
	switch p.customPaths, err = c.installedPaths(ctx); {
	case apierrors.IsNotFound(err):
		p.labelled = nil
	case err != nil && !apierrors.IsForbidden(err):
		return nil, fmt.Errorf("reading the autoscaler policy: %w", err)
	}
	return p, nil
}

// Hold returns the hold on a workload, or nil.
func (p *Protections) Hold(ref scaling.Ref) *Hold {
	ref.Resource.Version, ref.ReplicasPath = "", ""
	return p.holds[ref]
}

// AutoscalerWins reports whether the label protects a workload while an autoscaler targets it: its
// namespace has the label, and the policy knows that the replica count is at path. If the caller may not
// read the policy, it is assumed to know.
func (p *Protections) AutoscalerWins(ref scaling.Ref, path []string) bool {
	known := cmp.Or(p.customPaths[pathKey(ref.Resource)], usualPath)
	return p.labelled.Has(ref.Namespace) && (p.customPaths == nil || known == "."+strings.Join(path, "."))
}

func (c *Client) labelledNamespaces(ctx context.Context, namespace string) (sets.Set[string], error) {
	client, labelled := c.dynamic.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")), sets.New[string]()
	if namespace != metav1.NamespaceAll {
		object, err := client.Get(ctx, namespace, metav1.GetOptions{})
		if err == nil && object.GetLabels()[AutoscalerWinsLabel] == "true" {
			labelled.Insert(namespace)
		}
		return labelled, ignoreNotFound(err)
	}
	list, err := client.List(ctx, metav1.ListOptions{LabelSelector: AutoscalerWinsLabel + "=true"})
	if err != nil {
		return nil, err
	}
	for _, object := range list.Items {
		labelled.Insert(object.GetName())
	}
	return labelled, nil
}

// installedPaths reads back what [newInstallation] wrote into the autoscaler policy.
func (c *Client) installedPaths(ctx context.Context) (map[string]string, error) {
	version, err := c.mutatingVersion(ctx)
	if err != nil {
		return nil, err
	}
	policies := schema.GroupVersionResource{Group: admissionGroup, Version: version, Resource: mutatingPolicies}
	object, err := c.dynamic.Resource(policies).Get(ctx, "truescale-autoscaler-wins", metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	var policy admissionv1beta1.MutatingAdmissionPolicy
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &policy); err != nil {
		return nil, err
	}
	paths := map[string]string{}
	for _, variable := range policy.Spec.Variables {
		if variable.Name == "customPaths" {
			err = json.Unmarshal([]byte(variable.Expression), &paths)
		}
	}
	return paths, err
}
