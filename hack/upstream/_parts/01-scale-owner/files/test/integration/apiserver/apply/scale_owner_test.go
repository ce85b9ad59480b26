package apiserver

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
)

// scaleStep is one write to a workload or to its scale subresource.
type scaleStep struct {
	manager, subresource string
	patchType            types.PatchType
	// spec is the spec of a Scale. For the main resource it is the line of the manifest that holds the count.
	spec     string
	conflict bool
}

// scaleStory is writes to a workload, and the replica count and the owners that they leave.
type scaleStory struct {
	steps    []scaleStep
	replicas int
	owners   []string
}

// deployStep applies the manifest with the given line for its count.
func deployStep(count string) scaleStep {
	return scaleStep{manager: "deployer", patchType: types.ApplyPatchType, spec: count}
}

func scalerStep(patchType types.PatchType, spec string) scaleStep {
	return scaleStep{manager: "scaler", subresource: "scale", patchType: patchType, spec: spec}
}

func TestScaleRecordsTheOwner(t *testing.T) {
	deploy := deployStep(`"replicas": 3,`)
	refusedDeploy := deploy
	refusedDeploy.conflict = true
	playScaleStories(t, map[string]scaleStory{
		"scaling takes a count that nobody owns": {
			[]scaleStep{deployStep(""), scalerStep(types.MergePatchType, `{"replicas": 5}`), refusedDeploy}, 5, []string{"scaler"},
		},
		"scaling to zero owns the count": {
			[]scaleStep{deploy, scalerStep(types.StrategicMergePatchType, `{"replicas": 0}`), refusedDeploy}, 0, []string{"scaler"},
		},
		"applying a count that nobody owns does not conflict": {
			[]scaleStep{deployStep(""), scalerStep(types.ApplyPatchType, `{"replicas": 5}`), refusedDeploy}, 5, []string{"scaler"},
		},
		"applying the same zero shares the count": {
			[]scaleStep{deployStep(`"replicas": 0,`), scalerStep(types.ApplyPatchType, `{"replicas": 0}`)}, 0, []string{"deployer", "scaler"},
		},
	})
}

// playScaleStories plays each story on each built-in kind.
func playScaleStories(t *testing.T, stories map[string]scaleStory) {
	client, closeFn := setup(t)
	defer closeFn()
	for _, kind := range []scaleTest{
		{resource: "deployments", path: "/apis/apps/v1", validObj: validAppsV1("Deployment")},
		{resource: "replicasets", path: "/apis/apps/v1", validObj: validAppsV1("ReplicaSet")},
		{resource: "statefulsets", path: "/apis/apps/v1", validObj: validAppsV1("StatefulSet")},
		{resource: "replicationcontrollers", path: "/api/v1", validObj: validV1ReplicationController()},
	} {
		for name, test := range stories {
			t.Run(kind.resource+"/"+name, func(t *testing.T) {
				object := kind.path + "/namespaces/default/" + kind.resource + "/test"
				defer func() {
					deletion := client.CoreV1().RESTClient().Delete().AbsPath(object).Param("propagationPolicy", "Background")
					require.NoError(t, deletion.Do(t.Context()).Error())
				}()

				for i, step := range test.steps {
					body := strings.Replace(kind.validObj, `"replicas": 1,`, step.spec, 1)
					if step.subresource != "" {
						body = `{"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "test"}, "spec": ` + step.spec + `}`
					}
					err := client.CoreV1().RESTClient().Patch(step.patchType).AbsPath(object, step.subresource).
						Param("fieldManager", step.manager).Body([]byte(body)).Do(t.Context()).Error()
					if step.conflict {
						require.True(t, apierrors.IsConflict(err), "step %d: expected a conflict, got %v", i, err)
					} else {
						require.NoError(t, err, "step %d", i)
					}
				}
				workload := retrieveObject(t, client, kind.path, kind.resource)
				assertReplicasValue(t, workload, test.replicas)
				assertReplicasOwnership(t, workload, test.owners...)
			})
		}
	}
}
