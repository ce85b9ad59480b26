package history

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/truescale/truescale/internal/conformance/workload"
)

// twinSuffix makes "hpa" on /scale into "hpa.scale" on the twin.
const twinSuffix = ".scale"

// twin returns the write that does on the main resource what w does on /scale.
// This is all that the comparison knows of the rule's exceptions. Live is the
// state of the twin.
func twin(w workload.Write, kind workload.Kind, live workload.State) workload.Write {
	if w.Subresource != workload.ScaleSubresource {
		return w
	}
	// A writer through /scale is a manager of its own.
	w.Subresource, w.Manager = "", w.Manager+twinSuffix

	// A Scale without a count has the count 0.
	if w.Count == workload.Null || w.Count == workload.Unset && w.Route == workload.Put {
		w.Count = workload.Replicas(0)
	}
	// A wrong UID is a failed precondition. A patch of the main resource would
	// take it for an attempt to change the UID.
	if w.Precondition == workload.WrongUID && w.Route != workload.Put {
		w.Precondition = workload.StaleVersion
	}
	// Inside an atomic struct, the siblings keep their values.
	if kind.Atomic && w.Route == workload.Apply {
		w.Fields = siblings(kind.CountPath(), live)
	}
	return w
}

func siblings(count workload.Path, live workload.State) []workload.Field {
	holder, _, _ := unstructured.NestedMap(live.Object().Object, count.Parent()...)
	var fields []workload.Field
	for _, key := range slices.Sorted(maps.Keys(holder)) {
		if path := append(slices.Clone(count.Parent()), key); !slices.Equal(path, count) {
			fields = append(fields, workload.Field{Path: path, Value: live.Value(path)})
		}
	}
	return fields
}

// untwinEntry gives an entry of the twin the name that it has on the original.
func untwinEntry(entry workload.Entry) workload.Entry {
	if manager, found := strings.CutSuffix(entry.Manager, twinSuffix); found {
		entry.Manager, entry.Subresource = manager, workload.ScaleSubresource
	}
	return entry
}

var twinInMessage = regexp.MustCompile(`"([^"]*)` + regexp.QuoteMeta(twinSuffix) + `"`)

// untwinMessage does the same for the managers in a conflict message.
func untwinMessage(message string) string {
	return twinInMessage.ReplaceAllString(message, `"$1" with subresource "scale"`)
}
