package plugin

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// replicasFlag is the --replicas of hold and resume. The count is nil if the flag is not given.
type replicasFlag struct{ count *int32 }

func (f *replicasFlag) String() string { return "" }
func (f *replicasFlag) Type() string   { return "int" }

func (f *replicasFlag) Set(text string) error {
	count, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return badCount(text)
	}
	f.count = new(int32(count))
	return nil
}

type holdOptions struct {
	countOptions
	replicas           replicasFlag
	reason             string
	name               string
	deleteVolumeClaims bool
}

func newHoldCommand(s *session) *cobra.Command {
	o := &holdOptions{countOptions: countOptions{session: s}}
	cmd := &cobra.Command{
		Use:   "hold (TYPE/NAME... | TYPE -l SELECTOR | [TYPE] --all | -f FILE)",
		Short: "Pin the replica count, whatever a deploy or an autoscaler says",
		Long: `Pin the replica count until "kubectl replicas resume". Deploys still succeed and change everything
else, and a write of another count to the scale subresource is refused. The hold also applies if the
workload is deleted and created again. The cluster needs "kubectl replicas install" first.

Holds stack, and the lowest count wins. Running the command again changes your own hold with the same
reason. A hold of another user, or with another reason, stays as it is unless you pass its --name.

` + exitCodeHelp(),
		Example: `  kubectl replicas hold deploy/web --replicas 0 --reason "database restore" --wait
  kubectl replicas hold --all -n staging --replicas 0 --reason weekend`,
		ValidArgsFunction: s.completeWorkloads(anyNumber),
		RunE:              runE(o),
	}
	o.addFlags(cmd)
	o.selection.addPathFlag(cmd)
	cmd.Flags().Var(&o.replicas, "replicas", "The replica count to hold. The default is the present one.")
	cmd.Flags().StringVar(&o.reason, "reason", "", "One line of text, which is shown to whoever deploys or scales the workload.")
	cmd.Flags().StringVar(&o.name, "name", "", "The name of the ReplicaHold to create or change, whoever placed it.")
	cmd.Flags().BoolVar(&o.deleteVolumeClaims, "delete-volume-claims", false, "Allow the hold to scale a StatefulSet that has whenScaled: Delete, and so to delete its volume claims.")
	return cmd
}

func (o *holdOptions) options() hold.Options {
	return hold.Options{
		Replicas: o.replicas.count, Reason: o.reason, Name: o.name, Bulk: o.selection.isBulk(),
		DeleteVolumeClaims: o.deleteVolumeClaims, DryRun: o.dryRun.mode(),
	}
}

// isBulk reports whether the command line selects workloads without naming them.
func (sel *selection) isBulk() bool { return !sel.fromFiles() && (sel.all || sel.selector != "") }

func (o *holdOptions) Validate() error {
	if err := o.options().Validate(); err != nil {
		return usagef("%v", err)
	}
	return o.countOptions.Validate()
}

func (o *holdOptions) Run(ctx context.Context) error {
	targets, err := o.resolveAll(ctx, o.selection, o.names)
	if err != nil {
		return err
	}
	if o.name != "" && len(targets) > 1 {
		return usagef("--name names one hold, so select one workload, not %d", len(targets))
	}
	if err := o.holds.RequireInstalled(ctx); err != nil {
		return err
	}
	return o.writeAll(ctx, targets, o.hold)
}

func (o *holdOptions) hold(ctx context.Context, t *target) *countResult {
	result, err := o.holds.Hold(ctx, t.Workload, o.options())
	if refusal, ok := errors.AsType[*hold.CannotActError](err); ok && refusal.DeletesVolumeClaims() {
		err = fmt.Errorf("%w; change that to Retain, or pass --delete-volume-claims", err)
	}
	r := holdResult(t, result, err)
	if err != nil {
		r.To = o.replicas.count
		return r
	}
	o.say(o.format, "%s is held at %d%s%s", t, *r.To, r.formerCount(), o.dryRun.suffix())
	for _, other := range result.Others {
		o.say(o.format, "%s also has the hold %s", t, other)
	}
	if controller := t.controlledBy(ctx); controller != "" {
		o.warnf("%s: it is controlled by %s, whose controller may keep trying to set another count", t, controller)
	}
	return r
}

func holdResult(t *target, result hold.Result, err error) *countResult {
	r := &countResult{identity: t.identity(), Hold: heldOf(result.Hold), err: err}
	for _, other := range result.Others {
		r.OtherHolds = append(r.OtherHolds, heldOf(&other))
	}
	if result.Change != nil {
		r.change = *result.Change
		r.From, r.To, r.WasUnset = &r.change.From, &r.change.To, result.Before.Replicas == scaling.Unknown
	}
	return r
}

// formerCount is the end of a sentence about the new count. It is empty if the count has not changed.
func (r *countResult) formerCount() string {
	switch {
	case r.WasUnset:
		return " (it was unset)"
	case *r.From != *r.To:
		return fmt.Sprintf(" (it was %d)", *r.From)
	}
	return ""
}
