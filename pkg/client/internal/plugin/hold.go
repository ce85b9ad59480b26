package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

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
	replicas, minimum, maximum replicasFlag
	reason, name               string
	deleteVolumeClaims         bool
	until, duration            string
	except                     []string
	namespaces                 namespaceSelector

	// end is the moment that Complete takes from until or duration.
	end time.Time
	// suspended are the CronJobs that have been held.
	suspended []scaling.Ref
}

func newHoldCommand(s *session) *cobra.Command {
	o := &holdOptions{countOptions: countOptions{session: s}}
	cmd := &cobra.Command{
		Use:   "hold (TYPE/NAME... | TYPE -l SELECTOR | [TYPE] --all | -f FILE)",
		Short: "Pin or bound the replica count, whatever a deploy or an autoscaler says",
		Long: `Pin the replica count until "kubectl replicas resume". Deploys still succeed and change everything
else, and a write of another count to the scale subresource is refused. The hold also applies if the
workload is deleted and created again. The cluster needs "kubectl replicas install" first.

--min and --max bound the count instead, and leave autoscalers and deploys to work within the bounds.
A hold at 0 suspends a CronJob. With a count or bounds, --all with no type and no -l is one hold on the
namespace, which also covers the workloads that are created later.

Holds stack, and the lowest count wins. Running the command again changes your own hold with the same
reason. A hold of another user, or with another reason, stays as it is unless you pass its --name.

` + exitCodeHelp(),
		Example: `  kubectl replicas hold deploy/web --replicas 0 --reason "database restore" --wait
  kubectl replicas hold --all -n staging --replicas 0 --reason weekend --until "2027-01-04 07:00"
  kubectl replicas hold deploy/web --min 20 --duration 2d --reason "winter sale"`,
		ValidArgsFunction: s.completeWorkloads(anyNumber),
		RunE:              runE(o),
	}
	o.addFlags(cmd)
	o.selection.addPathFlag(cmd)
	cmd.Flags().Var(&o.replicas, "replicas", "The replica count to hold. The default is the present one.")
	cmd.Flags().Var(&o.minimum, "min", "The lowest replica count to allow, in place of --replicas.")
	cmd.Flags().Var(&o.maximum, "max", "The highest replica count to allow, in place of --replicas.")
	cmd.Flags().StringVar(&o.until, "until", "", "When the hold ends by itself, such as \"2027-01-04 07:00\" in local time, or 2027-01-04T07:00:00+01:00.")
	cmd.Flags().StringVar(&o.duration, "duration", "", "How long until the hold ends by itself, such as 2h or 2d.")
	cmd.Flags().StringSliceVar(&o.except, "except", nil, "With --all, the types or workloads to leave out, such as machinedeployments,sts/db.")
	o.namespaces.addFlag(cmd)
	cmd.Flags().StringVar(&o.reason, "reason", "", "One line of text, which is shown to whoever deploys or scales the workload.")
	cmd.Flags().StringVar(&o.name, "name", "", "The name of the ReplicaHold to create or change, whoever placed it.")
	cmd.Flags().BoolVar(&o.deleteVolumeClaims, "delete-volume-claims", false, "Allow the hold to scale a StatefulSet that has whenScaled: Delete, and so to delete its volume claims.")
	return cmd
}

func (o *holdOptions) Complete(cmd *cobra.Command, args []string) (err error) {
	switch until, duration := cmd.Flags().Changed("until"), cmd.Flags().Changed("duration"); {
	case until && duration:
		return usagef("pass either --until or --duration, but not both")
	case until:
		if o.end, err = parseUntil(o.until, time.Now()); err != nil {
			return usagef("invalid --until: %v", err)
		}
	case duration:
		length, err := parseDuration(o.duration)
		if err != nil {
			return usagef("invalid --duration: %v", err)
		}
		// The server stores whole seconds, and the hold must not be shorter than asked.
		o.end = time.Now().Add(length).Truncate(time.Second).Add(time.Second)
	}
	o.alsoWait, o.followsAutoscaler = o.waitForJobs, o.bounded()
	return cmp.Or(o.namespaces.complete(cmd, &o.selection), o.countOptions.Complete(cmd, args))
}

func (o *holdOptions) bounded() bool { return o.minimum.count != nil || o.maximum.count != nil }

func (o *holdOptions) stops() bool { return o.replicas.count != nil && *o.replicas.count == 0 }

// isStanding reports whether the hold is on whole namespaces. With no count, --all holds each workload at its own.
func (o *holdOptions) isStanding() bool {
	return o.selection.isEveryKind(o.names) && o.selection.selector == "" && (o.replicas.count != nil || o.bounded())
}

func (o *holdOptions) options() hold.Options {
	return hold.Options{
		Replicas: o.replicas.count, MinReplicas: o.minimum.count, MaxReplicas: o.maximum.count, Until: o.end,
		Reason: o.reason, Name: o.name, Bulk: o.selection.isBulk(),
		DeleteVolumeClaims: o.deleteVolumeClaims, DryRun: o.dryRun.mode(),
	}
}

// isBulk reports whether the command line selects workloads without naming them.
func (sel *selection) isBulk() bool { return !sel.fromFiles() && (sel.all || sel.selector != "") }

func (o *holdOptions) Validate() error {
	if err := o.options().Validate(); err != nil {
		return usagef("%v", err)
	}
	if len(o.except) > 0 && !o.isStanding() {
		return usagef("--except needs --all with no type and no -l, and --replicas, --min or --max")
	}
	return o.countOptions.Validate()
}

func (o *holdOptions) Run(ctx context.Context) error {
	if err := o.connect(); err != nil {
		return err
	}
	namespaces, err := o.selectNamespaces(ctx)
	if err != nil {
		return err
	}
	if o.isStanding() {
		if err := o.holds.RequireInstalled(ctx); err != nil {
			return err
		}
		return o.holdNamespaces(ctx, namespaces)
	}

	// Manifests and "all" bring CronJobs along that the user may not have in mind, and only a hold at 0 is about those.
	if o.stops() || len(o.names) > 0 && !slices.Contains(strings.Split(o.names[0], ","), "all") {
		o.cronJobs = sets.New[scaling.Ref]()
	}
	targets, err := o.resolveAll(ctx, o.selection, o.names)
	if err != nil {
		return err
	}
	spared := func(ref scaling.Ref) bool {
		return o.selection.allNamespaces && !o.selection.fromFiles() && !slices.Contains(namespaces, ref.Namespace) && (ref.Namespace != "" || o.namespaces.selector != nil)
	}
	targets = slices.DeleteFunc(targets, func(t *target) bool { return spared(t.Ref()) })
	cronJobs := slices.DeleteFunc(o.selectedCronJobs(), spared)
	switch selected := len(targets) + len(cronJobs); {
	case selected == 0:
		return errors.New("no scalable workload found in the selected namespaces")
	case o.name != "" && selected > 1:
		return usagef("--name names one hold, so select one workload, not %d", selected)
	case len(cronJobs) > 0 && !o.stops() && (o.bounded() || o.replicas.count != nil):
		return usagef("cronjob/%s: a CronJob can only be held at 0, which suspends it; nothing was changed", cronJobs[0].Name)
	}
	if err := o.holds.RequireInstalled(ctx); err != nil {
		return err
	}
	for _, ref := range cronJobs {
		result, err := o.holds.HoldRef(ctx, ref, o.options())
		o.reportSuspended(ref, result, err)
		if err == nil && !result.Hold.Until.IsZero() {
			o.say(o.format, "cronjob/%s is held%s", ref.Name, untilText(result.Hold))
		}
	}
	return o.writeAll(ctx, targets, o.hold)
}

// selectNamespaces leaves the system's own namespaces out of -A and --namespace-selector.
func (o *holdOptions) selectNamespaces(ctx context.Context) ([]string, error) {
	if !o.selection.allNamespaces || o.selection.fromFiles() {
		return []string{o.namespace}, nil
	}
	all, err := o.namespaces.list(ctx, o.kube)
	if err != nil {
		return nil, err
	}
	selected := slices.DeleteFunc(slices.Clone(all), o.namespaces.spares)
	if spared := slices.DeleteFunc(all, func(name string) bool { return slices.Contains(selected, name) }); len(spared) > 0 {
		o.notef("leaving out %s; to hold a system namespace, name it with -n", strings.Join(spared, ", "))
	}
	if len(selected) == 0 {
		return nil, errors.New("no other namespace is selected")
	}
	return selected, nil
}

func (o *holdOptions) hold(ctx context.Context, t *target) *countResult {
	result, err := o.holds.Hold(ctx, t.Workload, o.options())
	if refusal, ok := errors.AsType[*hold.CannotActError](err); ok && refusal.DeletesVolumeClaims() {
		err = fmt.Errorf("%w; change that to Retain, or pass --delete-volume-claims", err)
	}
	if err != nil {
		return &countResult{identity: t.identity(), To: o.replicas.count, err: err}
	}
	r := o.reportHeld(t, result, true)
	if controller := t.controlledBy(ctx); controller != "" {
		o.warnf("%s: it is controlled by %s, whose controller may keep trying to set another count", t, controller)
	}
	return r
}

// reportHeld says what has become of a workload under a hold, and when that ends if it is the workload's own.
func (o *holdOptions) reportHeld(t *target, result hold.Result, own bool) *countResult {
	r := holdResult(t.identity(), result, nil)
	state, until := fmt.Sprint("at ", *r.To), ""
	if result.Hold.Bounded() {
		state = fmt.Sprintf("%s, and has %d", result.Hold.Phrase(), *r.To)
	}
	if own {
		until = untilText(result.Hold)
	}
	o.say(o.format, "%s is held %s%s%s%s", t, state, r.formerCount(), until, o.dryRun.suffix())
	for _, other := range result.Others {
		o.say(o.format, "%s also has the hold %s", t, other)
	}
	return r
}

func untilText(h *hold.Hold) string {
	if h.Until.IsZero() {
		return ""
	}
	return " until " + formatMoment(h.Until.Local())
}

func holdResult(workload identity, result hold.Result, err error) *countResult {
	r := &countResult{identity: workload, Hold: heldOf(result.Hold), err: err}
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
