package plugin

import (
	"context"
	"fmt"
	"slices"

	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/pkg/client/ownership"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// forecast returns the warnings about the next deploy, each with the command that prevents it.
func (s *session) forecast(ctx context.Context, t *target, current scaling.Ownership, autoscalers []autoscaler, kept protection) []warning {
	// Helm deletes what a chart no longer has. Other tools may or may not, and -f may not be all that they deploy.
	missing := t.manifest != nil && len(autoscalers) > 0 &&
		!slices.ContainsFunc(autoscalers, func(a autoscaler) bool { return s.deploy.objects.Has(a.declaredAs) })
	release := helmReleaseOf(current.Object)
	removed := missing && release != "" && !slices.ContainsFunc(autoscalers, func(a autoscaler) bool { return a.helmRelease != release })

	predictions, err := s.ownership.Forecast(ctx, current, ownership.ForecastOptions{
		Manifest: t.manifest, Previous: s.deploy.previousOf(t), Deployer: s.deploy.deployer(), Workload: t.Workload,
		Autoscaled: len(autoscalers) > 0, AutoscalersUnknown: autoscalers == nil, RemovesAutoscaler: removed,
		Protected: kept.pinned(), AutoscalerWins: kept.label == hold.LabelByPolicy,
	})
	if err != nil && t.manifest != nil {
		s.warnf("%s: ignoring the manifest, whose %v", t, err)
		t.manifest = nil
		return s.forecast(ctx, t, current, autoscalers, kept)
	}
	warnings := kept.holdWarnings(t)
	for _, p := range predictions {
		switch {
		case p.Handover:
			p.Message += "; first run: " + t.command("handover")
		case p.KeepOut && missing:
			p.Message += fmt.Sprintf("; if this deploy removes autoscaler %s, first give the count back with: %s; otherwise keep the count out of the manifest",
				autoscalers[0].Name, releaseCommand(t, p.Release))
		case p.KeepOut:
			p.Message += "; keep the count out of the manifest"
		case len(p.Release) > 0:
			p.Message += "; to give it back to the manifest, run: " + releaseCommand(t, p.Release)
		}
		warnings = append(warnings, warning{Type: string(p.Outcome), Message: p.Message, Hypothetical: p.Hypothetical, Doubts: p.Doubts, otherwise: p.Otherwise})
	}
	for _, a := range autoscalers {
		switch {
		case kept.pinned():
		case a.isOffAt(current.Replicas):
			warnings = append(warnings, warning{Type: "autoscalerOff", Message: a.offMessage(t)})
		case a.ScaledObject != "" && current.Replicas == 0:
			warnings = append(warnings, warning{Type: "idle", Message: a.idleMessage()})
		}
	}
	return warnings
}

// releaseCommand gives the count to the deployer if the manifest is known to have one. Without an owner the count
// would still fail --fail-on=overwrite.
func releaseCommand(t *target, managers []string) string {
	var flags []string
	for _, manager := range managers {
		flags = append(flags, "--manager", manager)
	}
	if t.manifest != nil {
		flags = append(flags, "--to-deployer")
	}
	return t.command("release", flags...)
}
