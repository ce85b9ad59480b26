package apply

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

const conditionsField = "conditions"

// setCondition declares the condition along with all else that the manager holds
// in the status. A body with the condition alone would remove the rest.
func setCondition(condition metav1.Condition) edit {
	return func(w *write, live *unstructured.Unstructured) (*plan, error) {
		item, err := conditionItem(condition, conditionsOf(live.Object))
		if err != nil {
			return nil, err
		}
		content, err := w.heldStatus(live)
		if err != nil {
			return nil, err
		}
		conditions := conditionsOf(content)
		if i := slices.IndexFunc(conditions, hasType(condition.Type)); i >= 0 {
			conditions[i] = item
		} else {
			conditions = append(conditions, item)
		}
		if err := unstructured.SetNestedSlice(content, conditions, status, conditionsField); err != nil {
			return nil, err
		}
		d, err := w.newDeclaration(content)
		if err != nil {
			return nil, err
		}
		return w.merge(live, d)
	}
}

// removeCondition edits the object itself, in both modes: an apply can only let go
// of a condition, which then stays if another manager holds it.
func removeCondition(conditionType string) edit {
	return func(_ *write, live *unstructured.Unstructured) (*plan, error) {
		if conditionType == "" {
			return nil, fmt.Errorf("%w: the condition's type is empty", ErrInvalid)
		}
		conditions := conditionsOf(live.Object)
		if !slices.ContainsFunc(conditions, hasType(conditionType)) {
			return &plan{result: live}, nil
		}
		result := live.DeepCopy()
		if conditions = slices.DeleteFunc(conditions, hasType(conditionType)); len(conditions) == 0 {
			unstructured.RemoveNestedField(result.Object, status, conditionsField)
			return &plan{result: result}, nil
		}
		return &plan{result: result}, unstructured.SetNestedSlice(result.Object, conditions, status, conditionsField)
	}
}

// conditionItem returns the list item for condition, given those that are stored.
func conditionItem(condition metav1.Condition, stored []any) (map[string]any, error) {
	valid := []metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionFalse, metav1.ConditionUnknown}
	if condition.Type == "" || !slices.Contains(valid, condition.Status) {
		return nil, fmt.Errorf("%w: a condition needs a type, and one of %q as its status", ErrInvalid, valid)
	}
	if condition.LastTransitionTime.IsZero() {
		condition.LastTransitionTime = metav1.Now()
	}
	item, err := decodeObject(condition)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(stored, hasType(condition.Type)); i >= 0 {
		const since = "lastTransitionTime"
		if old := stored[i].(map[string]any); old[status] == item[status] && old[since] != nil {
			item[since] = old[since]
		}
	}
	return item, nil
}

// heldStatus returns an object with the part of the status that the manager holds.
// Where the schema makes the conditions one atomic value, it has them all, because
// the others would be lost otherwise.
func (w *write) heldStatus(live *unstructured.Unstructured) (map[string]any, error) {
	value, err := w.kind.typedLive(live)
	if err != nil {
		return nil, err
	}
	own, _, err := w.holdings(live)
	if err != nil {
		return nil, err
	}
	present, err := value.ToFieldSet()
	if err != nil {
		return nil, err
	}
	atomic := present.Leaves().Intersection(fieldpath.NewSet(fieldpath.MakePathOrDie(status), fieldpath.MakePathOrDie(status, conditionsField)))
	held := objectOf(value.ExtractItems(own.Union(atomic).Leaves(), typed.WithAppendKeyFields())).DeepCopy()
	if held.Object[status] == nil {
		return map[string]any{}, nil
	}
	return map[string]any{status: held.Object[status]}, nil
}

// conditionsOf returns a copy of status.conditions, or nothing if that is no list.
func conditionsOf(object map[string]any) []any {
	conditions, _, _ := unstructured.NestedSlice(object, status, conditionsField)
	return conditions
}

func hasType(conditionType string) func(any) bool {
	return func(item any) bool {
		condition, _ := item.(map[string]any)
		return condition["type"] == conditionType
	}
}
