package holds

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

var columns = [...]struct {
	name      string
	cluster   *cluster
	protected bool
}{{"stock", stock, false}, {"ours", ours, false}, {"stock-protected", stock, true}, {"ours-protected", ours, true}}

// cell is one tool in one situation, on one server, with or without the situation's protection.
type cell struct {
	*scene
	tool       tool
	protection protection
	// check is the result of "owners --fail-on" just before the deploy. It is nil for a rollback.
	check *framework.Exit
	// asked is the count that the deploy would come to by the rules of Kubernetes, if it changes it.
	asked int32
}

// observation is what a cell's deploy did.
type observation struct {
	began time.Time
	exit  framework.Exit
	// versions holds the workload before the deploy, and then each version that a watch saw.
	versions []*appsv1.Deployment
}

// TestDeployToolSweep compares what the tools do with the situations' rows. By default it runs only the
// tools that the situations name as quick, which need no download.
func TestDeployToolSweep(t *testing.T) {
	t.Parallel()
	for _, situation := range situations {
		for _, row := range situation.rows {
			for i, column := range columns {
				if !framework.Slow() && (row.tool.name != situation.quick || column.cluster == ours && framework.OtherRelease()) {
					continue
				}
				t.Run(fmt.Sprint(situation.name, "/", row.tool.name, "/", column.name), func(t *testing.T) {
					c := &cell{scene: column.cluster.scene(t), tool: row.tool}
					if column.protected {
						c.protection = situation.protection
					}
					o := c.play(situation)
					assert.Equal(t, row.want[i].counts, c.judge(o))
					c.judgeReport(o)
					c.judgeCheck(row.want[i])
				})
			}
		}
	}
}

func (c *cell) mustDeploy(objects ...fixture.Object) {
	exit := c.tool.deploy(c.scene, len(c.List(deployment)) == 0, objects...)
	require.Zero(c.T, exit.Code, exit.Stderr)
}

func (c *cell) play(situation situation) observation {
	c.mustDeploy(release("1", 3))
	situation.prepare(c)
	c.protect()
	// "kubectl replace" does not retry if it loses a race against the controller's write of the status.
	c.AwaitStatus(deployment, "web", "replicas", 0)

	deployments := c.Typed.AppsV1().Deployments(c.Namespace)
	web := metav1.ListOptions{FieldSelector: "metadata.name=web"}
	list, err := deployments.List(c.Ctx, web)
	require.NoError(c.T, err)
	before := &list.Items[0]
	web.ResourceVersion = list.ResourceVersion
	watch, err := deployments.Watch(c.Ctx, web)
	require.NoError(c.T, err)
	defer watch.Stop()

	c.asked = 3
	o := observation{began: time.Now(), exit: situation.deploy(c), versions: []*appsv1.Deployment{before}}
	after, err := deployments.Get(c.Ctx, "web", metav1.GetOptions{})
	require.NoError(c.T, err)
	for o.versions[len(o.versions)-1].ResourceVersion != after.ResourceVersion {
		event := <-watch.ResultChan()
		require.IsType(c.T, before, event.Object)
		o.versions = append(o.versions, event.Object.(*appsv1.Deployment))
	}
	return o
}

// protect puts the cell's protection in force, at the workload's present count.
func (c *cell) protect() {
	count := c.count(deployment, "web")
	switch c.protection {
	case withHold:
		c.hold(deployment, "web", int32(count))
	case withLabel:
		c.labelled()
	}
}

// judge returns "kept", "409", or the other counts that the workload had.
func (c *cell) judge(o observation) string {
	first, last := o.versions[0], o.versions[len(o.versions)-1]
	var counts []string
	for _, version := range o.versions {
		counts = append(counts, fmt.Sprint(*version.Spec.Replicas))
	}
	counts = slices.Compact(counts)

	if o.exit.Code != 0 {
		assert.Regexp(c.T, `conflict with "[^"]+".*\.spec\.replicas`, o.exit.Stderr)
		assert.Equal(c.T, first.Spec, last.Spec, "a refused deploy changes nothing")
		return refused.counts
	}
	assert.NotEqual(c.T, first.Spec.Template, last.Spec.Template, "the deploy changes the image")
	if c.protection == withHold {
		assert.Contains(c.T, o.exit.Stderr, "the replica count is held at "+counts[0], "the deploy is warned")
	}
	if len(counts) == 1 {
		return kept.counts
	}
	return strings.Join(counts, " → ")
}

// judgeCheck compares the forecast of "owners --fail-on" with what happened.
func (c *cell) judgeCheck(want result) {
	if c.check == nil {
		return
	}
	code := 9
	if want == kept {
		code = 0
	}
	assert.Equal(c.T, code, c.check.Code, "the exit code of the check: %s", c.check.Stderr)
}
