package main

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/truescale/truescale/pkg/client/apply"
	"github.com/truescale/truescale/pkg/testenv"
)

func TestOperator(t *testing.T) {
	ctrl.SetLogger(klog.Background())
	auditPolicy, err := filepath.Abs("testdata/audit-policy.yaml")
	require.NoError(t, err)
	auditLog := filepath.Join(t.TempDir(), "audit.log")
	env := testenv.Start(t, testenv.Options{
		CRDPaths:    []string{"config/crd"},
		Controllers: true,
		Nodes:       1,
		Flags:       []string{"--audit-policy-file=" + auditPolicy, "--audit-log-path=" + auditLog},
	})
	for _, args := range [][]string{
		{"create", "--validate=false", "-f", "config/rbac"},
		{"create", "clusterrolebinding", "operators", "--clusterrole=webapp-operator", "--group=operators"},
	} {
		output, err := env.Kubectl(t.Context(), args...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	for _, mode := range []apply.Mode{apply.ModeUpdate, apply.ModeApply} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			testWebApp(t, start(t, env, mode, auditLog))
		})
	}
}

func testWebApp(t *testing.T, o *operator) {
	ctx, named := t.Context(), metav1.ObjectMeta{Namespace: o.key.Namespace, Name: o.key.Name}
	app, deployment := &WebApp{ObjectMeta: named, Spec: WebAppSpec{Image: "shop:1", Replicas: 2}}, &appsv1.Deployment{ObjectMeta: named}

	t.Log("A WebApp gets a Deployment and a Service")
	require.NoError(t, o.admin.Create(ctx, app))
	o.awaitReady(t, 2)
	require.NoError(t, o.admin.Get(ctx, o.key, &corev1.Service{}))
	o.requireIdle(t)

	t.Log("Its scale subresource scales the Deployment")
	o.scale(t, app, "3")
	o.awaitReady(t, 3)

	t.Log("A scale of the Deployment by hand is undone")
	o.scale(t, deployment, "1")
	o.awaitReady(t, 3)

	t.Log("An autoscaler of the Deployment keeps its count through a rollout")
	// The real controller raises the count to minReplicas. That needs no metrics.
	hpa := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: named, Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
		ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: o.key.Name},
		MinReplicas:    new(int32(4)),
		MaxReplicas:    8,
	}}
	require.NoError(t, o.admin.Create(ctx, hpa))
	o.awaitReady(t, 4)
	require.NoError(t, o.admin.Get(ctx, o.key, deployment))
	generation := deployment.Generation
	require.NoError(t, o.admin.Patch(ctx, app, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"image": "shop:2"}}`))))
	o.awaitReady(t, 4)
	require.NoError(t, o.admin.Get(ctx, o.key, deployment))
	assert.Equal(t, generation+1, deployment.Generation, "only the image has changed")
	o.requireIdle(t)

	t.Log("Without the autoscaler the WebApp's count applies again")
	require.NoError(t, o.admin.Delete(ctx, hpa))
	o.awaitReady(t, 3)
}

// An operator runs in a namespace of its own, as a user of the same name with the rights of config/rbac.
type operator struct {
	*reconciler
	key      types.NamespacedName
	admin    client.Client
	auditLog string
}

func start(t *testing.T, env *testenv.Environment, mode apply.Mode, auditLog string) *operator {
	o := &operator{key: types.NamespacedName{Namespace: string(mode), Name: "shop"}, auditLog: auditLog}
	scheme, err := newScheme()
	require.NoError(t, err)
	o.admin, err = client.New(env.Config, client.Options{Scheme: scheme})
	require.NoError(t, err)
	require.NoError(t, o.admin.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: o.key.Namespace}}))

	user, err := env.User(o.key.Namespace, "operators")
	require.NoError(t, err)
	manager, err := ctrl.NewManager(user, ctrl.Options{
		Scheme:     scheme,
		Cache:      cache.Options{DefaultNamespaces: map[string]cache.Config{o.key.Namespace: {}}},
		Metrics:    server.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
	require.NoError(t, err)
	o.reconciler, err = addReconciler(manager, mode)
	require.NoError(t, err)

	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error, 1)
	go func() { stopped <- manager.Start(ctx) }()
	t.Cleanup(func() {
		stop()
		require.NoError(t, <-stopped)
	})
	return o
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, 3*time.Minute, 100*time.Millisecond)
}

func (o *operator) scale(t *testing.T, object client.Object, replicas string) {
	patch := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"replicas": `+replicas+`}}`))
	require.NoError(t, o.admin.SubResource("scale").Patch(t.Context(), object, patch, client.FieldOwner("kubectl"), client.WithSubResourceBody(&autoscalingv1.Scale{})))
}

func (o *operator) awaitReady(t *testing.T, replicas int32) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		app, deployment := &WebApp{}, &appsv1.Deployment{}
		require.NoError(c, o.admin.Get(t.Context(), o.key, deployment))
		require.NoError(c, o.admin.Get(t.Context(), o.key, app))
		ready := meta.FindStatusCondition(app.Status.Conditions, "Ready")
		require.NotNil(c, ready)
		assert.Equal(c, metav1.ConditionTrue, ready.Status)
		assert.Equal(c, app.Generation, ready.ObservedGeneration)
		assert.Equal(c, replicas, app.Status.ReadyReplicas)
		assert.Equal(c, replicas, *deployment.Spec.Replicas)
		assert.Equal(c, replicas, deployment.Status.ReadyReplicas)
		assert.Equal(c, deployment.Generation, deployment.Status.ObservedGeneration)
	})
}

// requireIdle checks that the server gets no request from a reconcile, once the cache has caught up.
func (o *operator) requireIdle(t *testing.T) {
	t.Helper()
	require.Contains(t, o.requests(t), "create /apis/apps/v1/namespaces/"+o.key.Namespace+"/deployments?fieldManager=webapp-operator")
	eventually(t, func(c *assert.CollectT) {
		before := len(o.requests(c))
		for range 10 {
			_, err := o.Reconcile(t.Context(), ctrl.Request{NamespacedName: o.key})
			require.NoError(c, err)
		}
		assert.Empty(c, o.requests(c)[before:])
	})
}

// requests returns the operator's requests, apart from its watches, as the server's audit log shows them.
func (o *operator) requests(t require.TestingT) (requests []string) {
	log, err := os.ReadFile(o.auditLog)
	require.NoError(t, err)
	// The last line may be incomplete.
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var event struct {
			Verb, RequestURI string
			User             struct{ Username string }
		}
		require.NoError(t, json.Unmarshal(line, &event))
		if event.User.Username == o.key.Namespace && event.Verb != "watch" {
			requests = append(requests, event.Verb+" "+event.RequestURI)
		}
	}
	return requests
}
