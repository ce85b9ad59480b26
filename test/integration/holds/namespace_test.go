package holds

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// quorum has a minimum of 1.
var quorum = fixture.Kind{APIVersion: "holds.example.com/v1", Name: "Quorum", CountPath: []string{"spec", "members"}}

func TestAHoldOnANamespace(t *testing.T) {
	onBoth(t, func(t *testing.T, s *scene) {
		s.Start(deployment.Manifest("web", 1))
		s.Apply(manifest(deployment, "db", 2))
		s.Apply(manifest(deployment, "proxy", 2))
		s.Apply(manifest(quorum, "etcd", 3))
		s.Apply(manifest(pool, "machines", 3))
		s.Apply(cronJob("report", false))
		s.Apply(cronJob("retired", true))

		assert.Equal(t, fails(1, "--except deployments.apps/prxy: no such workload was found, so nothing was held"), s.replicas("hold --all --replicas 0 --except deploy/prxy"))
		assert.Empty(t, s.list())

		said := s.succeed("hold --all --replicas 0 --except pools,deploy/proxy --wait")
		assert.Contains(t, said, "namespace/shop: holding cronjobs.batch (2), deployments.apps (2), quorums.holds.example.com (1); --except leaves some out\n")
		assert.Contains(t, said, "quorums.holds.example.com are not held: their minimum is 1\n")
		assert.Contains(t, said, "deployment/web is held at 0 (it was 1)\n")
		assert.Contains(t, said, "namespace/shop: everything has stopped\n")
		assert.Len(t, s.list(), 1)
		assert.Contains(t, framework.Succeed(t, s.Env.Kubectl(s.Ctx, "describe", "deploy/db", "-n", s.Namespace)), "the replica count is held at 0 by admin")

		s.Apply(manifest(fixture.Widget, "new", 4))
		s.Apply(manifest(quorum, "new", 3))
		s.Apply(cronJob("new", false))
		s.Apply(cronJob("report", false))
		require.NoError(t, s.scale(deployment, "proxy", 3))
		require.NoError(t, s.scale(pool, "machines", 4))
		require.Error(t, s.scale(deployment, "db", 1))
		assert.Equal(t, 0, s.count(fixture.Widget, "new"))
		assert.True(t, s.suspended("new") && s.suspended("report"))
		assert.Regexp(t, `<all>,!pools.holds.example.com,!deployments.apps/proxy +0 +\S*cronjobs.batch/retired=suspended,deployments.apps/db=2,\S*widgets.example.com/new=4 +held `,
			s.succeed("holds -o wide"))

		assert.Equal(t, says("deployment/db is left out of the hold all on its namespace", "deployment/db resumed at 2 (it was 0)"), s.replicas("resume deploy/db"))
		require.NoError(t, s.scale(deployment, "db", 1))
		require.Error(t, s.scale(deployment, "web", 1))

		assert.Contains(t, s.succeed("resume --all --dry-run=server"), "widget.example.com/new resumed at 4 (it was 0) (server dry run)\n")
		assert.Contains(t, s.succeed("resume --all"), "widget.example.com/new resumed at 4 (it was 0)\n")
		s.AwaitStatus(deployment, "web", "availableReplicas", 1)
		assert.Equal(t, [3]bool{false, false, true}, [3]bool{s.suspended("new"), s.suspended("report"), s.suspended("retired")})
		assert.Equal(t, 1, s.count(deployment, "db"))
		s.requireNoTrace(fixture.Widget, "new")
		s.requireNoTrace(cronJobKind, "report")
	})
}

func TestAHoldOnANamespaceReachesOnlyWhatItsAuthorMay(t *testing.T) {
	withEachController(t, func(t *testing.T, s *scene) {
		s.Apply(manifest(deployment, "web", 3))
		s.Apply(manifest(pool, "machines", 3))
		s.Apply(manifest(fixture.StatefulSet, "db", 1).With("Delete", "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled"))
		s.Grant("tenant", fixture.Right{Verbs: "patch", Resource: "statefulsets"}, fixture.Right{Verbs: "patch", Resource: "statefulsets/scale"})
		tenant := s.as(s.tenant())

		result, err := tenant.holds.HoldRef(s.Ctx, hold.Namespace(s.Namespace), hold.Options{Replicas: new(int32(0))})
		require.NoError(t, err)
		assert.Equal(t, []string{"deployments.apps", "statefulsets.apps"}, result.Hold.Resources)
		require.Len(t, result.Hold.NotHeld, 2)
		assert.Equal(t, hold.NotHeld{Resource: "pools.holds.example.com", Message: "tenant may not patch and scale them"}, result.Hold.NotHeld[0])
		assert.Contains(t, result.Hold.NotHeld[1].Message, "would delete volume claims")
		assert.Equal(t, [3]int{0, 3, 1}, [3]int{s.count(deployment, "web"), s.count(pool, "machines"), s.count(fixture.StatefulSet, "db")})
		require.NoError(t, s.scale(pool, "machines", 4))

		s.Delete(replicaHold, "all")
		s.awaitCount(deployment, "web", 3)
		s.requireNoTrace(deployment, "web")
	})
}

func TestSystemNamespacesAreLeftOut(t *testing.T) {
	s := newScene(t)
	s.Apply(manifest(deployment, "web", 3))
	run := func(line string) framework.Exit {
		return plugin(t, s.Env.Kubeconfig, "", line+" --replicas 0 --dry-run=client")
	}
	s.kubectl("", "create", "namespace", "calico-system")
	exit := run("hold --all -A")
	assert.Contains(t, exit.Stdout, "namespace/"+s.Namespace+" is held at 0")
	assert.NotContains(t, exit.Stdout, "kube-")
	assert.Contains(t, exit.Stderr, "leaving out calico-system, kube-node-lease, kube-public, kube-system")
	assert.Equal(t, "namespace/kube-public is held at 0 (dry run)\n", run("hold --all --namespace-selector kubernetes.io/metadata.name=kube-public").Stdout)
	assert.Equal(t, fails(1, "no namespace has the labels env=nowhere"), run("hold --all --namespace-selector env=nowhere"))
	assert.Equal(t, 2, run("hold --all --namespace-selector=").Code)
}

func TestACronJobCanBeHeldByName(t *testing.T) {
	onBoth(t, func(t *testing.T, s *scene) {
		s.Apply(cronJob("report", false).With("batch", "metadata", "labels", "tier"))
		s.Apply(manifest(deployment, "web", 3).With("batch", "metadata", "labels", "tier"))
		assert.Equal(t, fails(2, "cronjob/report: a CronJob can only be held at 0, which suspends it; nothing was changed"), s.replicas("hold deploy,cronjob -l tier=batch --replicas 1"))
		assert.Equal(t, says("cronjob/report is held suspended", "deployment/web is held at 0 (it was 3)"), s.replicas("hold deploy,sts,cronjob -l tier=batch --replicas 0"))
		assert.Equal(t, says("cronjob/report resumed"), s.replicas("resume cronjob/report"))
		assert.Equal(t, says("cronjob/report is held suspended"), s.replicas("hold cronjob/report"))
		assert.Contains(t, replace.deploy(s, false, cronJob("report", false)).Stderr, "the schedule is held suspended by admin")
		assert.True(t, s.suspended("report"))
		assert.Regexp(t, `cronjobs.batch/report +0 +held`, s.succeed("holds"))
		s.succeed("resume cj/report")
		assert.False(t, s.suspended("report"))
	})
}

func TestBounds(t *testing.T) {
	t.Parallel()
	for _, k := range []fixture.Kind{deployment, fixture.Widget} {
		t.Run(k.Name, func(t *testing.T) { onBoth(t, func(t *testing.T, s *scene) { testBounds(t, s, k) }) })
	}
}

func testBounds(t *testing.T, s *scene, k fixture.Kind) {
	web := k.Resource().GroupResource().String() + "/web"
	s.deploy(k, 3)
	assert.Contains(t, s.succeed("hold --min 20 --reason sale "+web), "/web is held at 20 or more, and has 20 (it was 3)\n")
	s.succeed("hold --max 30 --reason budget " + web)
	assert.Contains(t, s.replicas("hold --max 10 --reason typo "+web).Stderr, "it cannot be held between 0 and 10, because it is held between 20 and 30 already")
	assert.Len(t, s.list(), 2)

	for _, step := range []struct{ asked, stored int }{{25, 25}, {3, 20}, {99, 30}, {22, 22}} {
		s.deploy(k, step.asked)
		assert.Equal(t, step.stored, s.count(k, "web"), "a deploy of %d", step.asked)
	}
	require.NoError(t, s.scale(k, "web", 28))
	if err := s.scale(k, "web", 0); s.IsStock && k.Name != deployment.Name {
		require.ErrorContains(t, err, "the replica count is held between 20 and 30")
	} else {
		require.NoError(t, err)
		assert.Equal(t, 20, s.count(k, "web"))
	}
	if !s.IsStock {
		_, err := s.Client(k).Apply(s.Ctx, "web", manifest(k, "web", 3).Unstructured, metav1.ApplyOptions{FieldManager: "gitops"})
		require.NoError(t, err, "an apply that comes to the present count does not conflict with the scaler")
		_, err = s.Client(k).Apply(s.Ctx, "web", manifest(k, "web", 25).Unstructured, metav1.ApplyOptions{FieldManager: "gitops"})
		require.ErrorContains(t, err, "conflict", "within the bounds it does, as ever")
		assert.Equal(t, 20, s.count(k, "web"))
	}
	require.NoError(t, s.scale(k, "web", 26))

	s.hold(k, "web", 0)
	assert.Equal(t, 0, s.count(k, "web"), "an exact count beats bounds")
	s.succeed("resume "+web+" --reason", "database restore")
	assert.Equal(t, 26, s.count(k, "web"))
	s.succeed("resume --reason budget " + web)
	assert.Contains(t, s.succeed("resume "+web), "/web is no longer held, and stays at 26\n")
	s.requireNoTrace(k, "web")
}

func TestAHoldEndsByItself(t *testing.T) {
	withEachController(t, func(t *testing.T, s *scene) {
		s.Apply(manifest(deployment, "web", 3))
		s.Apply(manifest(deployment, "db", 2))
		assert.Contains(t, s.succeed("hold deploy/web --replicas 1 --duration 2d"), "deployment/web is held at 1 (it was 3) until ")
		s.succeed("hold --all --replicas 0 --duration 2d --reason weekend")

		for _, counts := range []struct {
			hold    string
			web, db int
		}{{"all", 1, 2}, {"web.deployments.apps", 3, 2}} {
			soon := fmt.Appendf(nil, `{"spec":{"until":%q}}`, time.Now().Add(2*time.Second).Format(time.RFC3339))
			_, err := s.Client(replicaHold).Patch(s.Ctx, counts.hold, types.MergePatchType, soon, metav1.PatchOptions{})
			require.NoError(t, err)
			s.awaitCount(deployment, "web", counts.web)
			s.awaitCount(deployment, "db", counts.db)
		}
		s.requireNoTrace(deployment, "web")
		assert.Empty(t, s.list())
		assert.Contains(t, s.liftings(), `its end time lifted the hold on all workloads: all at 0 by admin for "weekend"`)
	})
}

func TestWithoutTheControllerNoHoldCanEndByItself(t *testing.T) {
	s := stock.scene(t)
	s.Apply(manifest(deployment, "web", 3))
	assert.Contains(t, s.replicas("hold deploy/web --replicas 0 --duration 2h").Stderr, "nothing would end this hold, because this cluster runs no controller")
	assert.Equal(t, 2, s.replicas("hold deploy/web --until", "2020-01-04 07:00").Code)
	assert.Equal(t, 3, s.count(deployment, "web"))
}

// An autoscaler often has something to say about the count that comes back.
func TestAResumeWaitsForTheCountThatTheAutoscalerSetsMeanwhile(t *testing.T) {
	onBoth(t, func(t *testing.T, s *scene) {
		s.LimitPods(2)
		s.Apply(deployment.Manifest("web", 3))
		s.hold(deployment, "web", 0)
		s.awaitPods(map[string]int{})

		exit := make(chan framework.Exit, 1)
		go func() { exit <- s.replicas("resume deploy/web --wait") }()
		s.awaitPods(map[string]int{"web": 2})
		s.requireNoTrace(deployment, "web")
		s.ScaleAs(deployment, "web", "kube-controller-manager", 1)
		done := <-exit
		assert.Zero(t, done.Code, done.Stderr)
		assert.Len(t, s.UnfinishedPods(), 1)
	})
}

func TestSlowAHoldEndsByItselfAfterARestart(t *testing.T) {
	framework.SlowOnly(t)
	framework.SkipOnOtherRelease(t, "it needs truescale's API server")
	s := siteWith(t, framework.ServerOptions{})
	require.Zero(t, s.replicas("install").Code)
	// One hold ends while the server is down, and the other a while after it is back.
	for _, line := range []string{"deploy/free -n kube-public --duration 60s", "deploy/web --duration 8s"} {
		exit := s.replicas("hold --replicas 0 " + line)
		require.Zero(t, exit.Code, exit.Stderr)
	}
	require.True(t, s.webIsHeld())
	s.Kill()
	time.Sleep(9 * time.Second)
	require.NoError(t, s.Restart(t.Context()))
	for _, target := range []framework.Target{webTarget, freeTarget} {
		framework.Await(t, "the count to come back", func() bool {
			count, _, _ := unstructured.NestedInt64(s.get(target).Object, "spec", "replicas")
			return count == 3
		})
	}
}

func TestTheMetricsShowAHoldThatMayHaveBeenForgotten(t *testing.T) {
	framework.SkipOnOtherRelease(t, "it needs truescale's API server")
	s := ours.scene(t)
	s.Apply(manifest(deployment, "web", 3))
	s.hold(deployment, "web", 0)
	framework.Eventually(t, func(c *assert.CollectT) {
		metrics, err := s.Typed.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(s.Ctx)
		require.NoError(c, err)
		for _, series := range []string{`truescale_holds{ready="true"}`, "truescale_hold_oldest_age_seconds"} {
			assert.True(c, regexp.MustCompile("\n"+regexp.QuoteMeta(series)+" [1-9]").Match(metrics), "%s is 1 or more", series)
		}
	})
}
