package writetap

import (
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/utils/ptr"
)

// Change holds two different replica counts. Nil is an unset count.
type Change struct {
	From *int32 `json:"from"`
	To   *int32 `json:"to"`
}

// ChangeOf returns nil if the counts are the same, or if one cannot be read: that is for validation to refuse.
func ChangeOf(count scalefieldmanager.Count, live, next runtime.Object) *Change {
	from, fromErr := count.Get(live)
	to, toErr := count.Get(next)
	if fromErr != nil || toErr != nil || ptr.Equal(from, to) {
		return nil
	}
	return &Change{From: from, To: to}
}

// Describe returns a phrase such as "from 3 to unset".
func (c Change) Describe() string {
	return "from " + CountText(c.From) + " to " + CountText(c.To)
}

// CountText returns the number, or "unset".
func CountText(replicas *int32) string {
	if replicas == nil {
		return "unset"
	}
	return strconv.Itoa(int(*replicas))
}
