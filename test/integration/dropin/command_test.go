package dropin

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
	"github.com/truescale/truescale/test/integration/framework"
)

var logHeader = regexp.MustCompile(`(?m)^([IWEF])\d{4} [\d:.]+ +\d+ \S+\] `)

func runBinary(t *testing.T, program programs.Program, args ...string) framework.Exit {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), framework.Program(t, program), args...)
	cmd.Dir = t.TempDir()
	exit := framework.Run(t, cmd)
	exit.Stderr = logHeader.ReplaceAllString(exit.Stderr, "$1 ")
	return exit
}

func TestHelpAddsOnlyOurGates(t *testing.T) {
	stock, ours := runBinary(t, programs.StockAPIServer, "--help"), runBinary(t, programs.APIServer, "--help")
	var gates int
	ours.Stdout, gates = withoutLines(ours.Stdout, ourGates)
	assert.Len(t, ourGates, gates, "--help gives each gate a line")
	assert.Contains(t, stock.Stdout, "--etcd-servers")
	same(t, stock, ours, "--help")
}

func TestVersionFlagAddsOnlyASuffix(t *testing.T) {
	want := runBinary(t, programs.StockAPIServer, "--version")
	want.Stdout = strings.TrimSpace(want.Stdout) + ourVersionSuffix + "\n"
	same(t, want, runBinary(t, programs.APIServer, "--version"), "--version")
}

func TestBadCommandLinesFailAlike(t *testing.T) {
	for name, args := range map[string][]string{
		"an argument":           {"serve"},
		"an unknown flag":       {"--no-such-flag"},
		"a bad value":           {"--request-timeout=soon"},
		"an unknown gate":       {"--feature-gates=NoSuchGate=true"},
		"an unknown log format": {"--logging-format=xml"},
		"no etcd":               {"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--cert-dir=."},
	} {
		t.Run(name, func(t *testing.T) {
			stock, ours := runBinary(t, programs.StockAPIServer, args...), runBinary(t, programs.APIServer, args...)
			ours.Stderr, _ = withoutLines(ours.Stderr, ourGates)
			assert.Equal(t, 1, stock.Code)
			same(t, stock, ours, "the failure")
		})
	}
}
