package compatibility

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/internal/conformance"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

// enumerations are the JSON fields and metric labels whose values scripts compare.
var enumerations = []string{"cause", "operation", "outcome", "ownership", "result", "route", "strategy", "type"}

// addOutputs adds the exit code and the JSON fields of the commands, in one situation for each that is documented.
func (f *facts) addOutputs(t *testing.T, c *cluster) {
	waiting := c.createWorkloads(t)
	// The deploy changes a count that another manager owns, and drops one that no default replaces.
	manifest := t.TempDir() + "/deploy.json"
	objects := inDefault(workload.Deployment, "scaled").Apply("gitops", image, new(int32(9))).Body +
		inDefault(workload.Plain, "dropped").Apply("gitops", image, nil).Body
	require.NoError(t, os.WriteFile(manifest, []byte(objects), 0o600))

	for _, situation := range []struct {
		when, line string
		// during, if set, acts while the command waits.
		during func(*os.Process)
	}{
		{when: "it lists workloads", line: "owners deploy/scaled deploy/autoscaled deploy/unowned deploy/untracked"},
		{when: "it foresees a conflict", line: "owners --fail-on=conflict -f " + manifest},
		{when: "it is a dry run", line: "set plainsets/unset 5 --dry-run=server"},
		{when: "the wait succeeds", line: "set deploy/ready 2 --wait"},
		{when: "the workload is missing", line: "set deploy/absent 1"},
		{when: "the command line is wrong", line: "set deploy/scaled many"},
		{when: "a precondition fails", line: "set deploy/scaled 1 --current-replicas 9"},
		{when: "the wait times out", line: "set deploy/waiting 2 --timeout 2s"},
		{when: "the wait meets a blocker", line: "set rs/blocked 2 --fail-on-blocker"},
		{when: "the workload does not show the goal", line: "set deploy/ready 2 --for available --as scaler"},
		{when: "it is a dry run", line: "shift deploy/ready deploy/waiting --dry-run=server"},
		{"it is interrupted", "set deploy/waiting 2 --wait", interrupt(t)},
		{"another writer changes the count", "set deploy/waiting 2 --wait", func(*os.Process) { c.Must(t, waiting.Scale("rival", framework.JSON, "7")) }},
		{"the workload is deleted", "set deploy/waiting 7 --wait", func(*os.Process) { c.Must(t, waiting.Delete()) }},
		{when: "it hands over", line: "handover deploy/autoscaled"},
		{when: "it releases", line: "release deploy/autoscaled --manager gitops"},
		{when: "it holds", line: "hold deploy/held --replicas 0 --reason restore"},
		{when: "it lists a held workload", line: "owners deploy/held"},
		{when: "it resumes", line: "resume deploy/held"},
	} {
		cmd := c.command(t, build.Plugin, situation.line+" -o json")
		var exit framework.Exit
		if situation.during == nil {
			exit = framework.Run(t, cmd)
		} else {
			exit = runAndAct(t, cmd, situation.during)
		}
		command := build.Plugin.Name() + " " + strings.Fields(situation.line)[0]
		f.addExit(t, command, situation.when, exit)
		if exit.Stdout != "" {
			var document any
			require.NoError(t, json.Unmarshal([]byte(exit.Stdout), &document), situation.line)
			f.addJSON(command+" -o json: ", "", document)
		}
	}

	for _, situation := range []struct{ when, line string }{
		{"every guarantee holds", "check --qps 0 --kinds deployment --rows 2 --histories 0"},
		{"the command line is wrong", "check --no-such-flag"},
		{"it cannot start", "up --ephemeral --server no-such-server"},
		{"the command line is wrong", "up --no-such-flag"},
	} {
		f.addExit(t, "truescale "+strings.Fields(situation.line)[0], situation.when, framework.Run(t, c.command(t, build.Truescale, situation.line)))
	}
}

func (f *facts) addExit(t *testing.T, command, when string, exit framework.Exit) {
	t.Logf("%s, when %s: exit code %d\n%s", command, when, exit.Code, exit.Stderr)
	f.add(true, "%s: exits with %d when %s", command, exit.Code, when)
}

// addJSON adds the path and the type of every value in a decoded document, except for nulls.
func (f *facts) addJSON(path, field string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, child := range value {
			f.addJSON(path+"."+name, name, child)
		}
	case []any:
		for _, item := range value {
			f.addJSON(path+"[]", field, item)
		}
	case string:
		if slices.Contains(enumerations, field) {
			f.add(f.manual.shows(field, value), "%s can be %q", path, value)
		} else {
			f.add(f.manual.shows(field), "%s is a string", path)
		}
	case float64:
		f.add(f.manual.shows(field), "%s is a number", path)
	case bool:
		f.add(f.manual.shows(field), "%s is a boolean", path)
	}
}

// addCheckReport reads the fields of "truescale check -o json" from its type, since only a faulty server fills them all.
func (f *facts) addCheckReport() {
	var walk func(path string, t reflect.Type)
	walk = func(path string, t reflect.Type) {
		switch t.Kind() {
		case reflect.Slice:
			walk(path+"[]", t.Elem())
		case reflect.Struct:
			for _, field := range reflect.VisibleFields(t) {
				if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
					walk(path+"."+name, field.Type)
				}
			}
		default:
			f.add(f.manual.shows(path), "truescale check -o json: %s is a Go %s", path, t.Kind())
		}
	}
	walk("", reflect.TypeFor[conformance.Report]())
}

// createWorkloads sets up the situations, and returns a workload whose replicas never become available.
func (c *cluster) createWorkloads(t *testing.T) (waiting framework.Target) {
	// The usual test Deployment is paused, which would block every wait.
	running := workload.Deployment
	running.Spec = workload.ReplicaSet.Spec
	deploy := func(name string) framework.Target { return c.deploy(t, running, name, new(int32(2))) }
	c.Must(t, deploy("scaled").Scale("ops", framework.JSON, "3"))
	c.deploy(t, workload.Deployment, "unowned", nil)
	c.deploy(t, workload.Plain, "unset", nil)
	c.deploy(t, workload.Plain, "dropped", new(int32(2)))
	c.patch(t, deploy("untracked").Path(), `{"metadata":{"managedFields":[{}]}}`)
	deploy("autoscaled")
	c.create(t, "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers",
		"{metadata: {name: web}, spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: autoscaled}}}")
	deploy("held")
	c.plugin(t, "install")

	c.patch(t, deploy("ready").Path()+"/status", status(2))
	blocked := c.deploy(t, workload.ReplicaSet, "blocked", new(int32(2)))
	c.patch(t, blocked.Path()+"/status", status(1))
	c.patch(t, blocked.Path()+"/status", `{"status":{"conditions":[{"type":"ReplicaFailure","status":"True","reason":"FailedCreate","message":"exceeded quota"}]}}`)
	waiting = deploy("waiting")
	c.patch(t, waiting.Path()+"/status", status(1))

	framework.Grant(t, c.config, "default", "scaler",
		rbacv1.PolicyRule{Verbs: []string{"get", "update", "patch"}, APIGroups: []string{"apps"}, Resources: []string{"deployments/scale"}})
	return waiting
}

// status is the status of a new workload that has this many available replicas.
func status(replicas int) string {
	return fmt.Sprintf(`{"status":{"observedGeneration":1,"replicas":%[1]d,"updatedReplicas":%[1]d,"readyReplicas":%[1]d,"availableReplicas":%[1]d}}`, replicas)
}

func interrupt(t *testing.T) func(*os.Process) {
	return func(process *os.Process) { require.NoError(t, process.Signal(os.Interrupt)) }
}
