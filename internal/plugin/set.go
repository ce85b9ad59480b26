package plugin

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/truescale/truescale/pkg/client/scaling"
)

var goalNames = map[string]scaling.Goal{"counted": scaling.Counted, "available": scaling.Available, "gone": scaling.OldPodsGone}

type setCommand struct {
	*session
	selection selection
	format    format
	dryRun    dryRun
	waiting   waitFlags
	wait      bool
	goalNames []string
	current   int32

	// The rest is derived from the flags and arguments.
	replicas int32
	options  scaling.ScaleOptions
	// goal is 0 if the user stated none.
	goal scaling.Goal
}

// setResult is what set did to one workload. Its JSON form is a promise to scripts.
type setResult struct {
	identity
	ending
	// From is null if nothing was written.
	From   *int32  `json:"from"`
	To     int32   `json:"to"`
	Status *status `json:"status,omitempty"`

	change scaling.Change
	err    error
}

func newSetCommand(s *session) *cobra.Command {
	c := &setCommand{session: s}
	cmd := &cobra.Command{
		Use:   "set (TYPE/NAME... | TYPE -l SELECTOR | -f FILE) COUNT",
		Short: "Set the replica count, and wait until it is real",
		Long: `Set the count through /scale. With --wait, stay until the new pods are available and the old ones
are gone, and name what holds that up.

` + exitCodeHelp(),
		Example: `  kubectl replicas set deploy/web 5 --wait --timeout 2m
  kubectl replicas set sts/db 0 --current-replicas 3 --for gone
  kubectl replicas set deploy -l tier=batch 0 --dry-run=server`,
		ValidArgsFunction: s.completeWorkloads(anyNumber),
		RunE: func(cmd *cobra.Command, args []string) error {
			names, err := c.parse(cmd, args)
			if err != nil {
				return err
			}
			return c.run(cmd.Context(), names)
		},
	}
	c.selection.addFlags(cmd)
	c.format.addFlag(cmd)
	c.dryRun.addFlag(cmd)
	c.waiting.addFlags(cmd, 5*time.Minute)
	addFieldManagerFlag(cmd, &c.options.FieldManager)
	flags := cmd.Flags()
	flags.BoolVar(&c.wait, "wait", false, "Wait for the pods. --for, --timeout and --fail-on-blocker imply it.")
	flags.StringSliceVar(&c.goalNames, "for", nil, "What to wait for: any of counted, available and gone (old pods). The default is all that the workload can show.")
	flags.Int32Var(&c.current, "current-replicas", 0, "Write only if the count is this now.")
	flags.StringVar(&c.options.Preconditions.ResourceVersion, "resource-version", "", "Write only if the workload has this resourceVersion.")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("for", cobra.FixedCompletions([]string{"counted", "available", "gone"}, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func badCount(text string) error {
	return usagef("the count must be a whole number from 0 to 2147483647, not %q", text)
}

// parse checks the flags, and returns the arguments that name workloads.
func (c *setCommand) parse(cmd *cobra.Command, args []string) ([]string, error) {
	if len(args) == 0 || (len(args) == 1 && !c.selection.fromFiles()) {
		return nil, usagef("set needs a workload and a count, as in: kubectl replicas set deploy/web 3")
	}
	names, last := args[:len(args)-1], args[len(args)-1]
	count, err := strconv.ParseUint(last, 10, 31)
	if err != nil {
		return nil, badCount(last)
	}
	c.replicas, c.options.DryRun = int32(count), c.dryRun.mode()

	changed := cmd.Flags().Changed
	if changed("current-replicas") {
		if c.current < 0 {
			return nil, badCount(strconv.Itoa(int(c.current)))
		}
		c.options.Preconditions.Replicas = &c.current
	}
	for _, name := range c.goalNames {
		if goalNames[name] == 0 {
			return nil, usagef("invalid --for %q: use counted, available or gone", name)
		}
		c.goal |= goalNames[name]
	}
	if !changed("wait") {
		c.wait = changed("for") || changed("timeout") || c.waiting.failOnBlocker
	}
	return names, c.waiting.validate()
}

func (c *setCommand) run(ctx context.Context, names []string) error {
	targets, err := c.resolveAll(ctx, c.selection, names)
	if err != nil {
		return err
	}
	results := make([]*setResult, len(targets))
	for i, t := range targets {
		results[i] = c.write(ctx, t)
	}
	if c.wait && !c.dryRun.active() {
		c.waitForAll(ctx, targets, results)
	}

	var errs failures
	var written []*target
	for i, r := range results {
		r.err = targets[i].explain(r.err)
		r.ending = endingOf(r.err, c.dryRun)
		if errs.add(r.err); r.From != nil {
			written = append(written, targets[i])
		}
	}
	if c.format.structured() {
		errs.add(printItems(c.console, c.format, results))
	} else if c.format.wide() {
		errs.add(c.printOwnersAfterWrite(ctx, written))
	}
	return errs.orNil()
}

func (c *setCommand) write(ctx context.Context, t *target) *setResult {
	r := &setResult{identity: t.identity(), To: c.replicas}
	if r.change, r.err = t.Scale(ctx, c.replicas, c.options); r.err != nil {
		return r
	}
	r.From = &r.change.From
	if r.change.From == r.change.To {
		c.say(c.format, "%s is already at %d%s", t, r.To, c.dryRun.suffix())
	} else {
		c.say(c.format, "%s scaled from %d to %d%s", t, *r.From, r.To, c.dryRun.suffix())
	}
	c.warnIfAutoscaled(ctx, t)
	return r
}

// waitForAll waits for the workloads side by side, so that one timeout covers them all.
func (c *setCommand) waitForAll(ctx context.Context, targets []*target, results []*setResult) {
	ctx, cancel := c.waiting.limit(ctx)
	defer cancel()
	var waits sync.WaitGroup
	for i, r := range results {
		if r.err == nil {
			waits.Go(func() { c.waitFor(ctx, targets[i], r) })
		}
	}
	waits.Wait()
}

// waitFor holds to a goal that the user stated. Without one it drops, with a warning, what the workload
// cannot show, as long as it shows a count.
func (c *setCommand) waitFor(ctx context.Context, t *target, r *setResult) {
	opts := scaling.WaitOptions{
		Goal:          c.goal,
		FailOnBlocker: c.waiting.failOnBlocker,
		Progress:      func(s scaling.Status) { c.showProgress(t, s) },
	}
	if c.goal == 0 {
		opts.Goal = scaling.Counted | scaling.Available | scaling.OldPodsGone
	}
	var last scaling.Status
	for {
		last, r.err = t.Wait(ctx, r.change, opts)
		cannotTell, ok := errors.AsType[*scaling.CannotTellError](r.err)
		if !ok || c.goal != 0 || cannotTell.Goal&scaling.Counted != 0 {
			break
		}
		c.warnf("%v", t.explain(r.err))
		opts.Goal &^= cannotTell.Goal
	}
	c.endProgress(t.String())
	r.Status = statusOf(last)
	if r.err == nil {
		c.say(c.format, "%s is done: %s", t, last)
	}
}
