package ownership

import (
	"fmt"
	"slices"
)

// Doubt is something that a forecast depends on, and could not find out.
type Doubt string

const (
	// UnknownDeployer means that the workload does not show how it is deployed. Set [ForecastOptions.Deployer].
	UnknownDeployer Doubt = "deployer"
	// UnknownChart means that Helm's record of the release cannot be read. Set [ForecastOptions.Previous].
	UnknownChart Doubt = "chart"
	// UnknownAutoscalers means that the outcome depends on [ForecastOptions.AutoscalersUnknown].
	UnknownAutoscalers Doubt = "autoscalers"
	// UnknownServer means that the server is truescale, which by default would keep the count, and that no dry
	// run could confirm that. A dry run takes permission to patch the workload.
	UnknownServer Doubt = "server"
)

// reconcile makes one result of the forecasts for all that is possible. If they disagree, it has a prediction for
// each outcome, with the doubts that the disagreement comes from.
func reconcile(possible []*forecast) []Prediction {
	var outcomes []Outcome
	var doubts []Doubt
	for _, f := range possible {
		outcomes = append(outcomes, f.outcome())
		if f.mayBeKept {
			outcomes, doubts = append(outcomes, ""), append(doubts, UnknownServer)
		}
		for _, other := range possible {
			if doubt := f.onlyDifference(other); doubt != "" && f.outcome() != other.outcome() {
				doubts = append(doubts, doubt)
			}
		}
	}
	if outcomes = distinct(outcomes); len(outcomes) == 1 {
		return possible[0].predictions
	}

	var predictions []Prediction
	for _, f := range possible {
		for _, p := range f.predictions {
			if p.Hypothetical || slices.ContainsFunc(predictions, func(q Prediction) bool { return q.Outcome == p.Outcome }) {
				continue
			}
			p.Doubts = distinct(doubts)
			p.Otherwise = slices.DeleteFunc(slices.Clone(outcomes), func(o Outcome) bool { return o == p.Outcome })
			if f.releaseErr != nil && (slices.Contains(doubts, UnknownDeployer) || slices.Contains(doubts, UnknownChart)) {
				p.Message = fmt.Sprintf("%v; possibly %s", f.releaseErr, p.Message)
			}
			predictions = append(predictions, p)
		}
	}
	return predictions
}

// onlyDifference returns the one assumption in which two forecasts differ, or "" if there are several.
func (f *forecast) onlyDifference(other *forecast) Doubt {
	sameMethod := f.deployer.method == other.deployer.method
	switch {
	case f.Autoscaled == other.Autoscaled && sameMethod:
		return UnknownChart
	case f.Autoscaled == other.Autoscaled:
		return UnknownDeployer
	case sameMethod && (f.deployer.previous == nil) == (other.deployer.previous == nil):
		return UnknownAutoscalers
	}
	return ""
}

func distinct[T ~string](values []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}
