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

type shiftCommand struct {
	*session
	format                   format
	dryRun                   dryRun
	waiting                  waitFlags
	strategy                 choice
	replicas                 int32
	maxSurge, maxUnavailable string
	manager                  string
	countOnly                bool
}

// shiftResult is what shift did. Its JSON form is a promise to scripts.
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
	c := &shiftCommand{session: s, strategy: choice{value: string(rollover.Rolling)}}
	cmd := &cobra.Command{
		Use:   "shift FROM TO",
		Short: "Move the replicas of one workload to another",
		Long: `Move the replicas of FROM to TO, each given as TYPE/NAME. The strategy recreate stops all old pods,
has one new pod accepted, and then starts the rest. The strategy rolling takes turns, within
--max-surge and --max-unavailable. After an interruption, run the same command to go on, or swap
FROM and TO to go back.

` + exitCodeHelp(),
		Example: `  kubectl replicas shift rc/web-1 rc/web-2 --strategy recreate
  kubectl replicas shift deploy/blue deploy/green --max-surge 1 --max-unavailable 0`,
		ValidArgsFunction: s.completeWorkloads(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			opts, err := c.parse(cmd, args)
			if err != nil {
				return err
			}
			return c.run(cmd.Context(), args, opts)
		},
	}
	c.format.addFlag(cmd)
	c.dryRun.addFlag(cmd)
	c.waiting.addFlags(cmd, 30*time.Minute)
	c.strategy.addFlag(cmd, "strategy", "", "The order in which pods are stopped and started.", string(rollover.Recreate), string(rollover.Rolling))
	addFieldManagerFlag(cmd, &c.manager)
	flags := cmd.Flags()
	flags.Int32Var(&c.replicas, "replicas", 0, "The count that TO ends with. The default is the sum of both counts when the shift began.")
	flags.StringVar(&c.maxSurge, "max-surge", "25%", "How many pods beyond the total may exist, for rolling.")
	flags.StringVar(&c.maxUnavailable, "max-unavailable", "25%", "How many of the total may be unavailable, for rolling.")
	flags.BoolVar(&c.countOnly, "count-only", false, "Trust status.replicas alone, for kinds that report neither availability nor a pod selector.")
	return cmd
}

func (c *shiftCommand) parse(cmd *cobra.Command, args []string) (rollover.Options, error) {
	opts := rollover.Options{Strategy: rollover.Strategy(c.strategy.value), CountOnly: c.countOnly}
	if len(args) != 2 || !strings.Contains(args[0], "/") || !strings.Contains(args[1], "/") {
		return opts, usagef("shift needs two workloads as TYPE/NAME, as in: kubectl replicas shift deploy/blue deploy/green")
	}
	changed := cmd.Flags().Changed
	if changed("replicas") {
		opts.Replicas = &c.replicas
	}
	if changed("max-surge") {
		opts.MaxSurge = new(intstr.Parse(c.maxSurge))
	}
	if changed("max-unavailable") {
		opts.MaxUnavailable = new(intstr.Parse(c.maxUnavailable))
	}
	if err := opts.Validate(); err != nil {
		return opts, usagef("%v", err)
	}
	return opts, c.waiting.validate()
}

func (c *shiftCommand) run(ctx context.Context, args []string, opts rollover.Options) error {
	targets, err := c.resolveAll(ctx, selection{}, args)
	if err != nil {
		return err
	}
	if len(targets) != 2 {
		return usagef("%s is both FROM and TO", targets[0])
	}
	from, to := targets[0], targets[1]
	result := &shiftResult{From: from.identity(), To: to.identity(), Strategy: c.strategy.value, Steps: []shiftStep{}}
	var errs failures
	err = c.shift(ctx, from, to, opts, result)
	result.ending = endingOf(err, c.dryRun)
	errs.add(err)
	if c.format.structured() {
		errs.add(printDocument(c.console, c.format, result))
	} else if c.format.wide() && result.Replicas != nil {
		errs.add(c.printOwnersAfterWrite(ctx, targets))
	}
	return errs.orNil()
}

func (c *shiftCommand) shift(ctx context.Context, from, to *target, opts rollover.Options, result *shiftResult) error {
	plan, err := c.plan(ctx, from, to, opts)
	if err != nil {
		return err
	}
	result.Replicas, result.Resumed = &plan.Replicas, plan.Resumed
	verb := "shifting"
	if plan.Resumed {
		verb = "resuming the shift of"
	}
	c.say(c.format, "%s %d replicas from %s to %s (%s)", verb, plan.Replicas, from, to, opts.Strategy)

	ctx, cancel := c.waiting.limit(ctx)
	defer cancel()
	targets := map[*scaling.Workload]*target{from.Workload: from, to.Workload: to}
	endProgress := func() { c.endProgress(from.String()); c.endProgress(to.String()) }
	err = plan.Run(ctx, rollover.RunOptions{
		FieldManager:  c.manager,
		DryRun:        c.dryRun.mode(),
		FailOnBlocker: c.waiting.failOnBlocker,
		Progress:      func(step rollover.Step, s scaling.Status) { c.showProgress(targets[step.Workload], s) },
		OnStep: func(step rollover.Step) {
			endProgress()
			if t := targets[step.Workload]; step.From != step.To {
				result.Steps = append(result.Steps, shiftStep{identity: t.identity(), From: step.From, To: step.To})
				c.say(c.format, "%s scaled from %d to %d%s", t, step.From, step.To, c.dryRun.suffix())
			}
		},
	})
	endProgress()
	if err != nil {
		return c.stopped(err, len(result.Steps) > 0 || plan.Resumed)
	}
	c.say(c.format, "%s has all %d replicas%s", to, plan.Replicas, c.dryRun.suffix())
	return nil
}

func (c *shiftCommand) plan(ctx context.Context, from, to *target, opts rollover.Options) (*rollover.Plan, error) {
	// Reading each by itself gives a missing workload the same line as in the other subcommands.
	for _, t := range []*target{from, to} {
		if _, err := t.Status(ctx); err != nil {
			return nil, t.explain(err)
		}
		c.warnIfAutoscaled(ctx, t)
	}
	plan, err := rollover.NewPlan(ctx, from.Workload, to.Workload, opts)
	if cannotTell, ok := errors.AsType[*scaling.CannotTellError](err); ok && cannotTell.Goal != scaling.Counted {
		return nil, fmt.Errorf("%w (--count-only goes ahead without)", err)
	}
	return plan, err
}

// stopped says how to go on from a shift that is halfway.
func (c *shiftCommand) stopped(err error, halfway bool) error {
	switch {
	case errors.Is(err, context.Canceled):
		err = errInterrupted
	case errors.Is(err, context.DeadlineExceeded) && !is[*scaling.TimeoutError](err):
		err = &overdueError{err}
	}
	if !halfway || c.dryRun.active() {
		return err
	}
	return fmt.Errorf("%w; run the same command to go on, or swap FROM and TO to go back", err)
}
