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

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

var (
	seed         = flag.Uint64("seed", 1, "the seed of the fault test's requests")
	faultRounds  = flag.Int("rounds", 6, "how often the fault test goes through its faults")
	serverBinary = flag.String("server", "", "the absolute path of a kube-apiserver to test in place of the one built from this tree")
)

const (
	namespace = "default"
	image     = "image.invalid/none:1"
	// defaultCount is the default replica count of both kinds.
	defaultCount = 1
)

var (
	customKind = workload.Defaulted
	kinds      = []workload.Kind{workload.Deployment, customKind}
)

func TestMain(m *testing.M) { framework.Main(m) }

// underTest returns the options of the server under test, which serves customKind.
func underTest(flags ...string) framework.ServerOptions {
	return framework.ServerOptions{Binary: *serverBinary, Flags: flags, CRDs: []*apiextensionsv1.CustomResourceDefinition{customKind.Definition()}}
}

const withCBOR = "--feature-gates=CBORServingAndStorage=true"

// sharedServer is for the tests that kill nothing.
var sharedServer = framework.Once(func(ctx context.Context) (*framework.Server, error) {
	server, err := framework.NewServer(ctx, underTest(withCBOR))
	if err == nil {
		framework.AtExit(func() error { return errors.Join(checkLogs(server), server.Plane.Stop()) })
	}
	return server, err
})

// sharedPair returns the shared server, and a stock server on the same etcd.
func sharedPair(t testing.TB) (ours, stock *framework.Server) {
	ours = sharedServer(t)
	startStock.Do(func() {
		opts := underTest(withCBOR)
		opts.Binary, opts.Stock, opts.Beside = "", true, ours
		sharedStock = framework.StartServer(t, opts)
	})
	require.NotNil(t, sharedStock, "the stock server did not start")
	return ours, sharedStock
}

var (
	startStock  sync.Once
	sharedStock *framework.Server
)

// alarm matches the start of a race report or of a recovered panic, with the lines that follow.
var alarm = regexp.MustCompile(`(WARNING: DATA RACE|Observed a panic|apiserver panic'd|http2: panic serving).*(\n.*){0,80}`)

// malformedPatch matches the one panic that is expected. Kubernetes' strategic merge library panics on some
// patches. Our server logs that and answers 400, where stock drops the connection.
var malformedPatch = regexp.MustCompile(`Observed a panic while applying a patch to a Scale.*strategic-merge-patch.*`)

// checkLogs returns an error if this server, or another on its etcd, logged a data race or a panic.
func checkLogs(server *framework.Server) error {
	logs, err := filepath.Glob(filepath.Join(server.Plane.Dir(), "logs", "kube-apiserver*.log"))
	if len(logs) == 0 {
		err = errors.Join(err, errors.New("found no log of an API server"))
	}
	for _, log := range logs {
		content, readErr := os.ReadFile(log)
		err = errors.Join(err, readErr)
		for _, report := range alarm.FindAll(malformedPatch.ReplaceAll(content, nil), 5) {
			err = errors.Join(err, fmt.Errorf("%s: %s", filepath.Base(log), report))
		}
	}
	return err
}
