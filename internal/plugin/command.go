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
	"k8s.io/klog/v2"
)

// completerName is the executable that kubectl runs to complete the plugin's arguments.
const completerName = "kubectl_complete-replicas"

// Main runs the plugin with a process's arguments, and returns its exit code.
func Main(argv []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// Some of cli-runtime's requests take no context, so a second signal must end the process.
	context.AfterFunc(ctx, stop)

	args := argv[1:]
	if strings.TrimSuffix(filepath.Base(argv[0]), ".exe") == completerName {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	out := newConsole(os.Stdout, os.Stderr)
	defer out.close()
	root := newRootCommand(newSession(out))
	root.SetArgs(args)
	return exitCode(out, root.ExecuteContext(ctx))
}

func newRootCommand(s *session) *cobra.Command {
	root := &cobra.Command{
		Use:         "kubectl-replicas",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl replicas"},
		Short:       "See, set and hand over the replica count of any scalable workload",
		Long: "See who owns a workload's replica count, set it and wait for the pods, and move it between a\n" +
			"manifest and an autoscaler without losing any.\n\n" + exitCodeHelp(),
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
	s.completeConnectionFlags(root)
	return root
}

// addVerbosity adds kubectl's -v. Without it client-go's log stays silent, since it repeats our errors.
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
	hint := "use owners, set, handover, release or shift"
	if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
		hint = fmt.Sprintf("did you mean %q?", similar[0])
	}
	return usagef("unknown command %q; %s", args[0], hint)
}

var negativeNumber = regexp.MustCompile(`^unknown shorthand flag: '\d' in (-\d+)$`)

func flagError(cmd *cobra.Command, err error) error {
	if match := negativeNumber.FindStringSubmatch(err.Error()); match != nil {
		return badCount(match[1])
	}
	return usagef("%v; see %s --help", err, cmd.CommandPath())
}
