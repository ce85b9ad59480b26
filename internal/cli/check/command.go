package check

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/truescale/truescale/internal/conformance"
)

const long = `Say which /scale guarantees hold on a cluster.

The check plays named scenarios, and random histories that compare each write to
/scale with the same write on the main resource. It works in a namespace of its
own, runs no pod, and removes all that it made, also on Ctrl-C. It needs the
right to get, create and delete namespaces, and to write workloads in them.

Exit codes:
  0  all that was asked for holds
  1  a guarantee fails
  2  could not check, or not all: no connection, a missing right, bad usage,
     an interrupt, or something was left behind`

const examples = `  # The built-in kinds, on the current context
  truescale check

  # Also custom resources and admission policies
  truescale check --context staging --cluster-scoped

  # Your own kind, on a copy of its definition
  truescale check --cluster-scoped --sample my-database.yaml

  # One guarantee
  truescale check --rows 2 --kinds deployment --histories 0 -o json`

type flags struct {
	conformance.Options
	kubeconfig string
	context    string
	sample     string
	output     string
	qps        int
}

// NewCommand returns "truescale check". Its errors have an ExitCode method.
func NewCommand() *cobra.Command {
	var f flags
	cmd := &cobra.Command{
		Use:          "check",
		Short:        "Say which /scale guarantees hold on a cluster",
		Long:         long,
		Example:      examples,
		SilenceUsage: true,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return couldNotCheck(fmt.Errorf("unexpected argument %q: name the cluster with --kubeconfig or --context", args[0]))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("seed") {
				// The seed is small enough to type, and every JSON parser reads it exactly.
				f.Seed = rand.Uint64N(1_000_000)
			}
			report, err := f.run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
			if err != nil {
				return couldNotCheck(err)
			}
			return verdict(report)
		},
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return couldNotCheck(err) })

	set := cmd.Flags()
	set.StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig file (default $KUBECONFIG, or ~/.kube/config)")
	set.StringVar(&f.context, "context", "", "kubeconfig context (default the current one)")
	set.BoolVar(&f.ClusterScoped, "cluster-scoped", false, "also make CustomResourceDefinitions and admission policies, to check custom resources and admission")
	set.StringSliceVar(&f.Kinds, "kinds", nil, "check only these kinds: "+strings.Join(conformance.KindNames(), ", "))
	set.StringVar(&f.sample, "sample", "", "check the custom kind of the object in this manifest, and only those others that --kinds names")
	set.IntSliceVar(&f.Rows, "rows", nil, "play only the scenarios with these numbers (default all)")
	set.Lookup("rows").DefValue = "0" // Keeps "(default [])" out of the help.
	set.IntVar(&f.Histories, "histories", 100, "number of random histories")
	set.Uint64Var(&f.Seed, "seed", 0, "seed of the histories (default random)")
	set.IntVar(&f.qps, "qps", 100, "most requests a second, or 0 for no limit")
	set.StringVarP(&f.output, "output", "o", "table", "table or json")
	return cmd
}

func (f *flags) run(ctx context.Context, stdout, stderr io.Writer) (*conformance.Report, error) {
	write, known := map[string]func(io.Writer, *conformance.Report) error{"table": writeTable, "json": writeJSON}[f.output]
	if !known {
		return nil, fmt.Errorf("there is no output format %q: use table or json", f.output)
	}
	if err := f.Validate(); err != nil {
		return nil, err
	}
	config, err := f.restConfig()
	if err != nil {
		return nil, err
	}

	ctx, stop := interruptible(ctx)
	defer stop()
	if f.sample != "" {
		kind, err := loadSample(ctx, config, f.sample)
		if err != nil {
			return nil, fmt.Errorf("--sample %s: %w", f.sample, err)
		}
		f.Sample = &kind
	}
	f.Progress = newProgress(stderr, config.Host).show
	report, err := conformance.Run(ctx, config, f.Options)
	if err != nil {
		return nil, err
	}
	if err := write(stdout, report); err != nil {
		return nil, errors.Join(fmt.Errorf("writing the report: %w", err), verdict(report))
	}
	return report, nil
}

func (f *flags) restConfig() (*rest.Config, error) {
	if f.qps < 0 {
		return nil, fmt.Errorf("--qps is %d: use a positive number, or 0 for no limit", f.qps)
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster to check: set KUBECONFIG, or pass --kubeconfig or --context")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.UserAgent = "truescale-check"
	// All clients share one rate limiter, so that the limit holds for their sum.
	config.QPS = -1
	if f.qps > 0 {
		config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(float32(f.qps), f.qps)
	}
	return config, nil
}

// interruptible returns a context that is cancelled by Ctrl-C, by SIGTERM, or when the terminal is
// closed. The check then cleans up, and only a second Ctrl-C ends the process before it has finished.
func interruptible(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	keyboard, others := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(keyboard, os.Interrupt)
	signal.Notify(others, syscall.SIGTERM, syscall.SIGHUP)
	// By default, writing progress to a closed pipe would end the process before it has cleaned up.
	signal.Ignore(syscall.SIGPIPE)
	go func() {
		select {
		case <-keyboard:
		case <-others:
		case <-ctx.Done():
		}
		signal.Stop(keyboard)
		cancel(errors.New("interrupted"))
	}()
	return ctx, func() {
		cancel(nil)
		signal.Stop(others)
	}
}

func writeJSON(out io.Writer, report *conformance.Report) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}
