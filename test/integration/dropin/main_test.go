package dropin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/internal/controlplane"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

var (
	// full has the optional features on.
	full = declare(setup{oneEtcd: true, audit: true, flags: []string{
		"--feature-gates=CBORServingAndStorage=true",
		"--encryption-provider-config=testdata/encryption.yaml",
		"--token-auth-file=testdata/tokens.csv",
	}})
	// lean has the watch cache and one scalable kind off. Each server has an etcd of its own, which
	// shows what it creates by itself.
	lean = declare(setup{flags: []string{"--watch-cache=false", "--runtime-config=apps/v1/statefulsets=false"}})
	// gatesOff has default flags, and all of truescale's gates off.
	gatesOff = declare(setup{oneEtcd: true, ourFlags: []string{
		"--feature-gates=ScaleFieldManager=false,DaemonSetScale=false,WriteTurns=false",
	}})
)

// twoVersions is served as v2, and as v1, which is deprecated.
var twoVersions = workload.NewCustom("Twice", "spec.replicas", workload.Plain.Schema.Properties, func(k *workload.Kind) {
	k.Versions = []workload.Version{{Name: "v2", Count: k.CountPath()}, {Name: "v1", Count: k.CountPath()}}
})

// customKinds are installed in every pair.
var customKinds = []workload.Kind{workload.Plain, workload.Global, twoVersions}

// everyKind is the kinds whose replies are compared.
var everyKind = append(workload.BuiltIn(), workload.Plain, workload.Global, through("v1", twoVersions))

// through returns the kind as seen through one of its versions.
func through(version string, kind workload.Kind) workload.Kind {
	kind.Name += "-" + version
	kind.Versions = []workload.Version{kind.Version(version)}
	return kind
}

// cleanups run when all tests have ended.
var cleanups struct {
	sync.Mutex
	funcs []func() error
}

func atExit(cleanup func() error) {
	cleanups.Lock()
	defer cleanups.Unlock()
	cleanups.funcs = append(cleanups.funcs, cleanup)
}

func TestMain(m *testing.M) {
	ctrllog.SetLogger(klog.Background())
	code := m.Run()
	for _, cleanup := range slices.Backward(cleanups.funcs) {
		if err := cleanup(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// setup says how to run a pair.
type setup struct {
	// flags are for both servers, and ourFlags for ours alone.
	flags, ourFlags []string
	oneEtcd, audit  bool
}

// pair is our server and the stock one, with the same flags.
type pair struct {
	ours, stock *server
	oneEtcd     bool
}

type server struct {
	*controlplane.APIServer
	*framework.Caller
	plane    *controlplane.ControlPlane
	auditLog string
}

// declare returns a pair that starts on first use.
func declare(s setup) func(*testing.T) *pair {
	start := sync.OnceValues(func() (*pair, error) { return s.start(context.Background()) })
	return func(t *testing.T) *pair {
		t.Helper()
		p, err := start()
		require.NoError(t, err, "starting the servers")
		return p
	}
}

func (s setup) start(ctx context.Context) (p *pair, err error) {
	p = &pair{oneEtcd: s.oneEtcd}
	if p.stock, err = s.startServer(ctx, build.StockAPIServer, s.flags, nil); err != nil {
		return nil, err
	}
	var shared *controlplane.ControlPlane
	if s.oneEtcd {
		shared = p.stock.plane
	}
	p.ours, err = s.startServer(ctx, build.APIServer, slices.Concat(s.flags, s.ourFlags), shared)
	return p, err
}

// startServer starts a server on the etcd of plane or, if that is nil, on a new one.
func (s setup) startServer(ctx context.Context, program build.Program, flags []string, plane *controlplane.ControlPlane) (*server, error) {
	binary, serverErr := build.Ensure(ctx, program)
	etcd, etcdErr := build.Ensure(ctx, build.Etcd)
	if err := errors.Join(serverErr, etcdErr); err != nil {
		return nil, err
	}
	started, command := &server{plane: plane}, controlplane.Command{Path: binary, Flags: flags}
	if s.audit {
		dir, err := os.MkdirTemp("", "audit-")
		if err != nil {
			return nil, err
		}
		atExit(func() error { return os.RemoveAll(dir) })
		started.auditLog = filepath.Join(dir, "audit.log")
		command.Flags = slices.Concat(flags, []string{"--audit-policy-file=testdata/audit.yaml", "--audit-log-path=" + started.auditLog})
	}
	if err := started.run(ctx, etcd, command); err != nil {
		return nil, err
	}
	return started, started.environment().InstallCRDs(ctx, definitions()...)
}

func (s *server) run(ctx context.Context, etcd string, command controlplane.Command) (err error) {
	if s.plane != nil {
		s.APIServer, err = s.plane.AddAPIServer(ctx, command)
	} else if s.plane, err = controlplane.Start(ctx, controlplane.Options{Etcd: controlplane.Command{Path: etcd}, APIServer: command}); err == nil {
		s.APIServer = s.plane.APIServer
		atExit(s.plane.Stop)
	}
	if err == nil {
		s.Caller, err = framework.NewCaller(s.Config)
	}
	return err
}

// environment gives the server the helpers that need only its Config.
func (s *server) environment() *testenv.Environment { return &testenv.Environment{Config: s.Config} }

func definitions() []*apiextensionsv1.CustomResourceDefinition {
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, kind := range customKinds {
		crd := kind.Definition()
		if len(crd.Spec.Versions) > 1 {
			crd.Spec.Versions[1].Deprecated = true
		}
		crds = append(crds, crd)
	}
	return crds
}
