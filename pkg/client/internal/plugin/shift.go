package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/truescale/truescale/pkg/client/rollover"
	"github.com/truescale/truescale/pkg/client/scaling"
)

type shiftOptions struct {
	*session
	format                   format
	dryRun                   dryRun
	waiting                  waitFlags
	strategy                 choice
	replicas                 int32
	maxSurge, maxUnavailable string
	manager                  string
	rollover                 rollover.Options
	args                     []string
}

// shiftResult is what shift did. Scripts rely on its JSON form.
type shiftResult struct {
	ending
	From     identity `json:"from"`
	To       identity `json:"to"`
	Strategy string   `json:"strategy"`
	// Replicas is null if no plan could be made.
	Replicas *int32 `json:"replicas"`
	Resumed  bool   `json:"resumed"`
	// Steps are the writes that were made.
	Steps []shiftStep `json:"steps"`
}

type shiftStep struct {
	identity
	From int32 `json:"from"`
	To   int32 `json:"to"`
}

func newShiftCommand(s *session) *cobra.Command {
	o := &shiftOptions{session: s, strategy: choice{value: string(rollover.Rolling)}}
	cmd := &cobra.Command{
		Use:   "shift FROM TO",
		Short: "Move the replicas of one workload to another",
		Long: `Move the replicas of FROM to TO, each given as TYPE/NAME. The strategy recreate stops all old pods,
waits until one new pod is available, and then starts the rest. The strategy rolling scales the two
workloads in turn, within --max-surge and --max-unavailable. After an interruption, run the same
command to go on, or swap FROM and TO to go back.

` + exitCodeHelp(),
		Example: `  kubectl replicas shift rc/web-1 rc/web-2 --strategy recreate
  kubectl replicas shift deploy/blue deploy/green --max-surge 1 --max-unavailable 0`,
		ValidArgsFunction: s.completeWorkloads(2),
		RunE:              runE(o),
	}
	o.format.addFlag(cmd)
	o.dryRun.addFlag(cmd)
	o.waiting.addFlags(cmd, 30*time.Minute)
	o.strategy.addFlag(cmd, "strategy", "", "The order in which pods are stopped and started.", string(rollover.Recreate), string(rollover.Rolling))
	addFieldManagerFlag(cmd, &o.manager)
	flags := cmd.Flags()
	flags.Int32Var(&o.replicas, "replicas", 0, "The count that TO ends with. The default is the sum of both counts when the shift began.")
	flags.StringVar(&o.maxSurge, "max-surge", "25%", "How many pods beyond the total may exist, for rolling.")
	flags.StringVar(&o.maxUnavailable, "max-unavailable", "25%", "How many of the total may be unavailable, for rolling.")
	flags.BoolVar(&o.rollover.CountOnly, "count-only", false, "Trust status.replicas alone, for kinds that report neither availability nor a pod selector.")
	return cmd
}

func (o *shiftOptions) Complete(cmd *cobra.Command, args []string) error {
	o.args = args
	o.rollover.Strategy = rollover.Strategy(o.strategy.value)
	o.rollover.TrustStatus = o.waiting.trustStatus
	changed := cmd.Flags().Changed
	if changed("replicas") {
		o.rollover.Replicas = &o.replicas
	}
	if changed("max-surge") {
		o.rollover.MaxSurge = new(intstr.Parse(o.maxSurge))
	}
	if changed("max-unavailable") {
		o.rollover.MaxUnavailable = new(intstr.Parse(o.maxUnavailable))
	}
	return nil
}

func (o *shiftOptions) Validate() error {
	if len(o.args) != 2 || !strings.Contains(o.args[0], "/") || !strings.Contains(o.args[1], "/") {
		return usagef("shift needs two workloads as TYPE/NAME, as in: kubectl replicas shift deploy/blue deploy/green")
	}
	if err := o.rollover.Validate(); err != nil {
		return usagef("%v", err)
	}
	return o.waiting.validate()
}

func (o *shiftOptions) Run(ctx context.Context) error {
	targets, err := o.resolveAll(ctx, selection{}, o.args)
	if err != nil {
		return err
	}
	if len(targets) != 2 {
		return usagef("%s is both FROM and TO", targets[0])
	}
	from, to := targets[0], targets[1]
	result := &shiftResult{From: from.identity(), To: to.identity(), Strategy: o.strategy.value, Steps: []shiftStep{}}
	var errs failures
	err = o.shift(ctx, from, to, result)
	result.ending = endingOf(err, o.dryRun)
	errs.add(err)
	if result.Replicas == nil {
		// No plan could be made, so nothing was written.
		targets = nil
	}
	errs.add(printResult(ctx, o.session, o.format, result, targets))
	return errs.orNil()
}

func (o *shiftOptions) shift(ctx context.Context, from, to *target, result *shiftResult) error {
	plan, err := o.plan(ctx, from, to)
	if err != nil {
		return err
	}
	result.Replicas, result.Resumed = &plan.Replicas, plan.Resumed
	verb := "shifting"
	if plan.Resumed {
		verb = "resuming the shift of"
	}
	o.say(o.format, "%s %d replicas from %s to %s (%s)", verb, plan.Replicas, from, to, o.rollover.Strategy)

	ctx, cancel := o.waiting.limit(ctx)
	defer cancel()
	targets := map[*scaling.Workload]*target{from.Workload: from, to.Workload: to}
	endProgress := func() { o.endProgress(from.String()); o.endProgress(to.String()) }
	err = plan.Run(ctx, rollover.RunOptions{
		FieldManager:  o.manager,
		DryRun:        o.dryRun.mode(),
		FailOnBlocker: o.waiting.failOnBlocker,
		Progress:      func(step rollover.Step, s scaling.Status) { o.showProgress(targets[step.Workload], s) },
		OnStep: func(step rollover.Step) {
			endProgress()
			if t := targets[step.Workload]; step.From != step.To {
				result.Steps = append(result.Steps, shiftStep{identity: t.identity(), From: step.From, To: step.To})
				o.say(o.format, "%s scaled from %d to %d%s", t, step.From, step.To, o.dryRun.suffix())
			}
		},
	})
	endProgress()
	if err != nil {
		return o.stopped(err, len(result.Steps) > 0 || plan.Resumed)
	}
	o.say(o.format, "%s has all %d replicas%s", to, plan.Replicas, o.dryRun.suffix())
	o.warnIfAutoscaled(ctx, from, 0)
	return nil
}

func (o *shiftOptions) plan(ctx context.Context, from, to *target) (*rollover.Plan, error) {
	// NewPlan reads both workloads too. They are read here first so that a missing one gets the same error
	// message as in the other subcommands.
	for _, t := range []*target{from, to} {
		if _, err := t.Status(ctx); err != nil {
			return nil, t.explain(err)
		}
		// The server would refuse to scale a held workload, but perhaps only when the shift is halfway.
		if err := o.errIfHeld(ctx, t); err != nil {
			return nil, t.explain(err)
		}
		o.warnIfControlled(ctx, t)
		// Each of the two has pods during the shift, so its autoscaler is at work.
		o.warnIfAutoscaled(ctx, t, 1)
	}
	plan, err := rollover.NewPlan(ctx, from.Workload, to.Workload, o.rollover)
	if cannotTell, ok := errors.AsType[*scaling.CannotTellError](err); ok && cannotTell.Goal != scaling.Counted {
		return nil, fmt.Errorf("%w (--trust-status goes by what the status shows, and --count-only by the count alone)", err)
	}
	return plan, err
}

// stopped rewords the error that ended a shift. If the shift is halfway, it says how to go on.
func (o *shiftOptions) stopped(err error, halfway bool) error {
	switch {
	case errors.Is(err, context.Canceled):
		err = errInterrupted
	case errors.Is(err, context.DeadlineExceeded) && !is[*scaling.TimeoutError](err):
		err = &overdueError{err}
	}
	if !halfway || o.dryRun.active() {
		return err
	}
	return fmt.Errorf("%w; run the same command to go on, or swap FROM and TO to go back", err)
}
