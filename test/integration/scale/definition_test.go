package scale

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/truescale/truescale/internal/conformance/scenario"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

var twoCounts = workload.NewCustom("Moving", "spec.replicas", workload.Properties{"replicas": {Type: "integer"}, "size": {Type: "integer"}})

const (
	capAtFive  = `[{"op":"add","path":"/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/replicas/maximum","value":5}]`
	moveToSize = `[{"op":"replace","path":"/spec/versions/0/subresources/scale/specReplicasPath","value":".spec.size"}]`
	dropScale  = `[{"op":"remove","path":"/spec/versions/0/subresources/scale"}]`
)

func (s *subject) changeDefinition(patch string) {
	_, err := s.crds.Patch(s.Context(), s.target.Kind.Definition().Name, types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(s, err)
}

func TestScaleFollowsItsDefinition(t *testing.T) {
	t.Parallel()
	s := newSite(t, ours).subject(twoCounts)
	s.play(scenario.Accepted(deploy(3)), scenario.Accepted(scale("ops", 4)))

	// From here on the server sees only /scale, until each change has taken effect.
	nine := s.put("ops", "9")
	s.changeDefinition(capAtFive)
	s.caller.Await(s, http.StatusUnprocessableEntity, nine.With("dryRun=All"))

	s.changeDefinition(moveToSize)
	s.caller.Await(s, ok, nine)
	state := s.read()
	assert.Equal(t, workload.Replicas(4), state.Count())
	assert.Equal(t, []string{"ops/scale"}, state.OwnersOf(workload.ParsePath("spec.size")))

	s.changeDefinition(dropScale)
	s.caller.Await(s, http.StatusNotFound, nine)

	definition := s.target.Kind.Definition()
	require.NoError(t, s.crds.Delete(t.Context(), definition.Name, metav1.DeleteOptions{}))
	framework.Eventually(s, func(c *assert.CollectT) {
		_, err := s.crds.Get(t.Context(), definition.Name, metav1.GetOptions{})
		assert.True(c, apierrors.IsNotFound(err), "the definition is still there: %v", err)
	})
	s.expect(http.StatusNotFound, nine)

	_, err := s.crds.Create(t.Context(), definition, metav1.CreateOptions{})
	require.NoError(t, err)
	framework.Eventually(s, func(c *assert.CollectT) {
		reply, err := s.caller.Send(t.Context(), nine)
		require.NoError(c, err)
		assert.Contains(c, reply.Body, `\"web\" not found`, "the resource is served, and the old object is gone")
	})
	s.read()
	s.play(scenario.Accepted(deploy(3)), scenario.Accepted(scale("ops", 9), scenario.Count(9), scenario.Owners("ops/scale")))
}

func TestAWriteOutlivesTheStorageThatItStartedOn(t *testing.T) {
	t.Parallel()
	s := newSite(t, ours).subject(workload.Versioned)
	s.play(scenario.Accepted(deploy(3)))
	arrived, release := s.holdFirstWrite()
	code := s.inBackground(t.Context(), s.put("ops", "4"))
	<-arrived

	// Stock destroys the storages of all versions together, which ends their watches. The held write
	// has leased only that of v2.
	watch, err := s.kube.Discovery().RESTClient().Get().AbsPath("/apis", s.group, "v1", s.target.Kind.Resource).Param("watch", "true").Stream(t.Context())
	require.NoError(t, err)
	defer watch.Close()
	s.changeDefinition(capAtFive)
	_, err = io.Copy(io.Discard, watch)
	require.NoError(t, err)

	release()
	require.Equal(t, ok, <-code)
	assert.Equal(t, []string{"ops/scale"}, s.read().Owners())
}

// TestAskingStockLeavesNoTrace pins the two requests by which the server learns that stock serves a /scale,
// and with which store.
func TestAskingStockLeavesNoTrace(t *testing.T) {
	t.Parallel()
	s := newSite(t, ours).subject(workload.Plain, func(crd *apiextensionsv1.CustomResourceDefinition) { crd.Spec.Versions[0].Deprecated = true })

	// The very first request for the resource: the question itself must make stock build the storage.
	reply := s.expect(http.StatusNotFound, s.put("ops", "1"))
	assert.Contains(t, reply.Body, `\"web\" not found`)
	require.Len(t, reply.Header.Values("Warning"), 1)
	assert.Contains(t, reply.Header.Get("Warning"), "is deprecated")

	assert.Zero(t, s.metric("apiserver_request_total", map[string]string{"group": s.group, "verb": "DELETE"}))
	assert.Equal(t, 1, s.metric("apiserver_request_total", map[string]string{"group": s.group, "subresource": "scale"}))
	assert.Equal(t, 1, s.metric("apiserver_request_total", map[string]string{"group": s.group, "subresource": "scale", "verb": "PUT", "code": "404"}))
	s.expect(http.StatusMethodNotAllowed, framework.Call{Method: http.MethodPost, Path: s.target.ScalePath(), ContentType: framework.JSON, Body: "{}"})
}

func TestADryRunPrunesAndDefaults(t *testing.T) {
	t.Parallel()
	s := newSite(t, ours)
	s.subject(workload.Pruned).play(
		scenario.Accepted(deployWithoutCount()),
		scenario.Accepted(scale("ops", 5).Dry(), scenario.Replies(0), scenario.Unchanged),
	)
	newSite(t, guarded).subject(workload.Defaulted).play(
		scenario.Accepted(deployWithoutCount()),
		scenario.Accepted(scale("ops", 5).Via(workload.Apply)),
		scenario.Accepted(workload.Scale("ops", workload.Unset).Via(workload.Apply).Dry(), scenario.Replies(1), scenario.Unchanged),
	)
}

func TestAPolicyOnOneVersionsScaleJudgesTheOthers(t *testing.T) {
	t.Parallel()
	s := newSite(t, ours).subject(workload.Renamed)
	s.play(scenario.Accepted(deploy(3)))
	s.enforce(s.updatesOf("v1", "/scale"), "object.spec.replicas <= 5")

	require.Equal(t, "v2", s.target.Kind.Versions[0].Name)
	s.caller.Await(s, http.StatusUnprocessableEntity, s.put("ops", "9").With("dryRun=All"))
	s.expect(ok, s.put("ops", "5"))
}

func TestScaleWorksWhileItsDefinitionIsBeingDeleted(t *testing.T) {
	t.Parallel()
	s := newSite(t, ours).subject(workload.Plain)
	s.play(scenario.Accepted(deploy(3).With("metadata.finalizers", `["example.com/hold"]`)))
	require.NoError(t, s.crds.Delete(t.Context(), s.target.Kind.Definition().Name, metav1.DeleteOptions{}))
	framework.Await(t, "the deletion to reach the object", func() bool { return s.read().Object().GetDeletionTimestamp() != nil })

	s.play(scenario.Accepted(scale("ops", 0), scenario.Count(0), scenario.Owners("ops/scale")))
}
