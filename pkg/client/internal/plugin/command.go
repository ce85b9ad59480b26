package plugin

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"
)

// completerName is the executable that kubectl runs to complete the plugin's arguments.
const completerName = "kubectl_complete-replicas"

// options is the state of one subcommand, in kubectl's pattern.
type options interface {
	// Complete fills in what follows from the arguments and flags.
	Complete(cmd *cobra.Command, args []string) error
	// Validate checks the command line. Like Complete, it does not need a cluster.
	Validate() error
	// Run connects to the cluster and does the work.
	Run(ctx context.Context) error
}

// runE returns the RunE of the subcommand that o belongs to.
func runE(o options) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := o.Complete(cmd, args); err != nil {
			return err
		}
		if err := o.Validate(); err != nil {
			return err
		}
		return o.Run(cmd.Context())
	}
}

// Main runs the plugin with a process's arguments and streams, and returns its exit code.
func Main(argv []string, streams genericiooptions.IOStreams) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// Some of cli-runtime's requests cannot be cancelled. So after the first signal the handler is removed,
	// and a second signal ends the process.
	context.AfterFunc(ctx, stop)

	args := argv[1:]
	if strings.TrimSuffix(filepath.Base(argv[0]), ".exe") == completerName {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	out := newConsole(streams)
	defer out.close()
	root := newRootCommand(newSession(out))
	root.SetArgs(args)
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	return exitCode(out, root.ExecuteContext(ctx))
}

func newRootCommand(s *session) *cobra.Command {
	root := &cobra.Command{
		Use:         "kubectl-replicas",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl replicas"},
		Short:       "See, set, hold and hand over the replica count of any scalable workload",
		Long: "See who owns a workload's replica count, set it and wait for the pods, hold it through deploys, and\n" +
			"move it between a manifest and an autoscaler without losing any pods.\n\n" + exitCodeHelp(),
		Version:                    version(),
		Args:                       noUnknownCommand,
		RunE:                       func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		SuggestionsMinimumDistance: 2,
		SilenceErrors:              true,
		SilenceUsage:               true,
	}
	s.flags.AddFlags(root.PersistentFlags())
	addVerbosity(root)
	root.SetFlagErrorFunc(flagError)
	root.AddCommand(newOwnersCommand(s), newSetCommand(s), newHandoverCommand(s), newReleaseCommand(s), newShiftCommand(s))
	root.AddCommand(newInstallCommand(s), newUninstallCommand(s), newHoldCommand(s), newResumeCommand(s), newHoldsCommand(s), newControllerCommand(s))
	s.completeConnectionFlags(root)
	return root
}

// addVerbosity adds kubectl's -v. Without that flag client-go's log is switched off, because it would
// repeat the errors that the plugin prints.
func addVerbosity(root *cobra.Command) {
	logFlags := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(logFlags)
	root.PersistentFlags().AddGoFlag(logFlags.Lookup("v"))
	root.PersistentPreRun = func(*cobra.Command, []string) {
		if !klog.V(1).Enabled() {
			klog.SetLogger(klog.Logger{})
		}
	}
}

func noUnknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	hint := "see kubectl replicas --help"
	if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
		hint = fmt.Sprintf("did you mean %q?", similar[0])
	}
	return usagef("unknown command %q; %s", args[0], hint)
}

// negativeNumber matches the error for a negative replica count, which the flag parser takes for a flag.
var negativeNumber = regexp.MustCompile(`^unknown shorthand flag: '\d' in (-\d+)$`)

func flagError(cmd *cobra.Command, err error) error {
	if match := negativeNumber.FindStringSubmatch(err.Error()); match != nil {
		return badCount(match[1])
	}
	return usagef("%v; see %s --help", err, cmd.CommandPath())
}
