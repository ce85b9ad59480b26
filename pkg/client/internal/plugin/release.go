package plugin

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/pkg/client/ownership"
)

type releaseOptions struct {
	transfer
	managers   []string
	toDeployer bool
}

func newReleaseCommand(s *session) *cobra.Command {
	o := &releaseOptions{transfer: transfer{session: s}}
	cmd := &cobra.Command{
		Use:   "release (TYPE/NAME... | TYPE -l SELECTOR | [TYPE] --all | -f FILE) [--manager MANAGER]...",
		Short: "Give the replica count back to the manifest, without changing it",
		Long: `Remove field managers' claims on the replica count, so that a manifest can set it again without a
conflict. The count and all other fields stay as they are. Without --manager, every claim but that of
the tool that deploys the workload is removed, and it is no error if there is none.`,
		Example: `  kubectl delete hpa web
  kubectl replicas release deploy/web
  kubectl replicas release deploy/web --manager kube-controller-manager --manager ops`,
		RunE: runE(o),
	}
	o.addFlags(cmd)
	// The name of a field manager may contain a comma, so the flag is repeated rather than split.
	cmd.Flags().StringArrayVar(&o.managers, "manager", nil, "A field manager whose claim is removed. May be repeated. An autoscaler's is kube-controller-manager.")
	cmd.Flags().BoolVar(&o.toDeployer, "to-deployer", false, "Make the tool that deploys the workload the owner of the count. Use it when the next manifest has a count.")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("manager", s.completeManagers))
	return cmd
}

func (o *releaseOptions) Run(ctx context.Context) error {
	return o.forEach(ctx, o.release, o.warnIfStillAutoscaled)
}

func (o *releaseOptions) release(ctx context.Context, t *target) (string, error) {
	current, err := t.Ownership(ctx)
	if err != nil {
		return "", err
	}
	setAside := hold.SetAside(current.Object)
	for _, manager := range setAside {
		if len(o.managers) == 0 || slices.Contains(o.managers, manager) {
			o.warnf("%s: a hold has set the claim of %q aside, and resume brings it back; to end it for good, run release after that", t, manager)
		}
	}
	managers := slices.DeleteFunc(slices.Clone(o.managers), func(manager string) bool { return slices.Contains(setAside, manager) })
	if len(managers) == 0 && len(o.managers) > 0 {
		return "there is no claim to release during its hold", nil
	}

	result, err := o.ownership.Release(ctx, t.Workload, ownership.ReleaseOptions{Managers: managers, ToDeployer: o.toDeployer, DryRun: o.dryRun.mode()})
	if err != nil {
		return "", err
	}
	for _, manager := range result.NotOwners {
		o.warnf("%s: %q had no claim on the count", t, manager)
	}
	var heir string
	if result.Heir != "" {
		heir = fmt.Sprintf("; %q owns the count now", result.Heir)
	}
	if len(result.Released) == 0 {
		return "there is no claim to release" + heir, nil
	}
	var names []string
	for _, manager := range result.Released {
		names = append(names, strconv.Quote(manager))
	}
	verb := "owns"
	if len(names) > 1 {
		verb = "own"
	}
	message := fmt.Sprintf("%s no longer %s the count, which stays at %d", strings.Join(names, " and "), verb, max(0, result.Before.Replicas))
	if result.Untracked {
		message += "; that was the last managedFields entry"
	}
	return message + heir, nil
}

func (o *releaseOptions) warnIfStillAutoscaled(r *report) {
	for _, hpa := range r.Autoscalers {
		o.warnf("%s: autoscaler %s still targets it, and will own the count after its next write", r.target, hpa.Name)
	}
}
