package robustness

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/internal/controlplane"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

var (
	long         = flag.Bool("long", false, "run the tests at full size")
	seed         = flag.Uint64("seed", 1, "the seed of the fault test's requests")
	serverBinary = flag.String("server", "", "the absolute path of a kube-apiserver to test in place of the one built from this tree")
)

const (
	namespace = "default"
	image     = "image.invalid/none:1"
	// defaultCount is that of both kinds.
	defaultCount = 1
)

var (
	customKind = workload.Defaulted
	kinds      = []workload.Kind{workload.Deployment, customKind}
)

// sized picks a size by the -long flag.
func sized(short, full int) int {
	if *long {
		return full
	}
	return short
}

// server is a kube-apiserver and its administrator.
type server struct {
	*controlplane.APIServer
	*framework.Caller
}

// must sends a call that has to succeed.
func (s server) must(t require.TestingT, call framework.Call) string {
	reply, err := s.Send(context.Background(), call)
	require.NoError(t, err, "%s", call)
	require.Less(t, reply.Code, 300, "%s: %s", call, reply.Body)
	return reply.Body
}

// expect sends a call that has to get the status code.
func (s server) expect(t require.TestingT, call framework.Call, code int) {
	reply, err := s.Send(context.Background(), call)
	require.NoError(t, err, "%s", call)
	require.Equal(t, code, reply.Code, "%s: %s", call, reply.Body)
}

// await repeats a call until it gets the status code.
func (s server) await(t *testing.T, call framework.Call, code int) {
	require.EventuallyWithT(t, func(c *assert.CollectT) { s.expect(c, call, code) }, patience, tick)
}

// cluster is an etcd with API servers, which serve customKind.
type cluster struct {
	*controlplane.ControlPlane
	command controlplane.Command
	servers []server
}

// startCluster starts one server under test. With a dir, etcd waits for the disk.
func startCluster(ctx context.Context, dir string, flags ...string) (*cluster, error) {
	c := &cluster{command: controlplane.Command{Path: *serverBinary, Flags: flags}}
	etcd, err := build.Ensure(ctx, build.Etcd)
	if err == nil && c.command.Path == "" {
		c.command.Path, err = build.Ensure(ctx, build.APIServer)
	}
	if err != nil {
		return nil, err
	}
	c.ControlPlane, err = controlplane.Start(ctx, controlplane.Options{Dir: dir, Etcd: controlplane.Command{Path: etcd}, APIServer: c.command})
	if err != nil {
		return nil, err
	}
	if _, err := c.adopt(ctx, c.APIServer); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// add starts one more server, with the flags of the first.
func (c *cluster) add(ctx context.Context, binary string) (server, error) {
	started, err := c.AddAPIServer(ctx, controlplane.Command{Path: binary, Flags: c.command.Flags})
	if err != nil {
		return server{}, err
	}
	return c.adopt(ctx, started)
}

func (c *cluster) adopt(ctx context.Context, started *controlplane.APIServer) (server, error) {
	caller, err := framework.NewCaller(started.Config)
	if err != nil {
		return server{}, err
	}
	s := server{APIServer: started, Caller: caller}
	c.servers = append(c.servers, s)
	return s, (&testenv.Environment{Config: s.Config}).InstallCRDs(ctx, customKind.Definition())
}

// alarm matches the start of a race report or of a recovered panic, with the lines that follow.
var alarm = regexp.MustCompile(`(WARNING: DATA RACE|Observed a panic|apiserver panic'd|http2: panic serving).*(\n.*){0,80}`)

// close stops the cluster. It fails if a server crashed, or logged a data race or a panic.
func (c *cluster) close() error {
	logs, err := filepath.Glob(filepath.Join(c.Dir(), "logs", "kube-apiserver*.log"))
	if len(logs) != len(c.servers) {
		err = errors.Join(err, fmt.Errorf("found %d logs of %d servers", len(logs), len(c.servers)))
	}
	for _, log := range logs {
		content, readErr := os.ReadFile(log)
		err = errors.Join(err, readErr)
		for _, report := range alarm.FindAll(content, 5) {
			err = errors.Join(err, fmt.Errorf("%s: %s", filepath.Base(log), report))
		}
	}
	return errors.Join(err, c.Stop())
}

// shared is for the tests that kill nothing. Its first server is ours. Its second, if a test has
// asked for it, is stock.
var shared *cluster

var (
	startShared = sync.OnceValue(func() (err error) {
		shared, err = startCluster(context.Background(), "", "--feature-gates=CBORServingAndStorage=true")
		return err
	})
	startStock = sync.OnceValues(func() (server, error) {
		binary, err := build.Ensure(context.Background(), build.StockAPIServer)
		if err != nil {
			return server{}, err
		}
		return shared.add(context.Background(), binary)
	})
)

func sharedServer(t testing.TB) server {
	require.NoError(t, startShared())
	return shared.servers[0]
}

func sharedPair(t testing.TB) (ours, stock server) {
	ours = sharedServer(t)
	stock, err := startStock()
	require.NoError(t, err)
	return ours, stock
}

func TestMain(m *testing.M) {
	ctrllog.SetLogger(klog.Background())
	code := m.Run()
	if shared != nil {
		if err := shared.close(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}
