package plugin

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/truescale/truescale/pkg/client/scaling"
)

func addFieldManagerFlag(cmd *cobra.Command, manager *string) {
	cmd.Flags().StringVar(manager, "field-manager", fieldManager, "The manager that will own the count.")
}

// waitFlags limit the waiting of set and shift.
type waitFlags struct {
	timeout       time.Duration
	failOnBlocker bool
}

func (w *waitFlags) addFlags(cmd *cobra.Command, timeout time.Duration) {
	cmd.Flags().DurationVar(&w.timeout, "timeout", timeout, "How long to wait in all, such as 90s. 0 means no limit.")
	cmd.Flags().BoolVar(&w.failOnBlocker, "fail-on-blocker", false, "Stop waiting when a pod cannot be created, scheduled or started.")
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

// say prints a line of the result, unless stdout is kept for JSON or YAML.
func (c *console) say(f format, text string, args ...any) {
	if !f.structured() {
		c.printf(text, args...)
	}
}

func (c *console) showProgress(t *target, s scaling.Status) {
	c.progress(t.String(), fmt.Sprintf("%s: %s", t, s))
}

// ending is how a write ended, in JSON and YAML.
type ending struct {
	Outcome string `json:"outcome"`
	Error   string `json:"error,omitempty"`
	DryRun  bool   `json:"dryRun,omitempty"`
}

func endingOf(err error, d dryRun) ending {
	e := ending{Outcome: outcomeOf(err).name, DryRun: d.active()}
	if err != nil {
		e.Error = err.Error()
	}
	return e
}

// status is a scaling.Status in JSON and YAML. A number that is not known is null.
type status struct {
	Desired   int32    `json:"desired"`
	Counted   *int32   `json:"counted"`
	Available *int32   `json:"available"`
	OldPods   *int32   `json:"oldPods"`
	Observed  bool     `json:"observed"`
	Blocker   *blocker `json:"blocker,omitempty"`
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
	out := &status{Desired: s.Desired, Counted: known(s.Counted), Available: known(s.Available), OldPods: known(s.OldPods), Observed: !s.Stale}
	if s.Blocker.Reason != "" {
		out.Blocker = &blocker{Reason: s.Blocker.Reason, Message: s.Blocker.Message}
	}
	return out
}
