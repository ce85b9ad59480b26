package apply

import (
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/merge"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// A plan is one attempt at a write, in the form that each mode needs.
type plan struct {
	// declaration is the body of an apply. It is nil for an edit that no apply
	// can express.
	*declaration
	// result is the whole object after the write.
	result *unstructured.Unstructured

	// changesNothing means that values and ownership are as declared already.
	changesNothing bool
	// losesContainer means that an apply would not store result.
	losesContainer bool
	// inherited is set for an object without managedFields: the fields that it had
	// and keeps.
	inherited *fieldpath.Set
}

// merge works out what a forced apply of d would do to live. It runs the merge
// library that the server runs, so that the two modes cannot drift apart.
func (w *write) merge(live *unstructured.Unstructured, d *declaration) (*plan, error) {
	before, err := w.kind.typedLive(live)
	if err != nil {
		return nil, err
	}
	own, others, err := w.holdings(live)
	if err != nil {
		return nil, err
	}
	tracked := len(live.GetManagedFields()) > 0
	if !tracked {
		if others, err = w.inheritance(before); err != nil {
			return nil, err
		}
	}

	const ownKey, othersKey, version = "own", "others", "current"
	updater := (&merge.UpdaterBuilder{Converter: oneVersion{}, ReturnInputOnNoop: true}).BuildUpdater()
	applied, managers, err := updater.Apply(before, d.value, version, fieldpath.ManagedFields{
		ownKey:    fieldpath.NewVersionedSet(own, version, true),
		othersKey: fieldpath.NewVersionedSet(others, version, false),
	}, ownKey, true)
	if err != nil {
		return nil, fmt.Errorf("merge the desired state: %w", err)
	}
	// A second merge brings back the maps and lists that d declares empty.
	after, err := applied.Merge(d.value)
	if err != nil {
		return nil, fmt.Errorf("merge the desired state: %w", err)
	}

	p := &plan{
		declaration:    d,
		result:         objectOf(after),
		changesNothing: own.Equals(d.fields) && value.Equals(before.AsValue(), after.AsValue()),
		losesContainer: losesContainer(live, objectOf(applied), objectOf(after)),
	}
	if kept, ok := managers[othersKey]; ok && !tracked {
		p.inherited = kept.Set()
	}
	return p, nil
}

// inheritance is what the server gives to "before-first-apply" when it starts to
// track an object: everything on the side that is being written.
func (w *write) inheritance(live *typed.TypedValue) (*fieldpath.Set, error) {
	comparison, err := live.Empty().Compare(live)
	if err != nil {
		return nil, err
	}
	all := comparison.Added.Difference(untracked)
	if !w.kind.hasStatus {
		return all, nil
	}
	main := all.RecursiveDifference(fieldpath.NewSet(fieldpath.MakePathOrDie(status)))
	if w.subresource == status {
		return all.Difference(main), nil
	}
	return main, nil
}

// objectOf returns a view of a whole object, which is always a map.
func objectOf(object *typed.TypedValue) *unstructured.Unstructured {
	content, _ := object.AsValue().Unstructured().(map[string]any)
	return &unstructured.Unstructured{Object: content}
}

// losesContainer reports whether an apply goes wrong where it takes the last item
// out of a map or list that has to stay: it drops one that is declared empty, and
// leaves a null, which a custom resource refuses, for one that others still hold.
func losesContainer(live, applied, wanted *unstructured.Unstructured) bool {
	for name, want := range wanted.Object {
		was, existed := live.Object[name]
		// In metadata the server takes null, empty and absent for the same.
		if !existed || name == "metadata" {
			continue
		}
		if got := applied.Object[name]; countNulls(got) > countNulls(was) || !reflect.DeepEqual(got, want) {
			return true
		}
	}
	return false
}

func countNulls(value any) (count int) {
	switch value := value.(type) {
	case nil:
		return 1
	case map[string]any:
		for _, child := range value {
			count += countNulls(child)
		}
	case []any:
		for _, item := range value {
			count += countNulls(item)
		}
	}
	return count
}

// oneVersion takes every entry of managedFields to be of the version that is being
// written, because only the server can convert.
type oneVersion struct{}

func (oneVersion) Convert(object *typed.TypedValue, _ fieldpath.APIVersion) (*typed.TypedValue, error) {
	return object, nil
}

func (oneVersion) IsMissingVersionError(error) bool {
	return false
}
