// Package operator is an ordinary operator with an ordinary envtest suite. It knows nothing of
// truescale, and passes on the stock server too.
package operator

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

func newPool() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Pool"}}
}

// reconciler keeps a Deployment at the size of each Pool.
type reconciler struct{ client.Client }

func (r reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	pool := newPool()
	if err := r.Get(ctx, req.NamespacedName, pool); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	size, _, err := unstructured.NestedInt64(pool.Object, "spec", "size")
	if err != nil {
		return ctrl.Result{}, err
	}
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: req.Namespace, Name: req.Name}}
	_, err = ctrl.CreateOrUpdate(ctx, r.Client, deployment, func() error {
		labels := map[string]string{"pool": req.Name}
		deployment.Spec.Replicas = new(int32(size))
		if deployment.CreationTimestamp.IsZero() {
			deployment.Spec.Selector = &metav1.LabelSelector{MatchLabels: labels}
			deployment.Spec.Template.Labels = labels
			deployment.Spec.Template.Spec.Containers = []corev1.Container{{Name: "main", Image: "image.invalid/none"}}
		}
		return ctrl.SetControllerReference(pool, deployment, r.Scheme())
	})
	return ctrl.Result{}, err
}

func startOperator(t *testing.T) client.Client {
	ctrl.SetLogger(klog.Background())
	env := &envtest.Environment{CRDDirectoryPaths: []string{"pools.yaml"}, ErrorIfCRDPathMissing: true, ControlPlaneStartTimeout: 3 * time.Minute}
	config, err := env.Start()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, env.Stop()) })
	version, err := discovery.NewDiscoveryClientForConfigOrDie(config).ServerVersion()
	require.NoError(t, err)
	t.Log("server", version)

	manager, err := ctrl.NewManager(config, ctrl.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	require.NoError(t, err)
	require.NoError(t, ctrl.NewControllerManagedBy(manager).For(newPool()).Owns(&appsv1.Deployment{}).Complete(reconciler{manager.GetClient()}))
	stopped := make(chan error, 1)
	go func() { stopped <- manager.Start(t.Context()) }()
	t.Cleanup(func() { assert.NoError(t, <-stopped) })

	direct, err := client.New(config, client.Options{})
	require.NoError(t, err)
	return direct
}

func TestDeploymentFollowsPool(t *testing.T) {
	c, ctx := startOperator(t), t.Context()
	pool, deployment := newPool(), &appsv1.Deployment{}
	pool.SetNamespace("default")
	pool.SetName("web")
	pool.Object["spec"] = map[string]any{"size": int64(2)}
	settlesAt := func(replicas int32) {
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			require.NoError(t, c.Get(ctx, client.ObjectKeyFromObject(pool), deployment))
			assert.Equal(t, replicas, *deployment.Spec.Replicas)
		}, time.Minute, 50*time.Millisecond)
	}

	require.NoError(t, c.Create(ctx, pool))
	settlesAt(2)

	require.NoError(t, c.SubResource("scale").Patch(ctx, pool.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":5}}`))))
	settlesAt(5)

	// The operator undoes what someone else does to its Deployment.
	scale := &autoscalingv1.Scale{Spec: autoscalingv1.ScaleSpec{Replicas: 9}}
	require.NoError(t, c.SubResource("scale").Update(ctx, deployment, client.WithSubResourceBody(scale)))
	assert.EqualValues(t, 9, scale.Spec.Replicas)
	settlesAt(5)
}
