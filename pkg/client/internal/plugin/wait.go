package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/truescale/truescale/pkg/client/scaling"
)

// waitFlags limit the waiting of set, hold, resume and shift.
type waitFlags struct {
	timeout       time.Duration
	failOnBlocker bool
	trustStatus   bool
}

func (w *waitFlags) addFlags(cmd *cobra.Command, timeout time.Duration) {
	cmd.Flags().DurationVar(&w.timeout, "timeout", timeout, "How long to wait for all workloads together, such as 90s. 0 means no limit.")
	cmd.Flags().BoolVar(&w.failOnBlocker, "fail-on-blocker", false, "Stop waiting when a pod cannot be created, scheduled or started.")
	cmd.Flags().BoolVar(&w.trustStatus, "trust-status", false, "Believe a workload's status if you may not list its pods. The wait can then end too soon.")
}

func (w *waitFlags) validate() error {
	if w.timeout < 0 {
		return usagef("--timeout must not be negative: got %s", w.timeout)
	}
	return nil
}

func (w *waitFlags) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if w.timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, w.timeout)
}

func (c *console) showProgress(t *target, s scaling.Status) {
	if s.Warning != "" {
		c.warnf("%s: %s", t, s.Warning)
	}
	c.progress(t.String(), fmt.Sprintf("%s: %s", t, s))
}

// waitForAll waits for the workloads side by side, so that one timeout covers them all.
func (o *countOptions) waitForAll(ctx context.Context, targets []*target, results []*countResult) (err error) {
	ctx, cancel := o.waiting.limit(ctx)
	defer cancel()
	var waits sync.WaitGroup
	for i, r := range results {
		if r.err == nil && r.From != nil && r.To != nil {
			waits.Go(func() { o.waitFor(ctx, targets[i], r) })
		}
	}
	if o.alsoWait != nil {
		err = o.alsoWait(ctx)
	}
	waits.Wait()
	return err
}

// waitFor waits for the goals of --for, and fails if the workload does not show whether they are met.
// Without that flag it waits for all goals, and drops with a warning those that the workload cannot show.
// It also believes, with a warning, a status that it may not check. It never drops the goal that the replicas are counted.
func (o *countOptions) waitFor(ctx context.Context, t *target, r *countResult) {
	opts := scaling.WaitOptions{
		Goal:          o.goal,
		FailOnBlocker: o.waiting.failOnBlocker,
		TrustStatus:   o.waiting.trustStatus || o.goal == 0,
		Progress:      func(s scaling.Status) { o.showProgress(t, s) },
	}
	if o.goal == 0 {
		opts.Goal = scaling.Counted | scaling.Available | scaling.OldPodsGone
	}
	var last scaling.Status
	for {
		last, r.err = t.Wait(ctx, r.change, opts)
		// A stock server often does not record the autoscaler as the writer.
		if moved, ok := errors.AsType[*scaling.SupersededError](r.err); ok && o.followsAutoscaler && (len(moved.By) == 0 || slices.Contains(moved.By, "kube-controller-manager")) {
			r.change.To = moved.Actual
			continue
		}
		cannotTell, ok := errors.AsType[*scaling.CannotTellError](r.err)
		if !ok || o.goal != 0 || cannotTell.Goal&scaling.Counted != 0 {
			break
		}
		o.warnf("%v", t.explain(r.err))
		opts.Goal &^= cannotTell.Goal
	}
	shown := (o.goal&scaling.Available == 0 || last.Available != scaling.Unknown) && (o.goal&scaling.OldPodsGone == 0 || last.OldPods != scaling.Unknown)
	if shown && last.Unverified && !opts.TrustStatus && is[*scaling.CannotTellError](r.err) {
		r.err = fmt.Errorf("%w (--trust-status goes by the status alone)", r.err)
	}
	o.endProgress(t.String())
	r.Status = statusOf(last)
	if r.err == nil {
		o.say(o.format, "%s is done: %s", t, last)
	}
}

// status is a scaling.Status in JSON and YAML. A number that is not known is null.
type status struct {
	Desired    int32    `json:"desired"`
	Counted    *int32   `json:"counted"`
	Available  *int32   `json:"available"`
	OldPods    *int32   `json:"oldPods"`
	Observed   bool     `json:"observed"`
	Unverified bool     `json:"unverified,omitempty"`
	Blocker    *blocker `json:"blocker,omitempty"`
}

type blocker struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// statusOf returns nil if no status was read.
func statusOf(s scaling.Status) *status {
	if s == (scaling.Status{}) {
		return nil
	}
	out := &status{Desired: s.Desired, Counted: known(s.Counted), Available: known(s.Available), OldPods: known(s.OldPods), Observed: !s.Stale, Unverified: s.Unverified}
	if s.Blocker.Reason != "" {
		out.Blocker = &blocker{Reason: s.Blocker.Reason, Message: s.Blocker.Message}
	}
	return out
}
