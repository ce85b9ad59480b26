// Command conform runs "truescale check" on a kube-apiserver that was built from the upstream series.
//
//	go run ./hack/upstream/conform --mends ROWS --improves ROWS [--gates GATES] BIN SERVER
//
// BIN is the folder of our own programs, with the unmodified server in its folder "stock". With no gate on, SERVER
// must answer as that one does, except in the given rows. With GATES on, it must pass every check but one.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/truescale/truescale/internal/conformance"
	"github.com/truescale/truescale/pkg/testenv"
)

// unsetRow reads the /scale of a custom resource that has no count. The series keeps the documented error for that.
const unsetRow = 9

func main() {
	mends := pflag.IntSlice("mends", nil, "The rows that fail on stock and must pass.")
	improves := pflag.IntSlice("improves", nil, "The rows in which some cases must get further than on stock.")
	gates := pflag.String("gates", "", "The feature gates with which the checks must pass.")
	if pflag.Parse(); pflag.NArg() != 2 {
		pflag.Usage()
		os.Exit(2)
	}
	ctrllog.SetLogger(klog.Background())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, pflag.Arg(0), pflag.Arg(1), *gates, expectation{mends: *mends, improves: *improves})
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "conform:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, bin, server, gates string, expected expectation) error {
	if gates != "" {
		report, err := check(ctx, testenv.Options{BinDir: bin, ServerBinary: server, Flags: []string{"--feature-gates=" + gates}}, "--seed=1")
		if err != nil {
			return err
		}
		cases, passes := 0, report.Histories.Result == conformance.Passed && len(report.Errors) == 0
		for _, row := range report.Scenarios {
			cases += row.Passed
			passes = passes && (row.Result == conformance.Passed) == (row.Row != unsetRow)
		}
		if !passes {
			details, _ := json.MarshalIndent(report, "", "  ")
			return fmt.Errorf("the server does not pass with %s:\n%s", gates, details)
		}
		fmt.Printf("With %s, every row but %d passes: %d cases and %d histories.\n", gates, unsetRow, cases, report.Histories.Passed)
	}

	off, err := check(ctx, testenv.Options{BinDir: bin, ServerBinary: server}, "--histories=0")
	if err != nil {
		return err
	}
	unmodified, err := check(ctx, testenv.Options{BinDir: bin, ServerBinary: filepath.Join(bin, "stock", "kube-apiserver")}, "--histories=0")
	if err != nil {
		return err
	}
	changes, err := expected.compare(unmodified.Scenarios, off.Scenarios)
	fmt.Printf("With no gate on, these rows differ from stock:\n%s\n", strings.Join(changes, "\n"))
	return err
}

// check returns the report of a complete run on a new cluster, whether its checks passed or failed.
func check(ctx context.Context, options testenv.Options, flags ...string) (report conformance.Report, err error) {
	cluster, err := testenv.New(ctx, options)
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()

	args := append([]string{"check", "--kubeconfig", cluster.Kubeconfig, "--cluster-scoped", "--qps=0", "--output=json"}, flags...)
	cmd := exec.CommandContext(ctx, filepath.Join(options.BinDir, "truescale"), args...)
	var progress strings.Builder
	cmd.Stderr = &progress
	output, err := cmd.Output()
	// The exit code 1 means that a guarantee fails, which is for the caller to judge.
	if err != nil && cmd.ProcessState.ExitCode() != 1 {
		return report, fmt.Errorf("checking %s: %w\n%s", options.ServerBinary, err, &progress)
	}
	err = json.Unmarshal(output, &report)
	return report, err
}
