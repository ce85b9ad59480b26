package replicacount

// AutoscalerWinsLabel keeps a count that a scaler owns through any deploy, if its value is "true". It goes on
// a namespace or on a workload.
const AutoscalerWinsLabel = "truescale/autoscaler-wins"

// AutoscalerWins returns what the first set of labels with a value of "true" or "false" for
// [AutoscalerWinsLabel] says. Pass a workload's labels before its namespace's. said is false if none has either.
func AutoscalerWins(labels ...map[string]string) (wins, said bool) {
	for _, set := range labels {
		if value := set[AutoscalerWinsLabel]; value == "true" || value == "false" {
			return value == "true", true
		}
	}
	return false, false
}
