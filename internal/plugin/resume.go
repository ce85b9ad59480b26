package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/pkg/client/scaling"
)

type resumeOptions struct {
	countOptions
	replicas  replicasFlag
	holdNames []string
	reason    string

	// chosen has the names of the holds to lift from each workload, if they were chosen for a whole selection.
	chosen map[scaling.Ref][]string
}

func newResumeCommand(s *session) *cobra.Command {
	o := &resumeOptions{countOptions: countOptions{session: s}}
	cmd := &cobra.Command{
		Use:   "resume (TYPE/NAME... | TYPE -l SELECTOR | [TYPE] --all | -f FILE)",
		Short: "Lift a hold, and restore the replica count",
		Long: `Lift your own hold, or those that --name or --reason chooses, and say which holds remain. After its last
hold, a workload gets the count that the last deploy during the hold asked for. It gets the count from
before the hold if there was no such deploy, or if a scaler had set that count.

A workload that has no hold is left as it is. --all with no type and no -l also lifts the holds whose
workload has been deleted.

` + exitCodeHelp(),
		Example: `  kubectl replicas resume deploy/web --wait
  kubectl replicas resume --all -n staging --reason weekend`,
		ValidArgsFunction: s.completeWorkloads(anyNumber),
		RunE:              runE(o),
	}
	o.addFlags(cmd)
	o.selection.addPathFlag(cmd)
	cmd.Flags().Var(&o.replicas, "replicas", "The replica count to resume at. It beats both the earlier count and that of a deploy.")
	cmd.Flags().StringSliceVar(&o.holdNames, "name", nil, "Lift the ReplicaHolds with these names, whoever placed them.")
	cmd.Flags().StringVar(&o.reason, "reason", "", "Lift the holds that have exactly this reason, whoever placed them.")
	return cmd
}

func (o *resumeOptions) Complete(cmd *cobra.Command, args []string) error {
	// An unset variable in a script must not widen the choice of holds.
	if cmd.Flags().Changed("reason") && o.reason == "" || cmd.Flags().Changed("name") && len(o.holdNames) == 0 {
		return usagef("--reason and --name must not be empty")
	}
	return o.countOptions.Complete(cmd, args)
}

func (o *resumeOptions) options() hold.ResumeOptions {
	return hold.ResumeOptions{Replicas: o.replicas.count, Names: o.holdNames, Reason: o.reason, Bulk: o.selection.isBulk(), DryRun: o.dryRun.mode()}
}

func (o *resumeOptions) Run(ctx context.Context) error {
	if err := o.connect(); err != nil {
		return err
	}
	if err := o.holds.RequireInstalled(ctx); err != nil {
		return err
	}
	if o.selection.isEveryKind(o.names) && o.selection.selector == "" {
		return o.resumeEveryHold(ctx)
	}
	targets, err := o.resolveAll(ctx, o.selection, o.names)
	if err != nil {
		return err
	}
	if o.selection.isBulk() {
		if err := o.chooseFor(ctx, targets); err != nil {
			return err
		}
	}
	return o.writeAll(ctx, targets, o.resume)
}

// resumeEveryHold starts from the holds, so that it also finds those whose workload or kind is gone.
func (o *resumeOptions) resumeEveryHold(ctx context.Context) error {
	reports, err := o.survey(ctx, o.selection.allNamespaces)
	if err != nil {
		return err
	}
	var holds []hold.Hold
	for _, r := range reports {
		if r.State != hold.Lifted {
			holds = append(holds, r.Hold)
		}
	}
	if err := o.choose(ctx, holds); err != nil {
		return err
	}
	var targets []*target
	var errs failures
	seen := sets.New[scaling.Ref]()
	for _, r := range reports {
		ref := r.Workload
		if seen.Has(ref) {
			continue
		}
		seen.Insert(ref)
		ref.ReplicasPath = o.selection.replicasPath
		w, err := o.scaler.Find(ctx, ref)
		switch {
		case err == nil && w.Ref().Namespace == ref.Namespace:
			targets = append(targets, &target{Workload: w, qualified: o.selection.allNamespaces})
		case err == nil, is[*scaling.NotScalableError](err), r.State == hold.NotInForce:
			errs.add(o.liftFutile(ctx, r.Workload))
		default:
			errs.add(err)
		}
	}
	errs.add(o.writeAll(ctx, targets, o.resume))
	return errs.orNil()
}

// liftFutile lifts the holds that name something that cannot be held.
func (o *resumeOptions) liftFutile(ctx context.Context, ref scaling.Ref) error {
	opts, name := o.optionsFor(ref), ref.Resource.GroupResource().String()+"/"+ref.Name
	if err := o.holds.Lift(ctx, ref, opts); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if len(opts.Names) > 0 {
		o.say(o.format, "%s cannot be held, and its hold is deleted%s", name, o.dryRun.suffix())
	}
	return nil
}

// chooseFor chooses among the holds of all targets together, so that one command lifts the holds of one purpose.
func (o *resumeOptions) chooseFor(ctx context.Context, targets []*target) error {
	namespaces, selected := sets.New[string](), sets.New[scaling.Ref]()
	for _, t := range targets {
		namespaces.Insert(cmp.Or(t.Ref().Namespace, metav1.NamespaceSystem))
		selected.Insert(heldAs(t.Ref()))
	}
	var holds []hold.Hold
	for _, namespace := range sets.List(namespaces) {
		found, err := o.holds.List(ctx, namespace)
		if err != nil {
			return err
		}
		holds = append(holds, slices.DeleteFunc(found, func(h hold.Hold) bool { return !selected.Has(h.Workload) })...)
	}
	return o.choose(ctx, holds)
}

func (o *resumeOptions) choose(ctx context.Context, holds []hold.Hold) error {
	chosen, err := o.holds.Choose(ctx, holds, o.options())
	o.chosen = map[scaling.Ref][]string{}
	for _, h := range chosen {
		o.chosen[h.Workload] = append(o.chosen[h.Workload], h.Name)
	}
	return explainAmbiguity(err)
}

func explainAmbiguity(err error) error {
	if is[*hold.AmbiguousError](err) {
		return fmt.Errorf("%w; choose with --reason or --name", err)
	}
	return err
}

// heldAs spells a workload as a hold does.
func heldAs(ref scaling.Ref) scaling.Ref {
	ref.Resource.Version, ref.ReplicasPath = "", ""
	return ref
}

func (o *resumeOptions) optionsFor(ref scaling.Ref) hold.ResumeOptions {
	opts := o.options()
	if o.chosen != nil {
		opts.Names = append([]string{}, o.chosen[heldAs(ref)]...)
	}
	return opts
}

func (o *resumeOptions) resume(ctx context.Context, t *target) *countResult {
	result, err := o.holds.Resume(ctx, t.Workload, o.optionsFor(t.Ref()))
	if apierrors.IsNotFound(err) && o.selection.isBulk() {
		// There was only an entry in the ledger, which is gone now.
		return &countResult{identity: t.identity()}
	}
	r := holdResult(t, result, explainAmbiguity(err))
	var remaining []string
	for _, other := range result.Others {
		remaining = append(remaining, other.String())
	}
	switch {
	case err != nil:
	case result.Hold == nil && len(remaining) > 0 && !o.selection.isBulk():
		r.From = nil
		r.err = fmt.Errorf("%s: nothing was lifted; to lift one of its holds, pass --name: %s", t.Workload, strings.Join(remaining, ", "))
	case len(remaining) > 0:
		if result.Hold != nil {
			o.say(o.format, "%s: lifted %s%s", t, result.Hold, o.dryRun.suffix())
		}
		o.say(o.format, "%s stays held: %s", t, strings.Join(remaining, ", "))
	case result.Hold == nil && *r.From == *r.To:
		o.say(o.format, "%s is not held, and stays at %d", t, *r.To)
	case result.Hold == nil:
		o.say(o.format, "%s resumed at %d%s, from a hold that was deleted earlier", t, *r.To, r.formerCount())
	case result.Change == nil:
		o.say(o.format, "%s does not exist, and its hold is deleted%s", t, o.dryRun.suffix())
	case result.Unset:
		// With no count there is nothing to wait for.
		r.To = nil
		o.say(o.format, "%s resumed with its count unset, as it was%s", t, o.dryRun.suffix())
	default:
		o.say(o.format, "%s resumed at %d%s%s%s", t, *r.To, r.formerCount(), askedFor(result), o.dryRun.suffix())
		o.warnIfAutoscaled(ctx, t, *r.To)
	}
	return r
}

// askedFor is the end of a sentence about the count after a hold, if a deploy has asked for one meanwhile.
func askedFor(result hold.Result) string {
	switch previous := result.Hold.PreviousReplicas; {
	case result.Asked == nil:
		return ""
	case *result.Asked != result.Change.To:
		return fmt.Sprintf(", though a deploy during the hold asked for %d", *result.Asked)
	case previous != nil && *previous != *result.Asked:
		return fmt.Sprintf(", as a deploy during the hold asked; before the hold it was %d", *previous)
	}
	return ""
}
