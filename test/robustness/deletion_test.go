package robustness

import (
	"net/http"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

const (
	refusingPolicy = `
metadata: {name: not-nine}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments/scale], resourceNames: [half-deleted]}
  validations: [{expression: object.spec.replicas != 9}]`
	refusingBinding = `
metadata: {name: not-nine}
spec: {policyName: not-nine, validationActions: [Deny]}`
)

// An object that is marked for deletion and has no finalizer is removed by its next update. That
// update stores nothing, and must be admitted all the same.
func TestAWriteThatEndsADeletionIsAdmitted(t *testing.T) {
	ours := sharedServer(t)
	target := framework.Target{Kind: workload.Deployment, Namespace: namespace, Name: "half-deleted"}
	refused, allowed := target.Scale("ops", framework.JSON, "9"), target.Scale("ops", framework.JSON, "4")

	ours.must(t, target.Apply(deployer, image, new(int32(3))))
	for resource, body := range map[string]string{"validatingadmissionpolicies": refusingPolicy, "validatingadmissionpolicybindings": refusingBinding} {
		ours.must(t, framework.Call{Method: http.MethodPost, Path: "/apis/admissionregistration.k8s.io/v1/" + resource, ContentType: framework.YAML, Body: body})
	}
	ours.await(t, refused.With("dryRun=All"), http.StatusUnprocessableEntity)
	markForDeletion(t, ours, target)

	ours.expect(t, refused, http.StatusUnprocessableEntity)
	assert.Contains(t, ours.must(t, framework.Get(target.Path())), "deletionTimestamp")

	ours.must(t, allowed)
	ours.expect(t, framework.Get(target.Path()), http.StatusNotFound)
}

// markForDeletion writes to etcd, since no request that runs to its end leaves a Deployment like this.
func markForDeletion(t *testing.T, s server, target framework.Target) {
	deployment, err := kubernetes.NewForConfigOrDie(s.Config).AppsV1().Deployments(target.Namespace).Get(t.Context(), target.Name, metav1.GetOptions{})
	require.NoError(t, err)
	deployment.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	deployment.ResourceVersion, deployment.DeletionTimestamp = "", new(metav1.Now())

	credentials, err := rest.TLSConfigFor(shared.EtcdConfig)
	require.NoError(t, err)
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{shared.EtcdConfig.Host}, TLS: credentials})
	require.NoError(t, err)
	defer etcd.Close()
	_, err = etcd.Put(t.Context(), path.Join("/registry/deployments", target.Namespace, target.Name), framework.Encode(framework.Protobuf, deployment))
	require.NoError(t, err)
}
