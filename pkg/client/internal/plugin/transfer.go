package plugin

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/truescale/truescale/pkg/client/ownership"
)

// transfer holds what handover and release have in common. Both change who owns the replica count of each
// selected workload, and then report the owners.
type transfer struct {
	*session
	selection selection
	format    format
	dryRun    dryRun
	args      []string
}

// transferResult is what was done to one workload. Scripts rely on its JSON form.
type transferResult struct {
	identity
	ending
	Message string `json:"message,omitempty"`
	// Owners are those after the write. A dry run shows the present ones.
	Owners   []owner   `json:"owners"`
	Warnings []warning `json:"warnings"`
}

func (o *transfer) addFlags(cmd *cobra.Command) {
	o.selection.addFlags(cmd)
	o.selection.addPathFlag(cmd)
	o.format.addFlag(cmd)
	o.dryRun.addFlag(cmd)
	cmd.ValidArgsFunction = o.completeWorkloads(anyNumber)
}

func (o *transfer) Complete(_ *cobra.Command, args []string) error {
	o.args = args
	return nil
}

func (o *transfer) Validate() error {
	return o.selection.validate(o.args)
}

// forEach calls change for each selected workload. change returns a sentence that says what it did. After
// a change that succeeded, warn may print warnings about the new state.
func (o *transfer) forEach(ctx context.Context, change func(context.Context, *target) (string, error), warn func(*report)) error {
	targets, err := o.resolveAll(ctx, o.selection, o.args)
	if err != nil {
		return err
	}
	var errs failures
	var results []transferResult
	var changed []*target
	for _, t := range targets {
		var after *report
		message, err := change(ctx, t)
		if err == nil {
			o.say(o.format, "%s: %s%s", t, message, o.dryRun.suffix())
			after, err = o.report(ctx, t, nil)
		}
		err = t.explain(err)
		result := transferResult{identity: t.identity(), ending: endingOf(err, o.dryRun), Message: message}
		if errs.add(err); err == nil {
			result.Owners, result.Warnings = after.Owners, after.Warnings
			changed = append(changed, t)
			o.warnIfControlled(ctx, t)
			o.printUrgentWarnings(after)
			warn(after)
		}
		results = append(results, result)
	}
	errs.add(printResult(ctx, o.session, o.format, itemsOf(results), changed))
	return errs.orNil()
}

// printUrgentWarnings prints the warnings that mean missing pods or a broken deploy. It prints none if the
// output format includes all warnings anyway, or after a dry run, when they describe the old state.
func (o *transfer) printUrgentWarnings(r *report) {
	if o.format.structured() || o.format.wide() || o.dryRun.active() {
		return
	}
	for _, w := range r.Warnings {
		if outcome := ownership.Outcome(w.Type); outcome != ownership.Conflict && outcome != ownership.Overwrite {
			o.warnf("%s: %s", r.target, w.Message)
		}
	}
}
