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

	namespaces namespaceSelector

	// chosen are the holds to lift, if they were chosen for a whole selection. It is nil otherwise.
	chosen []hold.Hold
	// released has the workloads of the holds on namespaces that have been lifted, as they were before that.
	released map[scaling.Ref]releasedWorkload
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
workload has been deleted, and a hold on the whole namespace. To name a workload leaves it out of that.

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
	o.namespaces.addFlag(cmd)
	return cmd
}

func (o *resumeOptions) Complete(cmd *cobra.Command, args []string) error {
	// An unset variable in a script must not widen the choice of holds.
	if cmd.Flags().Changed("reason") && o.reason == "" || cmd.Flags().Changed("name") && len(o.holdNames) == 0 {
		return usagef("--reason and --name must not be empty")
	}
	o.followsAutoscaler = true
	return cmp.Or(o.namespaces.complete(cmd, &o.selection), o.countOptions.Complete(cmd, args))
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
	selected := func(scaling.Ref) bool { return true }
	if o.namespaces.selector != nil {
		namespaces, err := o.namespaces.list(ctx, o.kube)
		if err != nil {
			return err
		}
		selected = func(ref scaling.Ref) bool { return slices.Contains(namespaces, ref.Namespace) }
	}
	if o.selection.isEveryKind(o.names) && o.selection.selector == "" {
		return o.resumeEveryHold(ctx, selected)
	}

	o.cronJobs = sets.New[scaling.Ref]()
	targets, err := o.resolveAll(ctx, o.selection, o.names)
	if err != nil {
		return err
	}
	targets = slices.DeleteFunc(targets, func(t *target) bool { return !selected(t.Ref()) })
	cronJobs := slices.DeleteFunc(o.selectedCronJobs(), func(ref scaling.Ref) bool { return !selected(ref) })
	if o.selection.isBulk() {
		refs := slices.Clone(cronJobs)
		for _, t := range targets {
			refs = append(refs, t.Ref())
		}
		if err := o.chooseFor(ctx, refs); err != nil {
			return err
		}
	}
	for _, ref := range cronJobs {
		o.resumeCronJob(ctx, ref)
	}
	return o.writeAll(ctx, targets, o.resume)
}

func (o *resumeOptions) resumeCronJob(ctx context.Context, ref scaling.Ref) {
	result, err := o.holds.ResumeRef(ctx, ref, o.optionsFor(ref))
	o.allowForNamespace(ref, &result)
	name, r := o.cronJobResult(ref, result, explainAmbiguity(err))
	switch {
	case err != nil:
	case result.Hold == nil && len(result.Others) > 0 && !o.selection.isBulk():
		r.err = nothingLifted(name, result)
	case len(result.Others) > 0:
		o.sayWhatRemains(name, result)
	case result.Change == nil && result.Hold == nil:
		if !o.selection.isBulk() && !o.selection.fromFiles() {
			r.err = fmt.Errorf("%s: not found in namespace %q", name, ref.Namespace)
		}
	case result.Change == nil:
		o.say(o.format, "%s does not exist, and its hold is deleted%s", name, o.dryRun.suffix())
	case result.Hold == nil:
		o.say(o.format, "%s is not held", name)
	case result.Change.To == 0:
		o.say(o.format, "%s is no longer held, and stays suspended as it was%s", name, o.dryRun.suffix())
	default:
		o.say(o.format, "%s resumed%s", name, o.dryRun.suffix())
	}
}

func (o *resumeOptions) sayWhatRemains(name string, result hold.Result) {
	if result.Hold != nil {
		o.say(o.format, "%s: lifted %s%s", name, result.Hold, o.dryRun.suffix())
	}
	o.say(o.format, "%s stays held: %s", name, remaining(result))
}

func nothingLifted(name string, result hold.Result) error {
	return fmt.Errorf("%s: nothing was lifted; to lift one of its holds, pass --name: %s", name, remaining(result))
}

func remaining(result hold.Result) string {
	var holds []string
	for _, other := range result.Others {
		holds = append(holds, other.String())
	}
	return strings.Join(holds, ", ")
}

// chooseFor chooses among the holds of all workloads together, so that one command lifts the holds of one purpose.
func (o *resumeOptions) chooseFor(ctx context.Context, refs []scaling.Ref) error {
	namespaces := sets.New[string]()
	for _, ref := range refs {
		namespaces.Insert(cmp.Or(ref.Namespace, metav1.NamespaceSystem))
	}
	var holds []hold.Hold
	for _, namespace := range sets.List(namespaces) {
		found, err := o.holds.List(ctx, namespace)
		if err != nil {
			return err
		}
		holds = append(holds, slices.DeleteFunc(found, func(h hold.Hold) bool { return !slices.ContainsFunc(refs, h.Covers) })...)
	}
	return o.choose(ctx, holds)
}

func (o *resumeOptions) choose(ctx context.Context, holds []hold.Hold) error {
	chosen, err := o.holds.Choose(ctx, holds, o.options())
	o.chosen = append([]hold.Hold{}, chosen...)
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
	if o.chosen == nil {
		return opts
	}
	opts.Names = []string{}
	for _, h := range o.chosen {
		// Under "resume --all", a hold on the namespace is lifted whole. Only a dry run finds it still there.
		liftedWhole := o.released != nil && !o.dryRun.active()
		if h.Workload == heldAs(ref) || h.Covers(ref) && !liftedWhole {
			opts.Names = append(opts.Names, h.Name)
		}
	}
	return opts
}

func (o *resumeOptions) resume(ctx context.Context, t *target) *countResult {
	result, err := o.holds.Resume(ctx, t.Workload, o.optionsFor(t.Ref()))
	if apierrors.IsNotFound(err) && o.selection.isBulk() {
		// There was only an entry in the ledger, which is gone now.
		return &countResult{identity: t.identity()}
	}
	leftOut := result.Hold != nil && result.Hold.WholeNamespace() && o.released == nil
	o.allowForNamespace(t.Ref(), &result)
	r := holdResult(t.identity(), result, explainAmbiguity(err))
	if leftOut {
		o.say(o.format, "%s is left out of the hold %s on its namespace%s", t, result.Hold.Name, o.dryRun.suffix())
	}
	switch {
	case err != nil:
	case result.Hold == nil && len(result.Others) > 0 && !o.selection.isBulk():
		r.From, r.err = nil, nothingLifted(t.Workload.String(), result)
	case len(result.Others) > 0 && leftOut:
		o.sayWhatRemains(t.String(), hold.Result{Others: result.Others})
	case len(result.Others) > 0:
		o.sayWhatRemains(t.String(), result)
	case result.Hold == nil && *r.From == *r.To:
		o.say(o.format, "%s is not held, and stays at %d", t, *r.To)
	case result.Hold == nil:
		o.say(o.format, "%s resumed at %d%s, from a hold that was deleted earlier", t, *r.To, r.formerCount())
	case result.Change == nil && leftOut:
	case result.Change == nil:
		o.say(o.format, "%s does not exist, and its hold is deleted%s", t, o.dryRun.suffix())
	case result.Unset:
		// With no count there is nothing to wait for.
		r.To = nil
		o.say(o.format, "%s resumed with its count unset, as it was%s", t, o.dryRun.suffix())
	case result.Hold.Bounded() && *r.From == *r.To:
		o.say(o.format, "%s is no longer held, and stays at %d%s", t, *r.To, o.dryRun.suffix())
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
