package plugin

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"
)

type ownersOptions struct {
	*session
	selection selection
	format    format
	failOn    failOn
	args      []string
}

func newOwnersCommand(s *session) *cobra.Command {
	o := &ownersOptions{session: s}
	cmd := &cobra.Command{
		Use:   "owners [TYPE[/NAME]... | -f FILE]",
		Short: "Show who owns the replica count, and what the next deploy would do to it",
		Long: `Show the replica count, each field manager that owns it, and any autoscaler that targets the workload.
A warning follows if the next deploy would conflict on the count, overwrite it or reset it. With -f,
the warnings are about a deploy of that manifest. With no arguments, every scalable kind is shown.`,
		Example: `  kubectl replicas owners deploy/web
  kubectl replicas owners -A -l team=shop
  helm template shop ./chart | kubectl replicas owners -f -
  kubectl replicas owners -f manifests/ --fail-on=conflict,overwrite,reset,unchecked
  kubectl replicas owners -f web.yaml --fail-on=overwrite,reset --deployer=replace`,
		ValidArgsFunction: s.completeWorkloads(anyNumber),
		RunE:              runE(o),
	}
	o.selection.addFlags(cmd)
	o.selection.addPathFlag(cmd)
	o.format.addFlag(cmd)
	o.failOn.addFlag(cmd)
	o.deploy.addFlags(cmd)
	return cmd
}

func (o *ownersOptions) Complete(_ *cobra.Command, args []string) error {
	o.args = args
	// As in kubectl get, --all is implied if no workload is named.
	if named, _ := resource.HasNames(args); !named && !o.selection.fromFiles() {
		o.selection.all = true
	}
	return nil
}

func (o *ownersOptions) Validate() error {
	if o.failOn.active() && !o.selection.fromFiles() {
		return usagef("--fail-on checks a deploy, so name its manifests with -f or -k")
	}
	if err := o.deploy.deployer().Validate(); err != nil {
		return usagef("%v", err)
	}
	return o.selection.validate(o.args)
}

func (o *ownersOptions) Run(ctx context.Context) error {
	if err := o.deploy.readPrevious(); err != nil {
		return err
	}
	// Each report is made while its page of the list is in memory, so that only the reports add up.
	reportOf, failureOf := map[*target]*report{}, map[*target]error{}
	targets, err := o.visitTargets(ctx, func(t *target, listed *unstructured.Unstructured) {
		var err error
		if reportOf[t], err = o.report(ctx, t, listed); err != nil {
			failureOf[t] = err
		}
	})
	if o.failOn.active() {
		err = o.withoutHarmless(err)
	}
	if len(targets) == 0 && err != nil {
		return err
	}
	var errs failures
	errs.add(err)
	var reports []*report
	for _, t := range targets {
		switch err := failureOf[t]; {
		case err == nil:
			reports = append(reports, reportOf[t])
		case o.failOn.active() && apierrors.IsNotFound(err):
			o.notef("%v, so it passes as a new workload", t.explain(err))
		default:
			errs.add(t.explain(err))
		}
	}
	switch {
	case o.format.structured():
		errs.add(printDocument(o.console, o.format, itemsOf(reports)))
	case len(targets) == 0 && !o.failOn.active():
		o.notef("%v", o.noneFound(o.selection))
	default:
		errs.add(o.printReports(reports, o.format))
	}
	if o.failOn.active() {
		errs.add(o.failOn.check(reports))
		if len(reports) == 0 && len(errs) == 0 {
			errs.add(o.nothingChecked(len(targets)))
		}
	}
	return errs.orNil()
}

// nothingChecked is for manifests with this many workloads, none of which exists.
func (o *ownersOptions) nothingChecked(workloads int) error {
	err := errors.New("nothing was checked: the manifests have no workload that this cluster can scale")
	if workloads > 0 {
		err = errors.New("nothing was checked: no workload of the manifests exists yet; is the namespace right?")
	}
	if o.failOn.has(unchecked) {
		return err
	}
	o.warnf("%v (--fail-on=%s makes this an error)", err, unchecked)
	return nil
}

func (o *ownersOptions) visitTargets(ctx context.Context, visit visitor) ([]*target, error) {
	if o.selection.isEveryKind(o.args) {
		return o.visitEveryKind(ctx, visit)
	}
	if !o.selection.fromFiles() {
		return o.resolve(ctx, o.selection, o.args, visit)
	}
	// The advice about a workload depends on the other manifests, so all are read first.
	targets, err := o.resolve(ctx, o.selection, o.args, visitNone)
	for _, t := range targets {
		visit(t, nil)
	}
	if len(targets) == 0 && err == nil {
		// Most likely the command that was to render the manifests has failed.
		err = o.noneFound(o.selection)
	}
	return targets, err
}

// visitEveryKind only warns of a kind that the user may not list, unless that is true of all kinds.
func (o *ownersOptions) visitEveryKind(ctx context.Context, visit visitor) ([]*target, error) {
	resources, err := o.scalableResources(anyScope)
	if err != nil {
		return nil, err
	}
	targets, err := o.listKinds(ctx, o.selection, resources, visit)
	var errs failures
	errs.add(err)
	denied := slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return !apierrors.IsForbidden(err) })
	if len(denied) > 0 && len(denied) == len(resources) {
		return nil, denied[0]
	}
	for _, err := range denied {
		o.warnf("%v", err)
	}
	return targets, slices.DeleteFunc(errs, apierrors.IsForbidden).orNil()
}
