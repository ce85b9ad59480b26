package scaling

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// addCustomStatus reads the conventional fields of a custom resource's status. None of them is required.
func (s *observation) addCustomStatus(from *snapshot) {
	switch observed, reported, usable := observedGeneration(s.object); {
	case usable:
		s.Stale = observed < s.object.GetGeneration()
	case reported:
		s.Warning = "status.observedGeneration is not a generation number, so the wait cannot rely on it to tell a current status from an old one"
	}
	for _, field := range []string{"availableReplicas", "readyReplicas"} {
		if s.reportedAvailable = from.statusNumber(field); s.reportedAvailable != Unknown {
			break
		}
	}

	// availableReplicas is a part of status.replicas. The scale subresource may count something else: the
	// Prometheus operator's counts shards, each of which has spec.replicas pods.
	total := integer(s.object, "status", "replicas")
	s.scalesReplicas = slices.Equal(s.kind.replicasPath(), []string{"spec", "replicas"}) ||
		s.kind.scalePaths().StatusReplicasPath == ".status.replicas"
	switch {
	case s.Counted == Unknown:
	case total != Unknown && total != s.Counted && from.consistent():
		s.Pods, s.manyPodsPerReplica = total, true
	case total == Unknown && !s.scalesReplicas && s.kind.definition != nil && integer(s.object, "spec", "replicas") > 1:
		s.manyPodsPerReplica = true
	}
	// More available pods than replicas can also mean that one field was updated before the other.
	if s.manyPodsPerReplica || (!s.scalesReplicas && s.Counted != Unknown && s.reportedAvailable > s.Counted) {
		s.doubt = fmt.Sprintf("/scale counts %d replicas, which are not the pods that its status counts", s.Counted)
	}
	if s.doubt = cmp.Or(s.Warning, s.doubt); s.doubt == "" {
		s.Available = s.reportedAvailable
	}
}

// correctCustom combines a custom resource's status with the pods that its selector finds.
func (s *observation) correctCustom() {
	running, ready := int32(len(s.pods.running)), s.pods.ready()
	// status.replicas may also include pods that are no replicas, such as the preview of a blue-green Rollout.
	// The selector leaves those out, and finds one pod for each replica.
	if s.Pods > s.Counted && running <= s.Counted && (s.scalesReplicas || running+s.pods.companions >= s.Pods) {
		s.Pods, s.manyPodsPerReplica = 0, false
	}
	excess := s.surplus(running)
	if s.manyPodsPerReplica && s.Desired > 0 {
		s.Pods = cmp.Or(s.Pods, running)
		excess = max(0, running-s.Pods)
		s.Pods += excess
	}
	s.OldPods = max(s.surplus(s.Counted), int32(len(s.pods.leaving))+excess)
	if s.OldPods == 0 && s.pods.incomplete {
		s.OldPods = Unknown
	}

	// Some kinds select other objects than pods, as Cluster API's select Machines. So a selector that finds no pod
	// at all does not contradict the status.
	if s.Available != Unknown && running == 0 && len(s.pods.leaving) == 0 {
		return
	}
	s.Available = ready
	if s.reportedAvailable != Unknown {
		s.Available = min(ready, s.reportedAvailable)
	}
	// With more pods than replicas, a replica may consist of several. Each unready pod may then spoil one replica.
	if !s.manyPodsPerReplica && excess > 0 {
		s.Available = min(s.Available, max(0, s.Desired-(running-ready)))
	}
}

// observedGeneration reads status.observedGeneration. Argo Rollouts stores it as a string, which holds the
// generation in current releases and a hash in old ones.
func observedGeneration(object *unstructured.Unstructured) (generation int64, reported, usable bool) {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "observedGeneration")
	switch value := value.(type) {
	case nil:
		return 0, false, false
	case int64:
		return value, true, true
	case string:
		generation, err := strconv.ParseInt(value, 10, 64)
		// A hash can consist of digits, but no controller has seen a generation that is yet to come.
		return generation, value != "", err == nil && generation <= object.GetGeneration()
	}
	return 0, true, false
}

// statusNumber returns a number of the status, or Unknown. Controllers written in Go usually omit a 0, so a field
// that the schema declares and the object lacks is 0.
func (s *snapshot) statusNumber(field string) int32 {
	n := integer(s.object, "status", field)
	if _, declared := s.kind.schema.At("status", field); declared {
		return max(0, n)
	}
	return n
}

// reportsCount reports whether the object's status has a replica count. It is also true if the schema declares
// that field and a controller has written an observedGeneration, because the controller has then omitted a 0.
func (s *snapshot) reportsCount() bool {
	if s.object == nil {
		return false
	}
	path := s.kind.statusReplicasPath()
	_, declared := s.kind.schema.At(path...)
	_, hasController, _ := observedGeneration(s.object)
	return integer(s.object, path...) != Unknown || (hasController && declared)
}
