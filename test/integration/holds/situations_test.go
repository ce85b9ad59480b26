package holds

import (
	"fmt"

	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/pkg/client/ownership"
	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// protection is what a user does to keep the replica count.
type protection string

const (
	nothing   protection = ""
	withHold  protection = "hold"
	withLabel protection = "label"
)

// situation is a group of rows of the matrix. Each cell starts after a deploy of release 1 with 3 replicas.
type situation struct {
	name       string
	protection protection
	rows       []row
	// quick names the tool whose row also runs under "make test", if any.
	quick string
	// prepare brings the workload to the count that should be kept. It does not put the protection in place.
	prepare func(c *cell)
	// deploy is the write that the cell judges. It changes the image too.
	deploy func(c *cell) framework.Exit
}

// row is what one tool does in a situation.
type row struct {
	tool tool
	want results
}

// results has one result for each of the columns: stock, ours, stock protected, ours protected.
type results [len(columns)]result

// result is what a deploy does.
type result struct {
	// counts is "kept", "409", or the counts that the workload goes through.
	counts string
}

var kept, refused = result{counts: "kept"}, result{counts: "409"}

func went(from, to int) result { return result{counts: fmt.Sprintf("%d → %d", from, to)} }

// release returns the Deployment with an image that tells the releases apart.
func release(name string, replicas int) fixture.Object {
	return manifest(deployment, "web", replicas).With([]any{map[string]any{"name": "main", "image": "registry.example/app:" + name}}, "spec", "template", "spec", "containers")
}

var situations = []situation{
	{name: "Stopped at 0; the manifest says 3", protection: withHold, quick: clientSide.name, prepare: stop, deploy: upgrade(3), rows: []row{
		{clientSide, results{went(0, 3), went(0, 3), kept, kept}},
		{serverSide, results{went(0, 3), refused, kept, kept}},
		{serverSideForce, results{went(0, 3), went(0, 3), kept, kept}},
		{replace, results{went(0, 3), went(0, 3), kept, kept}},
		{helm3, results{went(0, 3), went(0, 3), kept, kept}},
		{helm4, results{went(0, 3), refused, kept, kept}},
		{helm4Force, results{went(0, 3), went(0, 3), kept, kept}},
		{flux, results{went(0, 3), went(0, 3), kept, kept}},
		{controller, results{went(0, 3), went(0, 3), kept, kept}},
	}},
	{name: "Stopped at 0; rollback", protection: withHold, prepare: upgradeAndStop, deploy: rollback, rows: []row{
		{helm3, results{went(0, 3), went(0, 3), kept, kept}},
		{helm4, results{went(0, 3), refused, kept, kept}},
		{helm4Force, results{went(0, 3), went(0, 3), kept, kept}},
	}},
	{name: "Stopped by `kubectl scale` before any hold", protection: withHold, quick: serverSide.name, prepare: scaleToZero, deploy: upgrade(3), rows: []row{
		{serverSide, results{went(0, 3), refused, kept, kept}},
		{helm4, results{went(0, 3), refused, kept, kept}},
		{helm4Force, results{went(0, 3), went(0, 3), kept, kept}},
	}},
	{name: "Autoscaled to 8; the manifest says 3", protection: withLabel, quick: controller.name, prepare: autoscale, deploy: upgrade(3), rows: []row{
		{clientSide, results{went(8, 3), went(8, 3), kept, kept}},
		{serverSide, results{refused, refused, refused, kept}},
		{serverSideForce, results{went(8, 3), went(8, 3), kept, kept}},
		{replace, results{went(8, 3), went(8, 3), kept, kept}},
		{helm3, results{went(8, 3), went(8, 3), kept, kept}},
		{helm4, results{refused, refused, refused, kept}},
		{helm4Force, results{went(8, 3), went(8, 3), kept, kept}},
		{flux, results{went(8, 3), went(8, 3), kept, kept}},
		{controller, results{went(8, 3), went(8, 3), kept, kept}},
	}},
	{name: "Autoscaled to 8; the manifest drops the count", protection: withLabel, prepare: autoscale, deploy: upgrade(fixture.NoCount), rows: []row{
		{clientSide, results{went(8, 1), kept, kept, kept}},
		{serverSide, results{kept, kept, kept, kept}},
		{serverSideForce, results{kept, kept, kept, kept}},
		{replace, results{went(8, 1), kept, kept, kept}},
		{helm3, results{went(8, 1), kept, kept, kept}},
		{helm4, results{kept, kept, kept, kept}},
		{helm4Force, results{kept, kept, kept, kept}},
		{flux, results{kept, kept, kept, kept}},
		{controller, results{went(8, 1), kept, kept, kept}},
	}},
	{name: "Handed over, autoscaled to 8; rollback to before that", protection: withLabel, prepare: handOver, deploy: rollback, rows: []row{
		{helm3, results{went(8, 3), went(8, 3), kept, kept}},
		{helm4, results{refused, refused, refused, kept}},
		{helm4Force, results{went(8, 3), went(8, 3), kept, kept}},
	}},
	{name: "At 3; one upgrade adds the autoscaler and drops the count", protection: withLabel, prepare: func(*cell) {}, deploy: addAutoscaler, rows: []row{
		{helm3, results{went(3, 1), kept, went(3, 1), kept}},
		{helm4, results{went(3, 1), kept, kept, kept}},
	}},
	{name: "The same", protection: withHold, prepare: func(*cell) {}, deploy: addAutoscaler, rows: []row{
		{helm3, results{went(3, 1), kept, kept, kept}},
		{helm4, results{went(3, 1), kept, kept, kept}},
	}},
}

func upgradeAndStop(c *cell) {
	c.mustDeploy(release("2", 3))
	stop(c)
}

// stop uses a hold in place of kubectl scale, where the cell has one.
func stop(c *cell) {
	if c.protection == withHold {
		c.hold(deployment, "web", 0)
	} else {
		scaleToZero(c)
	}
}

func scaleToZero(c *cell) {
	framework.Succeed(c.T, c.Env.Kubectl(c.Ctx, "scale", "deployment/web", "--replicas=0", "-n", c.Namespace))
}

func autoscale(c *cell) {
	c.Apply(autoscaler())
	scaleAsAutoscaler(c)
}

// scaleAsAutoscaler makes the write that the autoscaler's controller would make under load.
func scaleAsAutoscaler(c *cell) { c.ScaleAs(deployment, "web", "kube-controller-manager", 8) }

// handOver adds an autoscaler and drops the count, as docs/keeping.md says. Helm 3 ignores field managers, so there a hold carries the count across.
func handOver(c *cell) {
	if c.tool.name == helm3.name {
		c.hold(deployment, "web", 3)
	} else {
		client, err := ownership.NewForConfig(c.Env.Config)
		require.NoError(c.T, err)
		_, err = client.Handover(c.Ctx, c.find(deployment, "web"), ownership.HandoverOptions{})
		require.NoError(c.T, err)
	}
	c.mustDeploy(release("2", fixture.NoCount), autoscaler())
	require.Equal(c.T, 3, c.count(deployment, "web"))
	c.resume(deployment, "web")
	scaleAsAutoscaler(c)
}

func upgrade(replicas int) func(*cell) framework.Exit {
	return func(c *cell) framework.Exit { return c.checkAndDeploy(release("last", replicas)) }
}

func addAutoscaler(c *cell) framework.Exit {
	return c.checkAndDeploy(release("last", fixture.NoCount), autoscaler())
}

func rollback(c *cell) framework.Exit { return c.tool.rollback(c.scene) }

// checkAndDeploy runs "owners --fail-on" before the deploy, as a pipeline would.
func (c *cell) checkAndDeploy(objects ...fixture.Object) framework.Exit {
	if objects[0].Count() == fixture.NoCount {
		c.asked = 1
	}
	c.check = new(c.replicasWith(manifests(c.T, objects), "owners -f - --fail-on=conflict,overwrite,reset "+c.tool.checkFlags))
	return c.tool.deploy(c.scene, false, objects...)
}
