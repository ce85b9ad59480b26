package stock

// The stock binary links these in its main package. Linking them here gives them to every binary that
// imports the command.
import (
	_ "time/tzdata" // time zones of CronJobs

	_ "k8s.io/component-base/logs/json/register"          // --logging-format=json
	_ "k8s.io/component-base/metrics/prometheus/clientgo" // the metrics of client-go
	_ "k8s.io/component-base/metrics/prometheus/version"  // kubernetes_build_info
)
