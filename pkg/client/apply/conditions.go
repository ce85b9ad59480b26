package apply

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

const (
	conditionsField = "conditions"
	transitionField = "lastTransitionTime"
)

// A conditionType is one type of condition on the objects of one resource.
type conditionType struct {
	resource schema.GroupResource
	name     string
}

func (w *write) conditionType(name string) conditionType {
	return conditionType{w.resource.GroupResource(), name}
}

// A setter is the method with which a controller sets a type of condition. managedFields do not tell.
type setter int

const (
	byWriteStatus setter = iota
	bySetCondition
)

// setCondition declares the condition together with everything else that the manager owns in the
// status, because an apply of the condition alone would remove the rest.
func setCondition(condition metav1.Condition) edit {
	return func(_ context.Context, w *write, live *unstructured.Unstructured) (*plan, error) {
		valid := []metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionFalse, metav1.ConditionUnknown}
		if condition.Type == "" || !slices.Contains(valid, condition.Status) {
			return nil, fmt.Errorf("%w: a condition needs a type, and one of %q as its status", ErrInvalid, valid)
		}
		w.setters.Add(w.conditionType(condition.Type), bySetCondition)
		item, err := decodeObject(condition)
		if err != nil {
			return nil, err
		}
		setTransitionTime(item, conditionsOf(live.Object))
		content, err := w.ownedStatus(live)
		if err != nil {
			return nil, err
		}
		conditions := conditionsOf(content)
		if i := slices.IndexFunc(conditions, hasType(condition.Type)); i >= 0 {
			conditions[i] = item
		} else {
			conditions = append(conditions, item)
		}
		d, err := w.declareConditions(content, conditions)
		if err != nil {
			return nil, err
		}
		d.asked, d.condition = item, condition.Type
		return w.merge(live, d)
	}
}

// declareConditions makes a declaration of content, which it modifies and keeps, with these conditions.
func (w *write) declareConditions(content map[string]any, conditions []any) (*declaration, error) {
	if err := unstructured.SetNestedSlice(content, conditions, status, conditionsField); err != nil {
		return nil, err
	}
	return w.newDeclaration(content)
}

// removeCondition edits the object directly, in both modes. An apply can only give up the manager's
// ownership of a condition, and the condition then stays if another field manager owns it too.
func removeCondition(name string) edit {
	return func(_ context.Context, w *write, live *unstructured.Unstructured) (*plan, error) {
		if name == "" {
			return nil, fmt.Errorf("%w: the condition's type is empty", ErrInvalid)
		}
		conditions := conditionsOf(live.Object)
		if !slices.ContainsFunc(conditions, hasType(name)) {
			return &plan{result: live, changesNothing: true}, nil
		}
		result := live.DeepCopy()
		if conditions = slices.DeleteFunc(conditions, hasType(name)); len(conditions) == 0 {
			unstructured.RemoveNestedField(result.Object, status, conditionsField)
		} else if err := unstructured.SetNestedSlice(result.Object, conditions, status, conditionsField); err != nil {
			return nil, err
		}
		p := &plan{result: result}
		var err error
		if w.noForce {
			p.changed, err = w.removed(live, result)
		}
		return p, err
	}
}

// removed returns the fields of live that result lacks.
func (w *write) removed(live, result *unstructured.Unstructured) (*fieldpath.Set, error) {
	before, err := w.kind.typedLive(live)
	if err != nil {
		return nil, err
	}
	after, err := w.kind.typedLive(result)
	if err != nil {
		return nil, err
	}
	comparison, err := before.Compare(after)
	if err != nil {
		return nil, err
	}
	// An atomic list of conditions shows as modified.
	return comparison.Removed.Leaves().Union(comparison.Modified), nil
}

// setTransitionTime gives a condition the lastTransitionTime of the stored one of its type, if that has the same
// status. Otherwise a null, which is how a zero time encodes, becomes the present time.
func setTransitionTime(item any, stored []any) {
	condition, _ := item.(map[string]any)
	if _, has := condition[transitionField]; !has {
		return
	}
	if i := slices.IndexFunc(stored, hasType(typeOf(item))); i >= 0 {
		if old, _ := stored[i].(map[string]any); old[transitionField] != nil && reflect.DeepEqual(old[status], condition[status]) {
			condition[transitionField] = old[transitionField]
		}
	}
	if condition[transitionField] == nil {
		condition[transitionField] = metav1.Now().ToUnstructured()
	}
}

// conditionsOf returns a copy of status.conditions, or nil if that is no list.
func conditionsOf(object map[string]any) []any {
	conditions, _, _ := unstructured.NestedSlice(object, status, conditionsField)
	// A condition whose fields have all gone to other field managers is extracted as null.
	return slices.DeleteFunc(conditions, func(item any) bool { return item == nil })
}

func typeOf(item any) string {
	condition, _ := item.(map[string]any)
	name, _ := condition["type"].(string)
	return name
}

func hasType(name string) func(any) bool {
	return func(item any) bool { return typeOf(item) == name }
}
