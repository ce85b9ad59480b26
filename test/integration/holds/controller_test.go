package holds

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

const controllerAccount = "system:serviceaccount:truescale-system:truescale-holds"

// managed is a stock cluster in which the plugin runs as the controller, with the permissions that install gives it.
var managed = newCluster(testenv.Options{Stock: true, Flags: stockFlags()})

var managedController struct {
	sync.Once
	// address serves its metrics. It is empty if the controller did not start.
	address string
}

// managedScene is a scene on that cluster.
func managedScene(t *testing.T) *scene {
	s := managed.scene(t)
	s.IsStock = true
	managedController.Do(func() {
		require.Zero(t, s.replicas("install --image registry.example/kubectl-replicas:1").Code)
		args, _, _ := unstructured.NestedSlice(s.controllerDeployment().Object, "spec", "template", "spec", "containers")
		require.Equal(t, []any{"kubectl-replicas", "controller", "--listen=:8080"}, args[0].(map[string]any)["command"])

		cmd := exec.Command(framework.Program(t, build.Plugin), "controller", "--listen=127.0.0.1:0", "-n", "truescale-system", "--as", controllerAccount)
		cmd.Env, cmd.Stderr = []string{"KUBECONFIG=" + s.Env.Kubeconfig}, os.Stderr
		stdout, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		framework.AtExit(func() error {
			_ = cmd.Process.Signal(syscall.SIGTERM)
			return cmd.Wait()
		})
		line, err := bufio.NewReader(stdout).ReadString('\n')
		require.NoError(t, err)
		s.awaitManifestsAccepted(true)
		managedController.address = strings.TrimSpace(line[strings.LastIndex(line, " "):])
	})
	require.NotEmpty(t, managedController.address, "the controller did not start")
	return s
}

func (s *scene) controllerDeployment() *unstructured.Unstructured {
	object, err := dynamic.NewForConfigOrDie(s.Env.Config).Resource(deployment.Resource()).Namespace("truescale-system").Get(s.Ctx, "truescale-holds", metav1.GetOptions{})
	require.NoError(s.T, err)
	return object
}

func (s *scene) awaitManifestsAccepted(want bool) {
	s.Await("the policy to follow the controller", func() bool {
		_, err := s.force(holdManifest(7), metav1.DryRunAll)
		return want == (err == nil)
	})
}

// withController returns a scene on a cluster whose controller acts on any ReplicaHold.
func withController(t *testing.T) *scene {
	if framework.OtherRelease() {
		return managedScene(t)
	}
	return ours.scene(t)
}

// withEachController runs a test with the plugin as the controller, and with the one in truescale's server.
func withEachController(t *testing.T, test func(*testing.T, *scene)) {
	t.Parallel()
	t.Run("stock", func(t *testing.T) { test(t, managedScene(t)) })
	if !framework.OtherRelease() {
		t.Run("ours", func(t *testing.T) { test(t, ours.scene(t)) })
	}
}

func holdOn(k fixture.Kind, name string, replicas int) fixture.Object {
	resource := k.Resource()
	return replicaHold.Empty(name).With(int64(replicas), "spec", "replicas").
		With(map[string]any{"group": resource.Group, "resource": resource.Resource, "name": "web"}, "spec", "workload")
}

func (s *scene) tenant() *rest.Config {
	return s.User("tenant", fixture.Right{Verbs: "get,list,create,update,patch,delete", Resource: "replicaholds"},
		fixture.Right{Verbs: "get,patch", Resource: "deployments"}, fixture.Right{Verbs: "patch", Resource: "deployments/scale"})
}

func TestAManifestActsAtOnceAndItsDeletionRestores(t *testing.T) {
	withEachController(t, func(t *testing.T, s *scene) {
		// A Widget keeps its count in .spec.size, and has a field shards too.
		s.Apply(manifest(fixture.Widget, "web", 3).With(int64(5), "spec", "shards"))
		s.Apply(holdOn(fixture.Widget, "stop", 0).With("somebody else", "spec", "heldBy"))
		framework.Succeed(t, s.Env.Kubectl(s.Ctx, "wait", "--for=condition=Ready", "--timeout=2m", "replicahold/stop", "-n", s.Namespace))
		assert.Equal(t, 0, s.count(fixture.Widget, "web"))
		assert.Equal(t, "admin", s.list()[0].HeldBy)

		editor := dynamic.NewForConfigOrDie(s.User("editor", fixture.Right{Verbs: "*", Resource: "*"})).Resource(replicaHold.Resource()).Namespace(s.Namespace)
		_, err := editor.Update(s.Ctx, s.Get(replicaHold, "stop").With(".spec.shards", "spec", "replicasPath").Unstructured, metav1.UpdateOptions{})
		require.NoError(t, err)
		assert.Contains(t, s.awaitReady("stop", "True", "Held"), "spec.replicasPath is ignored, and the count is .spec.size")
		assert.Equal(t, "editor", s.list()[0].HeldBy)
		s.Apply(manifest(fixture.Widget, "web", 3).With(int64(6), "spec", "shards"))
		web := s.Get(fixture.Widget, "web")
		assert.Equal(t, [2]int{0, 6}, [2]int{web.Count(), web.Int("spec", "shards")})

		require.NoError(t, editor.Delete(s.Ctx, "stop", metav1.DeleteOptions{}))
		s.awaitCount(fixture.Widget, "web", 3)
		s.requireNoTrace(fixture.Widget, "web")
		// Only the API server knows who deletes an object.
		who := map[bool]string{true: "somebody", false: "editor"}[s.IsStock]
		s.Await("the Event", func() bool { return len(s.liftings()) > 0 })
		assert.Equal(t, []string{who + " lifted the hold on widgets.example.com/web: stop at 0 by editor"}, s.liftings())
	})
}

func TestAHoldThatCannotActSaysSo(t *testing.T) {
	withEachController(t, func(t *testing.T, s *scene) {
		s.Apply(manifest(deployment, "web", 3))
		s.Apply(manifest(pool, "web", 3))
		s.Apply(manifest(fixture.StatefulSet, "web", 1).With("Delete", "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled"))
		for reason, h := range map[string]fixture.Object{
			"NotScalable":             holdOn(deployment, "singular", 0).With("deployment", "spec", "workload", "resource"),
			"CountRefused":            holdOn(pool, "too-many", 21),
			"WouldDeleteVolumeClaims": holdOn(fixture.StatefulSet, "volumes", 0),
		} {
			s.Apply(h)
			assert.NotEmpty(t, s.awaitReady(h.GetName(), "False", reason))
		}
		assert.Equal(t, [3]int{3, 3, 1}, [3]int{s.count(deployment, "web"), s.count(pool, "web"), s.count(fixture.StatefulSet, "web")})
		s.deploy(pool, 4)
		assert.Equal(t, 4, s.count(pool, "web"))

		exit := s.replicas("holds")
		assert.Equal(t, 1, exit.Code)
		assert.Equal(t, 3, strings.Count(exit.Stdout, " notInForce "), exit.Stdout)
		assert.Contains(t, exit.Stderr, `the hold singular is not in force: "deployment.apps" is neither`)
		exit = s.replicas("resume --all")
		assert.Zero(t, exit.Code, exit.Stderr)
		assert.Empty(t, s.list())

		s.Apply(holdManifest(1))
		_, err := s.force(holdManifest(1).With("db", "spec", "workload", "name"))
		require.ErrorContains(t, err, "the workload of a hold cannot be changed")
		_, err = s.force(holdManifest(1).With("a\x1b[2Jb", "spec", "reason"))
		assert.ErrorContains(t, err, "spec.reason")
	})
}

func TestAHoldComesBeforeItsWorkload(t *testing.T) {
	withEachController(t, func(t *testing.T, s *scene) {
		s.Apply(holdManifest(0))
		s.awaitReady("web.deployments.apps", "True", "WorkloadMissing")
		s.awaitForced(manifest(deployment, "web", 3), 0)
		assert.Contains(t, serverSide.deploy(s, true, manifest(deployment, "web", 3)).Stderr, "the replica count is held")
		assert.Equal(t, 0, s.count(deployment, "web"))
		s.Delete(replicaHold, "web.deployments.apps")
		s.awaitCount(deployment, "web", 3)
	})
}

func TestATenantHoldsThroughTheController(t *testing.T) {
	withEachController(t, func(t *testing.T, s *scene) {
		s.Apply(manifest(deployment, "web", 3))
		tenant := s.as(s.tenant())
		tenant.hold(deployment, "web", 0)
		assert.Equal(t, 0, s.count(deployment, "web"))
		require.Error(t, s.scale(deployment, "web", 2))

		_, err := tenant.holds.Resume(s.Ctx, tenant.find(deployment, "web"), hold.ResumeOptions{Replicas: new(int32(5))})
		require.NoError(t, err)
		assert.Equal(t, 5, s.count(deployment, "web"))
		s.requireNoTrace(deployment, "web")
	})
}

func TestWithoutTheControllerTenantsAndManifestsAreRefused(t *testing.T) {
	s := stock.scene(t)
	s.Apply(manifest(deployment, "web", 3))
	const refusal = `this cluster runs no controller for holds; an administrator can add it with "kubectl replicas install --image IMAGE"`
	tenant := s.as(s.tenant())
	_, err := tenant.holds.Hold(s.Ctx, tenant.find(deployment, "web"), hold.Options{})
	require.ErrorContains(t, err, refusal)
	_, err = s.force(holdManifest(0))
	require.ErrorContains(t, err, refusal)

	s.hold(deployment, "web", 0)
	require.ErrorContains(t, s.Client(replicaHold).Delete(s.Ctx, "web.deployments.apps", metav1.DeleteOptions{}), refusal)
	_, err = tenant.holds.Resume(s.Ctx, tenant.find(deployment, "web"), hold.ResumeOptions{Reason: "database restore"})
	require.ErrorContains(t, err, refusal)
}

func TestTheControllerFollowsNewKinds(t *testing.T) {
	s := managedScene(t)
	require.NoError(t, s.Env.InstallCRDs(s.Ctx, workload.Plain.Definition()))
	api, err := framework.NewCaller(s.Env.Config)
	require.NoError(t, err)
	target := framework.Target{Kind: workload.Plain, Namespace: s.Namespace, Name: "web"}
	s.label("true")
	api.Await(t, http.StatusCreated, target.Apply("gitops", "app:1", new(int32(3))))
	api.Must(t, target.Scale("keda", framework.MergePatch, "5"))
	s.Await("the label to cover the kind", func() bool {
		return strings.Contains(api.Reply(t, target.Apply("gitops", "app:1", new(int32(3))).With("force=true").With("dryRun=All")).Body, `"replicas":5`)
	})

	s.Apply(holdManifest(2).With(workload.Plain.Group, "spec", "workload", "group").With(workload.Plain.Resource, "spec", "workload", "resource"))
	s.awaitReady("web.deployments.apps", "True", "Held")
	assert.Contains(t, api.Must(t, framework.Get(target.Path())), `"replicas":2`)

	secrets := framework.Run(t, s.Env.Kubectl(s.Ctx, "auth", "can-i", "get", "secrets", "--as", controllerAccount))
	assert.Equal(t, "no\n", secrets.Stdout)
	for path, want := range map[string]string{"/healthz": "ok", "/readyz": "ok", "/metrics": `truescale_hold_reconciles_total{result="done"}`} {
		response, err := http.Get("http://" + managedController.address + path)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Contains(t, string(body), want)
	}
}

// runController runs a controller in this process. It dies after it has stored a number of writes to a namespace, and
// then sends no request but those that give its Lease up, so that the next need not wait for that to expire.
func runController(t *testing.T, config *rest.Config, namespace string, writes int64) (dead func() bool, stop func()) {
	var stored atomic.Int64
	dead = func() bool { return stored.Load() >= writes }
	client, err := hold.NewForConfig(framework.Intercept(config, func(request *http.Request, server http.RoundTripper) (*http.Response, error) {
		if dead() && !strings.Contains(request.URL.Path, "/leases") {
			return nil, apierrors.NewServiceUnavailable(errKilled.Error())
		}
		response, err := server.RoundTrip(request)
		if err == nil && stores(request) && strings.Contains(request.URL.Path, "/namespaces/"+namespace) && response.StatusCode < http.StatusMultipleChoices {
			stored.Add(1)
		}
		return response, err
	}))
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		assert.NoError(t, client.NewController(hold.ControllerOptions{LeaseNamespace: metav1.NamespacePublic}).Run(ctx))
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return dead, stop
}

func TestSlowTheControllerCanBeKilledAtAnyPoint(t *testing.T) {
	framework.SlowOnly(t)
	s := newCluster(testenv.Options{Stock: true, Flags: stockFlags()}).scene(t)
	const never = 1 << 30
	neverSignsOff := framework.Intercept(s.Env.Config, keepAnnouncement)
	// survive has one controller die after some writes, and another finish its work.
	survive := func(writes int64, done func() bool) (died bool) {
		dead, stop := runController(t, neverSignsOff, s.Namespace, writes)
		s.Await("the controller to die or to finish", func() bool { return dead() || done() })
		died = dead()
		stop()
		_, stop = runController(t, neverSignsOff, s.Namespace, never)
		s.Await("the next controller to finish", done)
		s.awaitManifestsAccepted(true)
		stop()
		return died
	}
	survive(never, func() bool { return true })

	for writes, died := int64(1), true; died; writes++ {
		name := fmt.Sprint("web-", writes)
		s.Apply(manifest(deployment, name, 2))
		s.ScaleAs(deployment, name, "ops", 3)
		s.Apply(holdOn(deployment, name, 0).With(name, "spec", "workload", "name"))
		died = survive(writes, func() bool {
			return strings.Contains(framework.ToJSON(s.Get(replicaHold, name).Object), `"reason":"Held"`)
		})

		// No controller runs now.
		s.Apply(manifest(deployment, name, 2))
		require.Error(t, s.scale(deployment, name, 1))
		assert.Equal(t, 0, s.count(deployment, name))

		s.Delete(replicaHold, name)
		assert.Contains(t, s.replicas("holds").Stdout, " lifted ")
		died = survive(writes, func() bool { return s.replicas("holds").Stdout == "" }) || died
		assert.Equal(t, 3, s.count(deployment, name))
		assert.Equal(t, []string{"ops/scale"}, s.owners(deployment, name))
		s.requireNoTrace(deployment, name)
		assert.True(t, died || writes > 3, "the controller stores more writes than that")
	}

	_, stop := runController(t, s.Env.Config, s.Namespace, never)
	s.Apply(holdManifest(0))
	s.awaitReady("web.deployments.apps", "True", "WorkloadMissing")
	stop()
	s.awaitManifestsAccepted(false)
}

// keepAnnouncement drops the request in which a controller says that it has stopped.
func keepAnnouncement(request *http.Request, server http.RoundTripper) (*http.Response, error) {
	if filepath.Base(request.URL.Path) == "truescale-hold-needs-controller" && request.ContentLength < 40 {
		return nil, errKilled
	}
	return server.RoundTrip(request)
}
