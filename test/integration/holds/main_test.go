package holds

import (
	"context"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

func TestMain(m *testing.M) {
	// Each write to a held workload gets a warning, which client-go would log.
	rest.SetDefaultWarningHandler(rest.NoWarnings{})
	framework.AtExit(func() error { return os.RemoveAll(auditLog) })
	fixture.Main(m)
}

var (
	replicaHold = fixture.Kind{APIVersion: "holds.truescale/v1", Name: "ReplicaHold", CountPath: []string{"spec", "replicas"}}
	fleet       = fixture.Kind{APIVersion: "holds.example.com/v1", Name: "Fleet", CountPath: []string{"spec", "a", "b", "c", "d", "count"}}
	pool        = fixture.Kind{APIVersion: "holds.example.com/v1", Name: "Pool", CountPath: []string{"spec", "nodes", "count"}}
	deployment  = fixture.Deployment

	// betaPolicyFlags turn mutating policies on in Kubernetes 1.34 and 1.35.
	betaPolicyFlags = []string{"--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true"}

	stock = newCluster(testenv.Options{Stock: true, Flags: stockFlags()})
	ours  = newCluster(testenv.Options{Flags: []string{"--audit-policy-file=testdata/audit.yaml", "--audit-log-path=" + auditLog}})
)

// underTest returns the cluster for the tests of what does not depend on the server.
func underTest() *cluster {
	if framework.OtherRelease() {
		return stock
	}
	return ours
}

// onBoth runs a test where the policies enforce holds and the client reconciles, and where the server does both.
func onBoth(t *testing.T, test func(*testing.T, *scene)) {
	t.Parallel()
	t.Run("stock", func(t *testing.T) { test(t, stock.scene(t)) })
	if !framework.OtherRelease() {
		t.Run("ours", func(t *testing.T) { test(t, ours.scene(t)) })
	}
}

func newCluster(opts testenv.Options) *cluster {
	opts.Controllers, opts.Nodes = true, 1
	opts.CRDPaths = []string{"../scaling/testdata/crds.yaml", "testdata/crds.yaml"}
	opts.ControllerManagerFlags = []string{"--horizontal-pod-autoscaler-sync-period=1s", "--kube-api-qps=200", "--kube-api-burst=200"}
	return &cluster{Lazy: framework.Shared(opts)}
}

func stockFlags() []string {
	if framework.OtherRelease() {
		return betaPolicyFlags
	}
	return nil
}

// cluster has holds installed by the first test that asks for a scene.
type cluster struct {
	*framework.Lazy
	install    sync.Once
	installErr error
}

func (c *cluster) scene(t *testing.T) *scene {
	t.Helper()
	s := (&scene{Scene: fixture.New(t, c.Lazy)}).as(c.Get(t).Config)
	s.IsStock = c == stock
	c.install.Do(func() { c.installErr = s.holds.Install(context.Background()) })
	require.NoError(t, c.installErr)
	return s
}

// newScene makes t parallel, and gives it a namespace on the cluster that this run tests.
func newScene(t *testing.T) *scene {
	t.Helper()
	return underTest().scene(t)
}
