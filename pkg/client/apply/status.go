package apply

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// writeStatus declares the desired status together with the manager's conditions that it does not speak for. A
// controller that calls both WriteStatus and SetCondition would otherwise remove and add those for ever.
func writeStatus(desired Desired) edit {
	return func(_ context.Context, w *write, live *unstructured.Unstructured) (*plan, error) {
		content, err := decodeDesired(desired)
		if err != nil {
			return nil, err
		}
		conditions := conditionsOf(content.object.Object)
		listed := conditions != nil || content.isCopy()
		if len(conditions) > 0 {
			stored := conditionsOf(live.Object)
			for _, item := range conditions {
				setTransitionTime(item, stored)
			}
			if err := unstructured.SetNestedSlice(content.object.Object, conditions, status, conditionsField); err != nil {
				return nil, err
			}
		}
		asked, err := w.declare(content)
		if err != nil {
			return nil, err
		}
		for _, item := range conditions {
			if _, known := w.setters.Get(w.conditionType(typeOf(item))); !known {
				w.setters.Add(w.conditionType(typeOf(item)), byWriteStatus)
			}
		}
		kept, err := w.ownedConditions(live)
		if err != nil {
			return nil, err
		}
		kept = slices.DeleteFunc(kept, func(item any) bool {
			return slices.ContainsFunc(conditions, hasType(typeOf(item))) || w.dropsCondition(typeOf(item), listed)
		})
		if len(kept) == 0 {
			return w.merge(live, asked)
		}
		d, err := w.declareConditions(asked.object.DeepCopy().Object, append(conditions, kept...))
		if err != nil {
			return nil, err
		}
		d.asked = asked.asked
		return w.merge(live, d)
	}
}

// dropsCondition reports whether WriteStatus removes a condition of the manager that it leaves out. For a type that
// only an earlier process has set, it goes by whether the desired status has a list of conditions.
func (w *write) dropsCondition(name string, listed bool) bool {
	if setter, known := w.setters.Get(w.conditionType(name)); known {
		return setter == byWriteStatus
	}
	return listed
}

// ownedConditions returns the conditions as far as the manager owns them. An atomic list that only others own
// yields none.
func (w *write) ownedConditions(live *unstructured.Unstructured) ([]any, error) {
	own, _, err := w.owned(live)
	if err != nil {
		return nil, err
	}
	content, err := w.ownedStatus(live)
	if err != nil || !coversConditions(own) {
		return nil, err
	}
	return conditionsOf(content), nil
}

// coversConditions reports whether fields includes status.conditions or a part of it.
func coversConditions(fields *fieldpath.Set) bool {
	path := fieldpath.MakePathOrDie(status, conditionsField)
	return fields.Leaves().Has(path[:1]) || fields.Has(path) || !fields.WithPrefix(path[0]).WithPrefix(path[1]).Empty()
}

// ownedStatus returns an object with the part of the status that the manager owns. If the schema makes
// the conditions an atomic list, the result includes all of them, because writing the list replaces it
// whole.
func (w *write) ownedStatus(live *unstructured.Unstructured) (map[string]any, error) {
	value, err := w.kind.typedLive(live)
	if err != nil {
		return nil, err
	}
	own, _, err := w.owned(live)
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
