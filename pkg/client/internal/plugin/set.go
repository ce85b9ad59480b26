package plugin

import (
	"cmp"
	"context"
	"strconv"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/truescale/truescale/pkg/client/scaling"
)

type setOptions struct {
	countOptions
	current int32

	// Complete fills in the other fields.
	replicas int32
	scale    scaling.ScaleOptions
}

func newSetCommand(s *session) *cobra.Command {
	o := &setOptions{countOptions: countOptions{session: s}}
	cmd := &cobra.Command{
		Use:   "set (TYPE/NAME... | TYPE -l SELECTOR | [TYPE] --all | -f FILE) COUNT",
		Short: "Set the replica count, and wait for the pods",
		Long: `Set the replica count through the scale subresource. With --wait, the command does not end until the
new pods are available and the old ones are gone, and it names whatever keeps that from happening.

` + exitCodeHelp(),
		Example: `  kubectl replicas set deploy/web 5 --wait --timeout 2m
  kubectl replicas set sts/db 0 --current-replicas 3 --for gone
  kubectl replicas set --all 0 -n staging
  kubectl replicas set deploy -l tier=batch 0 --dry-run=server`,
		ValidArgsFunction: s.completeWorkloads(anyNumber),
		RunE:              runE(o),
	}
	o.addFlags(cmd)
	addFieldManagerFlag(cmd, &o.scale.FieldManager)
	flags := cmd.Flags()
	flags.Int32Var(&o.current, "current-replicas", 0, "Write only if this is the present replica count.")
	flags.StringVar(&o.scale.Preconditions.ResourceVersion, "resource-version", "", "Write only if the workload has this resourceVersion.")
	return cmd
}

func badCount(text string) error {
	return usagef("the count must be a whole number from 0 to 2147483647, not %q", text)
}

func (o *setOptions) Complete(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || (len(args) == 1 && !o.selection.fromFiles() && !o.selection.all) {
		return usagef("set needs a workload and a count, as in: kubectl replicas set deploy/web 3")
	}
	last := args[len(args)-1]
	count, err := strconv.ParseUint(last, 10, 31)
	if err != nil {
		return badCount(last)
	}
	o.replicas, o.scale.DryRun = int32(count), o.dryRun.mode()
	if cmd.Flags().Changed("current-replicas") {
		o.scale.Preconditions.Replicas = &o.current
	}
	return o.countOptions.Complete(cmd, args[:len(args)-1])
}

func (o *setOptions) Validate() error {
	if o.current < 0 {
		return badCount(strconv.Itoa(int(o.current)))
	}
	return o.countOptions.Validate()
}

func (o *setOptions) Run(ctx context.Context) error {
	targets, err := o.resolveAll(ctx, o.selection, o.names)
	if err != nil {
		return err
	}
	return o.writeAll(ctx, targets, o.write)
}

func (o *setOptions) write(ctx context.Context, t *target) *countResult {
	r := &countResult{identity: t.identity(), To: &o.replicas}
	if r.change, r.err = t.Scale(ctx, o.replicas, o.scale); r.err != nil {
		if apierrors.IsForbidden(r.err) {
			r.err = cmp.Or(o.errIfHeld(ctx, t), r.err)
		}
		return r
	}
	r.From, r.WasUnset = &r.change.From, r.change.WasUnset
	switch {
	case r.WasUnset:
		o.say(o.format, "%s scaled from unset to %d%s", t, o.replicas, o.dryRun.suffix())
	case r.change.From == r.change.To:
		o.say(o.format, "%s is already at %d%s", t, o.replicas, o.dryRun.suffix())
	default:
		o.say(o.format, "%s scaled from %d to %d%s", t, *r.From, o.replicas, o.dryRun.suffix())
	}
	o.warnIfControlled(ctx, t)
	o.warnIfAutoscaled(ctx, t, o.replicas)
	return r
}
