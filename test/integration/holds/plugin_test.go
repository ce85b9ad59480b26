package holds

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// plugin runs the plugin with the words of line, and then the other arguments.
func plugin(t *testing.T, kubeconfig, stdin, line string, args ...string) framework.Exit {
	cmd := exec.CommandContext(t.Context(), framework.Program(t, build.Plugin), append(strings.Fields(line), args...)...)
	cmd.Env = []string{"KUBECONFIG=" + kubeconfig, "KUBECACHEDIR=" + filepath.Join(t.TempDir(), "cache")}
	cmd.Stdin = strings.NewReader(stdin)
	return framework.Run(t, cmd)
}

// replicas runs the plugin in the scene's namespace, which its output then calls "shop".
func (s *scene) replicas(line string, args ...string) framework.Exit {
	return s.replicasWith("", line, args...)
}

func (s *scene) replicasWith(stdin, line string, args ...string) framework.Exit {
	exit := plugin(s.T, s.Env.Kubeconfig, stdin, "-n "+s.Namespace+" "+line, args...)
	exit.Stdout, exit.Stderr = strings.ReplaceAll(exit.Stdout, s.Namespace, "shop"), strings.ReplaceAll(exit.Stderr, s.Namespace, "shop")
	return exit
}

func says(stdout ...string) framework.Exit {
	return framework.Exit{Stdout: strings.Join(stdout, "\n") + "\n"}
}

func fails(code int, message string) framework.Exit {
	return framework.Exit{Code: code, Stderr: "error: " + message + "\n"}
}

func TestThePluginStopsAndResumesWorkloads(t *testing.T) {
	onBoth(t, func(t *testing.T, s *scene) {
		s.Start(deployment.Manifest("web", 2))
		s.Start(fixture.StatefulSet.Manifest("db", 1))

		exit := s.replicas("hold deploy,sts --all --replicas 0 --wait --reason", "database restore")
		require.Zero(t, exit.Code, exit.Stderr)
		assert.Contains(t, exit.Stdout, "deployment/web is held at 0 (it was 2)\nstatefulset/db is held at 0 (it was 1)\n")
		assert.Empty(t, s.UnfinishedPods())

		table := framework.Succeed(t, s.Env.Kubectl(s.Ctx, "get", "replicaholds", "-n", s.Namespace))
		assert.Regexp(t, `^NAME +SCOPE +REPLICAS +MIN +MAX +UNTIL +READY +REASON +HELD BY +AGE\n.*\nweb.deployments.apps +deployments.apps/web +0 +True +database restore +admin +\d+[sm]`, table)

		s.Delete(fixture.StatefulSet, "db")
		assert.Regexp(t, `^WORKLOAD +REPLICAS +STATE +HELD BY +AGE +UNTIL +NAME +REASON
statefulsets.apps/db +0 +missing +admin +\w+ +- +db.statefulsets.apps +database restore
deployments.apps/web +0 +held +admin +\w+ +- +web.deployments.apps +database restore\n$`, s.replicas("holds").Stdout)

		exit = s.replicas("resume --all --wait")
		require.Zero(t, exit.Code, exit.Stderr)
		assert.Contains(t, exit.Stdout, "statefulset/db does not exist, and its hold is deleted\ndeployment/web resumed at 2 (it was 0)\n")
		assert.Equal(t, 2, s.Get(deployment, "web").Int("status", "availableReplicas"))
		assert.Equal(t, says("deployment/web is not held, and stays at 2"), s.replicas("resume deploy/web"))
		assert.Equal(t, framework.Exit{Stderr: "no hold found in namespace \"shop\"\n"}, s.replicas("resume --all"))
	})
}

func TestHoldingAControlledWorkload(t *testing.T) {
	s := newScene(t)
	s.Apply(manifest(deployment, "operator", 0))
	web := manifest(deployment, "web", 3)
	web.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(s.Get(deployment, "operator"), web.GroupVersionKind())})
	s.Apply(web)
	assert.Equal(t, "Warning: deployment/web: it is controlled by deployment/operator, whose controller may keep trying to set another count\n",
		s.replicas("hold deploy/web --replicas 0").Stderr)
}

func TestTheReasonStaysText(t *testing.T) {
	onBoth(t, func(t *testing.T, s *scene) {
		s.Apply(manifest(deployment, "web", 3))
		s.Apply(manifest(deployment, "next", 0))
		const reason = `50%s "off" \n ' + object.spec + ' $(id) <b> café 停止`
		assert.Equal(t, says("deployment/web is held at 3"), s.replicas("hold deploy/web --reason", reason))

		refusal := `deployment/web: held at 3 by admin until "kubectl replicas resume deployment/web -n shop --name web.deployments.apps"; reason: ` + reason
		assert.Equal(t, fails(1, refusal), s.replicas("set deploy/web 1"))
		assert.Equal(t, fails(1, refusal), s.replicas("shift deploy/web deploy/next"))
		assert.Equal(t, 0, s.count(deployment, "next"), "the shift has not begun")
		assert.Equal(t, "Warning: "+refusal+"\n", s.replicas("owners deploy/web").Stderr)
		require.ErrorContains(t, s.scale(deployment, "web", 1), "reason: "+reason)
		assert.Contains(t, serverSideForce.deploy(s, false, manifest(deployment, "web", 4)).Stderr, "reason: "+reason)

		var result struct {
			Items []struct {
				From, To int
				Hold     struct{ Reason string }
			}
		}
		require.NoError(t, json.Unmarshal([]byte(s.replicas("resume deploy/web --replicas 5 -o json").Stdout), &result))
		require.Len(t, result.Items, 1)
		assert.Equal(t, reason, result.Items[0].Hold.Reason)
		assert.Equal(t, [3]int{3, 5, 5}, [3]int{result.Items[0].From, result.Items[0].To, s.count(deployment, "web")})
	})
}

func TestThePluginRefusesMistakes(t *testing.T) {
	s := newScene(t)
	s.Apply(manifest(deployment, "web", 3))
	for reason, message := range map[string]string{
		"two\nlines":             `the reason must be one line of text, but contains "\n"`,
		"\x1b[2J":                `the reason must be one line of text, but contains "\x1b"`,
		"caf\xe9":                "the reason is not valid UTF-8",
		strings.Repeat("é", 513): "the reason has 513 characters, and may have 512",
	} {
		assert.Equal(t, fails(2, message), s.replicas("hold deploy/web --reason", reason))
	}
	assert.Equal(t, fails(1, `deployment/wbe: not found in namespace "shop"`), s.replicas("hold deploy/wbe --replicas 0"))
	assert.Contains(t, s.replicas("hold deploy/web --replicas -1").Stderr, "the count must be a whole number")
	assert.Equal(t, fails(2, "--reason and --name must not be empty"), s.replicas("resume --all --reason", ""))
	assert.Contains(t, s.replicas("install --image", "a b").Stderr, "--image must name an image")
	assert.Equal(t, fails(2, `install takes no arguments: got "now"`), s.replicas("install now"))
	assert.Empty(t, s.list())
}

func TestOwnersAllowsForHoldsAndTheLabel(t *testing.T) {
	onBoth(t, func(t *testing.T, s *scene) {
		s.Apply(manifest(deployment, "scaled", 3))
		s.ScaleAs(deployment, "scaled", "operator", 2)
		assert.Equal(t, says("deployment/scaled is held at 0 (it was 2)"), s.replicas("hold deploy/scaled --replicas 0"))
		exit := s.replicasWith(manifests(t, []fixture.Object{manifest(deployment, "scaled", 3)}), "owners -f - --fail-on=conflict,overwrite,reset")
		assert.Contains(t, exit.Stdout, " 0(held) ")
		assert.Zero(t, exit.Code, exit.Stderr)

		s.Apply(manifest(deployment, "web", 3))
		s.Apply(autoscaler())
		s.ScaleAs(deployment, "web", hpa, 4)
		assert.NotContains(t, s.replicas("owners deploy/web").Stdout, "(wins)")
		s.label("true")
		assert.Regexp(t, `shop +deployment/scaled +0\(held\).*\nshop +deployment/web .* web\(wins\)`, s.replicas("owners deploy -A").Stdout)
	})
}

func TestHoldsStack(t *testing.T) {
	onBoth(t, func(t *testing.T, s *scene) {
		s.Apply(manifest(deployment, "web", 3))
		s.Apply(manifest(deployment, "cache", 2))
		const incident = `web.deployments.apps at 1 by admin for "incident"`
		require.Zero(t, s.replicas("hold deploy/web --replicas 1 --reason incident").Code)

		// The second holder is another user, the same user with another reason, and the same user with none.
		for _, weekend := range []struct{ user, reason string }{{" --as bob --as-group system:masters", ""}, {"", " --reason weekend"}, {"", ""}} {
			assert.Equal(t, says("namespace/shop is held at 0", "deployment/cache is held at 0 (it was 2)", "deployment/web is held at 0 (it was 1)", "deployment/web also has the hold "+incident).Stdout,
				s.replicas("hold --all --replicas 0"+weekend.user+weekend.reason).Stdout)
			exit := s.replicas("resume --all" + weekend.user)
			assert.Zero(t, exit.Code, exit.Stderr)
			assert.Contains(t, exit.Stdout, "deployment/web stays held: "+incident+"\n")
			assert.Equal(t, [2]int{1, 2}, [2]int{s.count(deployment, "web"), s.count(deployment, "cache")})
		}

		const bob = " --as bob --as-group system:masters"
		assert.Equal(t, fails(1, "deployment/web: nothing was lifted; to lift one of its holds, pass --name: "+incident), s.replicas("resume deploy/web"+bob))
		assert.Equal(t, says("deployment/web is held at 1", "deployment/web also has the hold "+incident), s.replicas("hold deploy/web --replicas 2 --reason audit"))
		exit := s.replicas("resume deploy/web")
		assert.Equal(t, 1, exit.Code)
		assert.Contains(t, exit.Stderr, "you have holds for several purposes")
		assert.Contains(t, s.replicas("resume deploy/web --reason audit --replicas 9").Stderr, "other holds would remain: "+incident)

		require.Zero(t, s.replicas("resume deploy/web --name web.deployments.apps"+bob).Code)
		assert.Equal(t, 2, s.count(deployment, "web"))
		assert.Equal(t, says("deployment/web resumed at 3 (it was 2)"), s.replicas("resume deploy/web"))
		assert.Contains(t, s.liftings(), `bob lifted the hold on deployments.apps/web: `+incident)
	})
}

// liftings returns the messages of the Events about lifted holds.
func (s *scene) liftings() (messages []string) {
	list, err := s.Typed.CoreV1().Events(s.Namespace).List(s.Ctx, metav1.ListOptions{FieldSelector: "reason=HoldLifted"})
	require.NoError(s.T, err)
	for _, event := range list.Items {
		messages = append(messages, event.Message)
	}
	return messages
}
