package scale

import (
	"encoding/json"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/truescale/truescale/internal/conformance/scenario"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

// converter moves the count between .spec.replicas of v1 and .spec.size of v2, the stored version.
type converter struct {
	down atomic.Bool
}

func (c *converter) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	var review apiextensionsv1.ConversionReview
	if err := json.NewDecoder(req.Body).Decode(&review); err != nil || c.down.Load() {
		http.Error(w, "the converter is down", http.StatusInternalServerError)
		return
	}
	from, to := "replicas", "size"
	if schema.FromAPIVersionAndKind(review.Request.DesiredAPIVersion, "").Version == "v1" {
		from, to = to, from
	}

	review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, raw := range review.Request.Objects {
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(raw.Raw); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		object.SetAPIVersion(review.Request.DesiredAPIVersion)
		if spec, _ := object.Object["spec"].(map[string]any); spec[from] != nil {
			spec[to] = spec[from]
			delete(spec, from)
		}
		review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Object: object})
	}
	w.Header().Set("Content-Type", framework.JSON)
	_ = json.NewEncoder(w).Encode(review)
}

func (s *site) converted() (*subject, *converter) {
	c := &converter{}
	url, authority := framework.Webhook(s, c)
	return s.subject(workload.Renamed, func(crd *apiextensionsv1.CustomResourceDefinition) {
		crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
			Strategy: apiextensionsv1.WebhookConverter,
			Webhook: &apiextensionsv1.WebhookConversion{
				ClientConfig:             &apiextensionsv1.WebhookClientConfig{URL: &url, CABundle: authority},
				ConversionReviewVersions: []string{"v1"},
			},
		}
	}), c
}

func TestOwnershipCrossesAConversionWebhook(t *testing.T) {
	t.Parallel()
	s, _ := newSite(t, ours).converted()
	s.play(
		scenario.Accepted(deploy(3).Through("v1"), scenario.Count(3), scenario.OwnersOf("spec.replicas", "gitops")),
		scenario.Refused(scale("ops", 5).Via(workload.Apply), scenario.Conflict("gitops")),
		scenario.Accepted(scale("ops", 0), scenario.Count(0), scenario.Owners("ops/scale"),
			scenario.OwnersOf("spec.replicas"), scenario.OwnersOf("spec.image", "gitops")),
		scenario.Refused(deploy(3).Through("v1"), scenario.Conflict("ops/scale")),

		// And the other way: through the version that is not stored.
		scenario.Accepted(scale("hpa", 2).Through("v1"), scenario.Count(2), scenario.Owners(), scenario.OwnersOf("spec.replicas", "hpa/scale")),
		scenario.Refused(workload.Manifest("helm", workload.Replicas(3)), scenario.Conflict("hpa/scale")),
	)
}

func TestTheCountIsStoredWhileConversionIsDown(t *testing.T) {
	t.Parallel()
	s, webhook := newSite(t, ours).converted()
	s.play(scenario.Accepted(deploy(3).Through("v1")))

	webhook.down.Store(true)
	s.play(
		scenario.Accepted(scale("ops", 5), scenario.Count(5), entriesStay),
		scenario.Accepted(scale("ops", 6).Via(workload.MergePatch), scenario.Count(6), entriesStay),
	)
	assert.Equal(t, 2, s.metric("apiserver_scale_tracking_failures_total", map[string]string{"group": s.group, "cause": "error"}))

	// An apply cannot do without its conflicts, and fails as on the main resource.
	onMain := s.expect(http.StatusInternalServerError, s.target.Apply("other", "image", nil))
	onScale := s.expect(http.StatusInternalServerError, s.target.Scale("other", framework.ApplyYAML, "7"))
	require.Contains(t, onMain.Body, "conversion webhook")
	require.Contains(t, onScale.Body, "conversion webhook")

	webhook.down.Store(false)
	s.play(scenario.Accepted(scale("ops", 7), scenario.Count(7), scenario.Owners("ops/scale"), scenario.OwnersOf("spec.replicas")))
}
