package differential

import (
	"fmt"
	"slices"
	"strings"
)

// gate is one of our feature gates.
type gate string

const (
	scaleFieldManager      gate = "ScaleFieldManager"
	scaleFastPath          gate = "ScaleFastPath"
	replicaOverrideReports gate = "ReplicaOverrideReports"
	writeTurns             gate = "WriteTurns"
	daemonSetScale         gate = "DaemonSetScale"
	keepAutoscaledReplicas gate = "KeepAutoscaledReplicas"
	scaleParentAdmission   gate = "ScaleParentAdmission"
)

var (
	onByDefault  = []gate{scaleFieldManager, scaleFastPath, writeTurns, daemonSetScale}
	offByDefault = []gate{scaleParentAdmission}
	// following are on by default if ScaleFieldManager is on.
	following = []gate{replicaOverrideReports, keepAutoscaledReplicas}
)

// gateMix lists the feature gates that do not have their default value.
type gateMix []gate

// usualMixes are played in every run. The slow target plays all the others too.
var usualMixes = []gateMix{
	{},
	{scaleParentAdmission, keepAutoscaledReplicas},
	{scaleFastPath, writeTurns, daemonSetScale},
	{scaleFieldManager, replicaOverrideReports},
}

// gateMixes returns every mix with which the server starts, beginning with the usual ones.
func gateMixes() []gateMix {
	all := []gateMix{{}}
	for _, g := range slices.Concat(onByDefault, offByDefault, following) {
		for _, mix := range all {
			all = append(all, append(slices.Clone(mix), g))
		}
	}
	return slices.Concat(usualMixes, slices.DeleteFunc(all, func(mix gateMix) bool {
		refused := !mix.has(scaleFieldManager) && (mix.has(scaleParentAdmission) || mix.has(keepAutoscaledReplicas))
		return refused || slices.ContainsFunc(usualMixes, func(usual gateMix) bool { return slices.Equal(usual, mix) })
	}))
}

// has reports whether the gate is on.
func (m gateMix) has(g gate) bool {
	byDefault := slices.Contains(onByDefault, g) || slices.Contains(following, g) && m.has(scaleFieldManager)
	return byDefault != slices.Contains(m, g)
}

func (m gateMix) flags() []string {
	if len(m) == 0 {
		return nil
	}
	return []string{"--feature-gates=" + m.String()}
}

func (m gateMix) String() string {
	if len(m) == 0 {
		return "default gates"
	}
	var settings []string
	for _, g := range m {
		settings = append(settings, fmt.Sprintf("%s=%t", g, m.has(g)))
	}
	return strings.Join(settings, ",")
}
