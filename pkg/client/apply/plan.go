package apply

import (
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/merge"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// A plan is one attempt at a write, in the form that each mode needs.
type plan struct {
	// declaration is the body of an apply. It is nil for an edit that cannot be expressed as an apply.
	*declaration
	// result is the whole object after the write.
	result *unstructured.Unstructured

	// changesNothing means that the write would leave values and ownership as they are.
	changesNothing bool
	// losesContainer means that an apply would store something else than result. See the function of
	// that name.
	losesContainer bool
	// inherited is set for an object without managedFields. It holds the fields that the object had
	// before the write and that the write does not change.
	inherited *fieldpath.Set
	// changed holds the fields that the write adds or modifies, or that an edit removes. It is set only for NoForce.
	changed *fieldpath.Set
	// readsOwners means that the declaration depends on who owns the replica count.
	readsOwners bool
}

// merge works out what an apply of d would do to live. It uses the merge library that the server uses,
// so that the two modes store the same object.
func (w *write) merge(live *unstructured.Unstructured, d *declaration) (*plan, error) {
	if unchanged, err := w.changesNothing(live, d); unchanged || err != nil {
		return &plan{declaration: d, result: live, changesNothing: true}, err
	}
	before, err := w.kind.typedLive(live)
	if err != nil {
		return nil, err
	}
	own, others, err := w.owned(live)
	if err != nil {
		return nil, err
	}
	tracked := len(live.GetManagedFields()) > 0
	if !tracked {
		if others, err = w.inheritance(live); err != nil {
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

	p := &plan{declaration: d, result: objectOf(after), losesContainer: losesContainer(live, objectOf(applied), objectOf(after))}
	if w.noForce {
		comparison, err := before.Compare(applied)
		if err != nil {
			return nil, err
		}
		p.changed = comparison.Modified.Union(comparison.Added)
	}
	if kept, ok := managers[othersKey]; ok && !tracked {
		p.inherited = kept.Set()
	}
	return p, nil
}

// inheritance returns the fields that the server gives to "before-first-apply" when an object without
// managedFields gets its first apply: all of the status, or all but the status.
func (w *write) inheritance(live *unstructured.Unstructured) (*fieldpath.Set, error) {
	value, err := w.kind.typedLive(live)
	if err != nil {
		return nil, err
	}
	all, err := fieldsOf(value)
	if err != nil {
		return nil, err
	}
	if !w.kind.hasStatus {
		return all, nil
	}
	main := all.RecursiveDifference(fieldpath.NewSet(fieldpath.MakePathOrDie(status)))
	if w.subresource == status {
		return all.Difference(main), nil
	}
	return main, nil
}

// fieldsOf returns every field of an object that can have an owner. Unlike ToFieldSet, it includes the structs and
// lists around the values.
func fieldsOf(object *typed.TypedValue) (*fieldpath.Set, error) {
	comparison, err := object.Empty().Compare(object)
	if err != nil {
		return nil, err
	}
	return comparison.Added.Difference(untracked), nil
}

// objectOf returns a view of a whole object, which is always a map.
func objectOf(object *typed.TypedValue) *unstructured.Unstructured {
	content, _ := object.AsValue().Unstructured().(map[string]any)
	return &unstructured.Unstructured{Object: content}
}

// losesContainer reports whether an apply would go wrong by removing the last item of a map or list
// that has to stay. The server drops such a container if the apply declares it empty. If another field
// manager still owns the container, the server leaves a null in its place, which a custom resource's
// validation refuses.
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

// oneVersion is a converter that converts nothing. It treats every managedFields entry as if it had
// the API version that is being written, because only the server can convert between versions.
type oneVersion struct{}

func (oneVersion) Convert(object *typed.TypedValue, _ fieldpath.APIVersion) (*typed.TypedValue, error) {
	return object, nil
}

func (oneVersion) IsMissingVersionError(error) bool {
	return false
}
