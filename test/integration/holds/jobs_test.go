package holds

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// This file has the recipes of docs/keeping.md: a restore, a weekend and a sale, each while Helm goes on deploying.

var cronJobKind = fixture.Kind{APIVersion: "batch/v1", Name: "CronJob"}

// way is how a user does a job.
type way struct {
	// byManifest applies and deletes a ReplicaHold, where the other way runs hold and resume.
	byManifest bool
	helm       tool
}

// inEachWay runs a job with each controller. Only the slow target does it by manifest too.
func inEachWay(t *testing.T, job func(*testing.T, *scene, way)) {
	t.Parallel()
	t.Run("commands", func(t *testing.T) {
		withEachController(t, func(t *testing.T, s *scene) { job(t, s, way{helm: helm3}) })
	})
	if framework.Slow() {
		t.Run("manifest", func(t *testing.T) {
			withEachController(t, func(t *testing.T, s *scene) { job(t, s, way{byManifest: true, helm: helm4}) })
		})
	}
}

func (s *scene) upgrade(w way, objects ...fixture.Object) {
	s.T.Helper()
	exit := w.helm.deploy(s, false, objects...)
	require.Zero(s.T, exit.Code, exit.Stderr)
}

// succeed runs the plugin, and returns all that it prints.
func (s *scene) succeed(line string, args ...string) string {
	s.T.Helper()
	exit := s.replicas(line, args...)
	require.Zero(s.T, exit.Code, "%s%s", exit.Stdout, exit.Stderr)
	return exit.Stdout + exit.Stderr
}

func (s *scene) kubectl(stdin string, args ...string) {
	s.T.Helper()
	cmd := s.Env.Kubectl(s.Ctx, args...)
	cmd.Stdin = strings.NewReader(stdin)
	framework.Succeed(s.T, cmd)
}

// applyHold applies the ReplicaHold "job", and waits until it is in force.
func (s *scene) applyHold(spec string) {
	s.T.Helper()
	s.kubectl("apiVersion: holds.truescale/v1\nkind: ReplicaHold\nmetadata: {name: job}\nspec: "+spec, "-n", s.Namespace, "apply", "-f", "-")
	s.kubectl("", "-n", s.Namespace, "wait", "--for=condition=Ready", "replicahold/job", "--timeout="+framework.Patience.String())
}

// cronJob is next due in a leap year.
func cronJob(name string, suspend bool) fixture.Object {
	pod := []string{"spec", "jobTemplate", "spec", "template", "spec"}
	return cronJobKind.Empty(name).With("0 0 29 2 *", "spec", "schedule").With(suspend, "spec", "suspend").
		With("Never", append(pod, "restartPolicy")...).
		With([]any{map[string]any{"name": "main", "image": "registry.example/job:1"}}, append(pod, "containers")...)
}

func (s *scene) suspended(name string) bool {
	suspend, _, _ := unstructured.NestedBool(s.Get(cronJobKind, name).Object, "spec", "suspend")
	return suspend
}

// awaitPods waits until the namespace has exactly these pods, by their label "app".
func (s *scene) awaitPods(want map[string]int) {
	s.T.Helper()
	framework.Eventually(s.T, func(c *assert.CollectT) {
		got := map[string]int{}
		for _, pod := range s.List(fixture.Pod) {
			got[pod.GetLabels()["app"]]++
		}
		assert.Equal(c, want, got)
	})
}

// appsIn returns the label "app" of every pod that there has been.
func appsIn(history []map[string]fixture.Object) (apps []string) {
	for _, pods := range history {
		for _, pod := range pods {
			apps = append(apps, pod.GetLabels()["app"])
		}
	}
	slices.Sort(apps)
	return slices.Compact(apps)
}

func TestARestoreStopsAllButTheDatabaseSweep(t *testing.T) {
	inEachWay(t, func(t *testing.T, s *scene, w way) {
		chart := func(web int, more ...fixture.Object) []fixture.Object {
			return append(more, deployment.Manifest("web", web), fixture.StatefulSet.Manifest("database", 1), cronJob("report", false), cronJob("retired", true))
		}
		s.upgrade(w, chart(2)...)
		s.Apply(fixture.Gadget.Manifest("cache", 1))
		child := fixture.StatefulSet.Manifest("cache", 1)
		child.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(s.Get(fixture.Gadget, "cache"), s.Get(fixture.Gadget, "cache").GroupVersionKind())})
		s.Apply(child)
		s.kubectl("", "-n", s.Namespace, "create", "job", "running", "--from=cronjob/report")
		s.awaitPods(map[string]int{"web": 2, "database": 1, "cache": 1, "": 1})

		const stop = "hold --all --replicas 0 --except statefulset/database --reason restore --wait"
		if w.byManifest {
			s.applyHold(`{allWorkloads: {except: [{group: apps, resource: statefulsets, name: database}]}, replicas: 0, reason: restore}`)
		} else {
			unfinished := s.replicas(stop + " --timeout 3s")
			assert.NotZero(t, unfinished.Code, "a Job of a held CronJob still runs")
			assert.Contains(t, unfinished.Stderr, "running")
		}
		s.kubectl("", "-n", s.Namespace, "delete", "job", "running")
		if !w.byManifest {
			// A Gadget has no controller that would report on it.
			s.Report(fixture.Gadget, "cache", fmt.Sprintf(`{"replicas":0,"observedGeneration":%d}`, s.Get(fixture.Gadget, "cache").GetGeneration()))
			s.succeed(stop)
			assert.Equal(t, []string{"database-0"}, s.UnfinishedPods())
		}
		s.awaitPods(map[string]int{"database": 1})

		pods := s.Record(fixture.Pod)
		s.upgrade(w, chart(3, deployment.Manifest("worker", 2), cronJob("cleanup", false))...)
		// The operator puts its child back.
		_, err := s.force(child)
		require.NoError(t, err)
		s.AwaitStatus(deployment, "worker", "replicas", 0)
		s.AwaitStatus(fixture.StatefulSet, "cache", "replicas", 0)
		assert.Equal(t, []bool{true, true, true}, []bool{s.suspended("report"), s.suspended("cleanup"), s.suspended("retired")})
		assert.Equal(t, []string{"database"}, appsIn(pods()))

		if w.byManifest {
			s.Delete(replicaHold, "job")
		} else {
			s.succeed("resume --all")
		}
		s.awaitPods(map[string]int{"web": 3, "worker": 2, "database": 1, "cache": 1})
		s.requireNoTrace(cronJobKind, "report")
		assert.Equal(t, []bool{false, false, true}, []bool{s.suspended("report"), s.suspended("cleanup"), s.suspended("retired")})
	})
}

func TestAWeekendEndsByItselfSweep(t *testing.T) {
	inEachWay(t, func(t *testing.T, s *scene, w way) {
		// holdFor returns a moment that the hold does not end before.
		holdFor := func(length time.Duration) time.Time {
			for ; ; length *= 2 {
				end := time.Now().Add(length).Truncate(time.Second)
				if w.byManifest {
					s.kubectl(fmt.Sprintf("apiVersion: holds.truescale/v1\nkind: ReplicaHold\nmetadata: {name: job}\n"+
						"spec: {allWorkloads: {}, replicas: 0, reason: weekend, until: %q}", end.Format(time.RFC3339)), "-n", s.Namespace, "apply", "-f", "-")
					return end
				}
				// On a busy machine, a short time can be over before the plugin has stored the hold.
				if exit := s.replicas("hold --all --replicas 0 --reason weekend --duration", length.String()); !strings.Contains(exit.Stderr, "has passed") {
					require.Zero(t, exit.Code, exit.Stderr)
					return end
				}
			}
		}
		s.upgrade(w, deployment.Manifest("web", 2), cronJob("report", false))
		s.awaitPods(map[string]int{"web": 2})
		holdFor(60 * time.Hour)
		s.awaitPods(map[string]int{})

		pods := s.Record(fixture.Pod)
		s.upgrade(w, deployment.Manifest("web", 3), deployment.Manifest("worker", 1), cronJob("report", false))
		s.AwaitStatus(deployment, "worker", "replicas", 0)
		assert.True(t, s.suspended("report"))
		assert.Empty(t, s.List(fixture.Pod))

		end := holdFor(3 * time.Second)
		s.awaitPods(map[string]int{"web": 3, "worker": 1})
		for _, moment := range pods() {
			for name, pod := range moment {
				assert.False(t, pod.GetCreationTimestamp().Time.Before(end), "%s started before the hold had ended", name)
			}
		}
		s.requireNoTrace(cronJobKind, "report")
		assert.False(t, s.suspended("report"))
		assert.Empty(t, s.List(replicaHold))
	})
}

func TestASaleHasAFloorAndNoCeilingSweep(t *testing.T) {
	managed.serveMetrics(t)
	if !framework.OtherRelease() {
		ours.serveMetrics(t)
	}
	inEachWay(t, func(t *testing.T, s *scene, w way) {
		chart := func(release string, replicas int) []fixture.Object {
			return []fixture.Object{deployment.Manifest("web", replicas).With(release, "metadata", "labels", "release"), cpuAutoscaler(t)}
		}
		s.demand(2)
		s.upgrade(w, chart("first", fixture.NoCount)...)
		s.awaitPods(map[string]int{"web": 2})

		if w.byManifest {
			s.applyHold(`{workload: {group: apps, resource: deployments, name: web}, minReplicas: 4, reason: winter sale}`)
		} else {
			s.succeed("hold deploy/web --min 4 --duration 2d --reason", "winter sale")
		}
		s.awaitPods(map[string]int{"web": 4})
		history := s.Record(deployment)
		if w.byManifest && s.IsStock {
			// A stock server finds the conflict with the autoscaler before it runs any policy.
			w.helm = helm4Force
		}
		s.upgrade(w, chart("second", 2)...)
		s.upgrade(w, chart("third", fixture.NoCount)...)

		s.demand(7)
		s.awaitPods(map[string]int{"web": 7})
		s.demand(1)
		s.awaitPods(map[string]int{"web": 4})
		s.demand(6)
		s.awaitPods(map[string]int{"web": 6})

		// Without metrics the autoscaler does nothing, so any change from here on would be the hold's.
		loads.Delete(s.Namespace)
		if w.byManifest {
			s.Delete(replicaHold, "job")
		} else {
			s.succeed("resume deploy/web --wait")
		}
		s.requireNoTrace(deployment, "web")
		counts := countsIn(history())
		assert.Equal(t, 4, slices.Min(counts), counts)
		assert.Equal(t, 6, counts[len(counts)-1], counts)

		s.demand(2)
		s.awaitPods(map[string]int{"web": 2})
	})
}

func TestTheOffHoursExampleStopsANamespace(t *testing.T) {
	withEachController(t, func(t *testing.T, s *scene) {
		example, err := os.ReadFile("../../../examples/off-hours.yaml")
		require.NoError(t, err)
		s.kubectl(strings.NewReplacer("namespace: dev", "namespace: "+s.Namespace, "--namespace=dev", "--namespace="+s.Namespace).Replace(string(example)), "apply", "-f", "-")
		s.Start(deployment.Manifest("web", 2))
		s.Apply(cronJob("report", false))

		job, err := s.Typed.BatchV1().CronJobs("off-hours").Get(s.Ctx, "off-hours", metav1.GetOptions{})
		require.NoError(t, err)
		pod := job.Spec.JobTemplate.Spec.Template.Spec
		require.Equal(t, []string{"kubectl-replicas"}, pod.Containers[0].Command)
		account := "system:serviceaccount:off-hours:" + pod.ServiceAccountName
		framework.AwaitPermission(t, s.Env.Config, account, authorizationv1.ResourceAttributes{Namespace: s.Namespace, Verb: "list", Resource: "pods"})
		// A Job that failed late runs its command again.
		for range 2 {
			exit := plugin(t, s.Env.Kubeconfig, "", "--as "+account, pod.Containers[0].Args...)
			require.Zero(t, exit.Code, exit.Stderr)
		}

		s.awaitPods(map[string]int{})
		assert.True(t, s.suspended("report"))
		holds := s.List(replicaHold)
		require.Len(t, holds, 1)
		until, _, _ := unstructured.NestedString(holds[0].Object, "spec", "until")
		end, err := time.Parse(time.RFC3339, until)
		require.NoError(t, err)
		zone, err := time.LoadLocation(*job.Spec.TimeZone)
		require.NoError(t, err)
		assert.Regexp(t, `^(Mon|Tue|Wed|Thu|Fri) 07:00$`, end.In(zone).Format("Mon 15:04"))
	})
}
