package hold

import (
	"context"
	_ "embed"
	"encoding/json"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/truescale/truescale/pkg/client/internal/kinds"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// cleanupTimeout limits the deletion of the probes, which is tried also after the caller has given up.
const cleanupTimeout = 10 * time.Second

//go:embed manifests/probes.yaml
var probesYAML []byte

// probes returns a hold and an autoscaler.
func probes() []unstructured.Unstructured { return parse(probesYAML, "") }

// probeTarget is what the probe hold holds. It is only ever created in a dry run.
func probeTarget() *replicaHold {
	deployments := schema.GroupVersionResource{Group: "apps", Resource: "deployments"}
	h := newHold(scaling.Ref{Resource: deployments, Namespace: metav1.NamespaceSystem, Name: "probe"})
	h.Annotations = map[string]string{probeAnnotation: ""}
	return h
}

// checkDiscovery asks for the list of all API groups, as the admission plugins do.
func (c *Client) checkDiscovery(ctx context.Context) error {
	groups, err := kinds.Groups(ctx, c.discovery)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(groups.Groups, func(g metav1.APIGroup) bool { return g.Name == holds.Group && len(g.Versions) > 0 }) {
		return notYet("the server does not list the ReplicaHold resource yet")
	}
	return nil
}

// checkGuard breaks the one rule of the guard that binds an administrator too.
func (c *Client) checkGuard(ctx context.Context) error {
	misnamed := probeTarget()
	misnamed.Name = "misnamed"
	_, err := c.write(ctx, misnamed, scaling.DryRunServer)
	switch {
	case err == nil, apierrors.IsNotFound(err):
		return notYet("the policy truescale-hold-guard is not in force yet; check that the admission plugin ValidatingAdmissionPolicy is on")
	case strings.Contains(err.Error(), "must be named"):
		return nil
	}
	return err
}

// checkPolicies stores the probes, and checks that each policy acts on them.
func (c *Client) checkPolicies(ctx context.Context) error {
	objects := probes()
	if err := c.apply(ctx, objects); err != nil {
		return err
	}
	h, err := decode(c.clientFor(&objects[0]).Get(ctx, objects[0].GetName(), metav1.GetOptions{}))
	if apierrors.IsNotFound(err) {
		return notYet("another installation deleted the probe")
	}
	if err != nil {
		return err
	}

	body, err := json.Marshal(probeTarget())
	if err != nil {
		return err
	}
	create := c.discovery.RESTClient().Post().SetHeader("Content-Type", runtime.ContentTypeJSON)
	seen, err := sight(ctx, create, scaling.Ref{Resource: holds, Namespace: h.Namespace}, body)
	if err != nil {
		return err
	}
	if !seen.shows(h) {
		return notYet("the policies named truescale-hold are not in force yet; check that the admission plugin and the feature gate MutatingAdmissionPolicy are on")
	}

	h.Spec.Replicas++
	changed, err := c.write(ctx, h, scaling.DryRunServer)
	switch {
	case apierrors.IsNotFound(err), apierrors.IsConflict(err):
		return notYet("another installation deleted the probe")
	case err == nil && changed.Spec.Replicas == h.Spec.Replicas:
		return notYet("holds are in force, but the policy truescale-autoscaler-wins does not see new autoscalers; " +
			"if the policy " + autoscalerCache + " was deleted since the API servers started, restart them")
	}
	return err
}
