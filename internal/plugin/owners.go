package plugin

import (
	"context"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/resource"
)

type ownersCommand struct {
	*session
	selection selection
	format    format
}

func newOwnersCommand(s *session) *cobra.Command {
	c := &ownersCommand{session: s}
	cmd := &cobra.Command{
		Use:   "owners [TYPE[/NAME]... | -f FILE]",
		Short: "Show who owns the replica count, and what the next deploy would do to it",
		Long: `Show the count, each field manager that owns it, and any autoscaler that targets the workload.
A warning follows where the next deploy would conflict, or overwrite or reset the count. With -f
it judges the count that is in the manifest. With no arguments it shows every scalable kind.`,
		Example: `  kubectl replicas owners deploy/web
  kubectl replicas owners -A -l team=shop
  helm template shop ./chart | kubectl replicas owners -f -`,
		ValidArgsFunction: s.completeWorkloads(anyNumber),
		RunE:              func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) },
	}
	c.selection.addFlags(cmd)
	c.selection.addPathFlag(cmd)
	c.format.addFlag(cmd)
	return cmd
}

func (c *ownersCommand) run(ctx context.Context, args []string) error {
	var errs failures
	targets, err := c.targets(ctx, args)
	if errs.add(err); len(targets) == 0 && err != nil {
		return err
	}
	var reports []*report
	for _, t := range targets {
		r, err := c.report(ctx, t)
		if errs.add(t.explain(err)); err == nil {
			reports = append(reports, r)
		}
	}
	switch {
	case c.format.structured():
		errs.add(printItems(c.console, c.format, reports))
	case len(targets) == 0:
		c.notef("%v", c.noneFound(c.selection))
	default:
		errs.add(c.printReports(reports, c.format.wide()))
	}
	return errs.orNil()
}

func (c *ownersCommand) targets(ctx context.Context, args []string) ([]*target, error) {
	if len(args) == 0 && !c.selection.fromFiles() {
		return c.everyKind(ctx)
	}
	if c.selection.fromFiles() {
		targets, err := c.resolve(ctx, c.selection, args)
		if len(targets) == 0 && err == nil {
			// Most likely the command that was to render the manifests has failed.
			err = c.noneFound(c.selection)
		}
		return targets, err
	}
	// As in kubectl get, a type alone means all of that type.
	if named, _ := resource.HasNames(args); !named {
		c.selection.all = true
	}
	return c.resolve(ctx, c.selection, args)
}

// everyKind lists the kinds that the user may list. It leaves out a workload whose controller is listed,
// such as a Deployment's ReplicaSets, since no deploy writes those.
func (c *ownersCommand) everyKind(ctx context.Context) ([]*target, error) {
	if err := c.connect(); err != nil {
		return nil, err
	}
	resources, err := c.scalableResources()
	if err != nil {
		return nil, err
	}
	c.selection.all = true
	var all []*target
	var errs, denied failures
	for _, r := range resources {
		targets, err := c.resolve(ctx, c.selection, []string{r.Resource + "." + r.Version + "." + r.Group})
		if apierrors.IsForbidden(err) {
			denied.add(err)
		} else {
			errs.add(err)
		}
		all = append(all, targets...)
	}
	if len(denied) > 0 && len(denied) == len(resources) {
		return nil, denied[0]
	}
	for _, err := range denied {
		c.warnf("%v", err)
	}
	listed := map[string]bool{}
	for _, t := range all {
		listed[string(t.listed.GetUID())] = true
	}
	return slices.DeleteFunc(all, func(t *target) bool {
		controller := metav1.GetControllerOf(t.listed)
		return controller != nil && listed[string(controller.UID)]
	}), errs.orNil()
}
