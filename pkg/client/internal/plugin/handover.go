package plugin

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/truescale/truescale/pkg/client/ownership"
	"github.com/truescale/truescale/pkg/client/scaling"
)

type handoverOptions struct{ transfer }

func newHandoverCommand(s *session) *cobra.Command {
	o := &handoverOptions{transfer{session: s}}
	cmd := &cobra.Command{
		Use:   "handover (TYPE/NAME... | TYPE -l SELECTOR | [TYPE] --all | -f FILE)",
		Short: "Keep the replica count when it is deleted from the manifest",
		Long: `Prepare a workload for an autoscaler. Afterwards the replica count can be deleted from the manifest,
and the next deploy leaves it as it is. The field manager "` + ownership.HandoverManager + `" shares the count
until the autoscaler first changes it. For client-side kubectl apply, the count is also removed from
the last-applied-configuration annotation.`,
		Example: `  kubectl replicas handover deploy/web
  kubectl replicas handover -f app.yaml --dry-run=server`,
		RunE: runE(o),
	}
	o.addFlags(cmd)
	o.deploy.addDeployerFlag(cmd)
	return cmd
}

func (o *handoverOptions) Run(ctx context.Context) error {
	return o.forEach(ctx, o.handOver, o.warnIfNotAutoscaled)
}

func (o *handoverOptions) handOver(ctx context.Context, t *target) (string, error) {
	result, err := o.ownership.Handover(ctx, t.Workload, ownership.HandoverOptions{DryRun: o.dryRun.mode(), Deployer: o.deploy.deployer()})
	switch before := result.Before; {
	case err != nil:
		return "", err
	case before.Replicas == scaling.Unknown:
		return "the count is unset, so there is nothing to hand over", nil
	case result.ServerKeeps:
		return fmt.Sprintf("the server keeps the count at %d; you can delete %s from the manifest", before.Replicas, dotted(before.Path)), nil
	case result.Keeper == "":
		return "its Helm chart does not set the count, so there is nothing to hand over", nil
	case len(before.Unit) < len(before.Path):
		return fmt.Sprintf("%q keeps the count at %d; %s is atomic, so delete all of it from the manifest", result.Keeper, before.Replicas, dotted(before.Unit)), nil
	default:
		return fmt.Sprintf("%q keeps the count at %d; you can delete %s from the manifest", result.Keeper, before.Replicas, dotted(before.Unit)), nil
	}
}

func (o *handoverOptions) warnIfNotAutoscaled(r *report) {
	if r.Replicas != nil && r.Autoscalers != nil && len(r.Autoscalers) == 0 {
		o.warnf("%s: no HorizontalPodAutoscaler targets it yet; the count stays at %d until something changes it", r.target, *r.Replicas)
	}
}
