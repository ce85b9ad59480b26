package plugin

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/truescale/truescale/pkg/client/scaling"
)

var goalNames = map[string]scaling.Goal{"counted": scaling.Counted, "available": scaling.Available, "gone": scaling.OldPodsGone}

// countOptions is what set, hold and resume share. Each gives the selected workloads a replica count, and
// can wait for the pods.
type countOptions struct {
	*session
	selection selection
	format    format
	dryRun    dryRun
	waiting   waitFlags
	wait      bool
	goalNames []string

	// Complete fills in the other fields.
	names []string
	// goal is 0 if the user stated none.
	goal scaling.Goal

	// others are the results for what cannot be scaled: CronJobs and whole namespaces.
	others []*countResult
	// alsoWait, if it is set, runs beside the waits for the workloads.
	alsoWait func(context.Context) error
	// followsAutoscaler makes a wait go on with the count that an autoscaler sets meanwhile.
	followsAutoscaler bool
}

// countResult is what was done to one workload. Scripts rely on its JSON form.
type countResult struct {
	identity
	ending
	// From is null if nothing was written. To is null only if hold or resume did not get to know it, or if
	// resume has left the count unset.
	From *int32 `json:"from"`
	To   *int32 `json:"to"`
	// WasUnset is true if the workload had no replica count. From is then 0.
	WasUnset bool  `json:"wasUnset,omitempty"`
	Hold     *held `json:"hold,omitempty"`
	// OtherHolds are the holds that the workload has besides Hold, or that remain after resume.
	OtherHolds []*held `json:"otherHolds,omitempty"`
	Status     *status `json:"status,omitempty"`

	change scaling.Change
	err    error
}

func (o *countOptions) addFlags(cmd *cobra.Command) {
	o.selection.addFlags(cmd)
	o.format.addFlag(cmd)
	o.dryRun.addFlag(cmd)
	o.waiting.addFlags(cmd, 5*time.Minute)
	flags := cmd.Flags()
	flags.BoolVar(&o.wait, "wait", false, "Wait for the pods. --for, --timeout and --fail-on-blocker imply it.")
	flags.StringSliceVar(&o.goalNames, "for", nil, "What to wait for: any of counted, available and gone (old pods). The default is all that the workload can show.")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("for", cobra.FixedCompletions([]string{"counted", "available", "gone"}, cobra.ShellCompDirectiveNoFileComp)))
}

// Complete takes the arguments that name workloads.
func (o *countOptions) Complete(cmd *cobra.Command, names []string) error {
	o.names = names
	for _, name := range o.goalNames {
		if goalNames[name] == 0 {
			return usagef("invalid --for %q: use counted, available or gone", name)
		}
		o.goal |= goalNames[name]
	}
	if changed := cmd.Flags().Changed; !changed("wait") {
		o.wait = changed("for") || changed("timeout") || o.waiting.failOnBlocker
	}
	return nil
}

func (o *countOptions) Validate() error {
	return cmp.Or(o.waiting.validate(), o.selection.validate(o.names))
}

// writeAll writes each workload, waits for those that were written, and prints the results.
func (o *countOptions) writeAll(ctx context.Context, targets []*target, write func(context.Context, *target) *countResult) error {
	results := make([]*countResult, len(targets))
	for i, t := range targets {
		results[i] = write(ctx, t)
	}
	var waitErr error
	if o.wait && !o.dryRun.active() {
		waitErr = o.waitForAll(ctx, targets, results)
	}

	var errs failures
	var written []*target
	for i, r := range results {
		r.err = targets[i].explain(r.err)
		r.ending = endingOf(r.err, o.dryRun)
		if errs.add(r.err); r.From != nil {
			written = append(written, targets[i])
		}
	}
	for _, r := range o.others {
		r.ending = endingOf(r.err, o.dryRun)
		if errs.add(r.err); r.err == nil && o.format.namesOnly() {
			o.printf("%s/%s", strings.ToLower(schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupKind().String()), r.Name)
		}
	}
	errs.add(waitErr)
	errs.add(printResult(ctx, o.session, o.format, itemsOf(append(results, o.others...)), written))
	return errs.orNil()
}
