package apply

import (
	"crypto/sha256"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// lastingFor is how long a gap is taken to last. What a webhook or a feature gate makes of a write can change.
const lastingFor = time.Hour

// A gap is how a stored object falls short of a declaration. A write is needed to close it.
//
// But the server does not always store what it is sent. It fills in defaults, also inside a value that is
// declared as a whole, drops zeros, respells quantities, and lets webhooks change anything. No client can predict
// that. So the manager remembers the gap that is left right after a write. While it finds that same gap again,
// another write would change nothing.
//
// The fields are exported for the sake of fingerprint.
type gap struct {
	Object      types.UID
	Subresource string
	// Asked is what the caller asked for. The server's answer to one field can depend on any other.
	Asked map[string]any

	// Values maps the path of each declared value that is not stored to the two values.
	Values map[string]mismatch
	// Unowned lists the declared fields that the manager does not own, and Dropped lists those that it owns
	// and no longer declares.
	Unowned, Dropped string
}

type mismatch struct {
	Stored, Declared any
	inList           bool
}

// gap compares a declaration with the values of one version of the object, and the managedFields of another.
// They differ after a write whose managedFields were corrected by a second request.
func (w *write) gap(values, owners *unstructured.Unstructured, d *declaration) (*gap, error) {
	stored, err := w.kind.typedLive(values)
	if err != nil {
		return nil, err
	}
	declared, err := stored.Merge(d.value)
	if err != nil {
		return nil, err
	}
	own, _, err := w.owned(owners)
	if err != nil {
		return nil, err
	}
	unowned, dropped := d.fields.Difference(own), own.Difference(d.fields)
	if w.subresource == status {
		// A status write passes on the conditions that it does not set, but cannot pass on a claim to a field
		// that is not stored, such as an empty message. Two writes must not take turns on such a claim.
		present, err := fieldsOf(stored)
		if err != nil {
			return nil, err
		}
		unowned, dropped = unowned.Intersection(present), dropped.Intersection(present)
	}
	if d.condition != "" {
		for _, element := range fieldpath.MakePathOrDie(status, conditionsField, fieldpath.KeyByFields("type", d.condition)) {
			dropped = dropped.WithPrefix(element)
		}
	}
	g := &gap{
		Object: values.GetUID(), Subresource: w.subresource, Asked: d.asked,
		Values: map[string]mismatch{}, Unowned: unowned.String(), Dropped: dropped.String(),
	}
	g.compare("", values.Object, objectOf(declared).Object, false)
	return g, nil
}

func (g *gap) compare(path string, stored, declared any, inList bool) {
	switch declared := declared.(type) {
	case map[string]any:
		if stored, ok := stored.(map[string]any); ok {
			g.compareMaps(path, stored, declared, inList)
			return
		}
	case []any:
		if stored, ok := stored.([]any); ok && len(stored) == len(declared) {
			for i := range declared {
				g.compare(path+"["+strconv.Itoa(i)+"]", stored[i], declared[i], true)
			}
			return
		}
	}
	if !value.Equals(value.NewValueInterface(stored), value.NewValueInterface(declared)) {
		g.Values[path] = mismatch{stored, declared, inList}
	}
}

func (g *gap) compareMaps(path string, stored, declared map[string]any, inList bool) {
	for name := range sets.KeySet(stored).Union(sets.KeySet(declared)) {
		was, isStored := stored[name]
		want, isDeclared := declared[name]
		switch child := path + "." + strconv.Quote(name); {
		case isStored != isDeclared:
			g.Values[child] = mismatch{was, want, inList}
		case !reflect.DeepEqual(was, want):
			g.compare(child, was, want, inList)
		}
	}
}

func (g *gap) empty() bool {
	return len(g.Values) == 0 && g.Unowned == "" && g.Dropped == ""
}

// fingerprint stands for the gap in the manager's memory, which thus holds nothing of a Secret.
func (g *gap) fingerprint() (sum [sha256.Size]byte, err error) {
	data, err := json.Marshal(g)
	return sha256.Sum256(data), err
}

// mayBeAKeptCount reports whether the server stored another number than was declared, in a place where a
// replica count can be.
func (g *gap) mayBeAKeptCount() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(g.Values)), func(m mismatch) bool {
		_, stored := m.Stored.(int64)
		_, declared := m.Declared.(int64)
		return stored && declared && !m.inList
	})
}

// changesNothing reports whether a write of d would leave live as it is.
func (w *write) changesNothing(live *unstructured.Unstructured, d *declaration) (bool, error) {
	g, err := w.gap(live, live, d)
	if err != nil || g.empty() {
		return err == nil, err
	}
	fingerprint, err := g.fingerprint()
	written, known := w.lastingGaps.Get(fingerprint)
	return known && time.Since(written.(time.Time)) < lastingFor, err
}

// rememberGap notes what the server made of d. written is the server's answer to the write itself, which no other
// writer can have touched. recorded is the object after its managedFields were corrected.
func (w *write) rememberGap(written, recorded *unstructured.Unstructured, d *declaration) {
	// The write has succeeded, so an error here costs no more than another write.
	g, err := w.gap(written, recorded, d)
	// The server may keep a replica count only for a while, so the manager goes on asking for its own.
	if err != nil || g.empty() || w.kind.hasScale && g.mayBeAKeptCount() {
		return
	}
	if fingerprint, err := g.fingerprint(); err == nil {
		w.lastingGaps.Add(fingerprint, time.Now())
	}
}
