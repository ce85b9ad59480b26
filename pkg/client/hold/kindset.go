package hold

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
)

// The names of the sets of kinds, each of which has policies of its own.
const (
	builtInSet = "builtin"
	customSet  = "custom"
	clusterSet = "cluster"
)

// kindSet is the data of the templates in manifests/. Its exported methods write the pieces of CEL that depend on
// where the kinds keep their count. CEL cannot follow a path that is given as data, so each piece is spelled out
// for each distinct layout, and the variable "layout" chooses among them.
type kindSet struct {
	Name  string
	kinds []*kind
	// held is set for the cluster-scoped kinds. A policy cannot see a Namespace then, so it contains their ledger.
	held *ledger.Ledger

	layouts []layout
	// index maps RESOURCE.GROUP and RESOURCE.GROUP/VERSION to a position in layouts, unless that is 0.
	index map[string]int
}

func newKindSet(name string, kinds []*kind, held *ledger.Ledger) *kindSet {
	s := &kindSet{Name: name, held: held, index: map[string]int{}}
	s.kinds = slices.SortedFunc(slices.Values(kinds), func(a, b *kind) int { return cmp.Compare(a.resource.String(), b.resource.String()) })
	position := func(l layout) int {
		if i := slices.IndexFunc(s.layouts, func(other layout) bool { return reflect.DeepEqual(l, other) }); i >= 0 {
			return i
		}
		s.layouts = append(s.layouts, l)
		return len(s.layouts) - 1
	}
	for _, k := range s.kinds {
		resource, usual := k.resource.GroupResource().String(), position(k.layouts[k.resource.Version])
		if usual > 0 {
			s.index[resource] = usual
		}
		for _, version := range slices.Sorted(maps.Keys(k.layouts)) {
			if i := position(k.layouts[version]); i != usual {
				s.index[resource+"/"+version] = i
			}
		}
	}
	if len(s.layouts) == 0 {
		position(builtInKinds[0].layouts["v1"])
	}
	return s
}

// Cluster reports whether the policies are for cluster-scoped workloads.
func (s *kindSet) Cluster() bool { return s.held != nil }

// Scalable returns the set without CronJobs. Only its rules are of use.
func (s *kindSet) Scalable() *kindSet {
	return newKindSet(s.Name, slices.DeleteFunc(slices.Clone(s.kinds), func(k *kind) bool { return k == cronJobs }), s.held)
}

// Rules lists the kinds by name. With a wildcard, any custom resource would get 503 until its schema is loaded.
func (s *kindSet) Rules(subresource string, operations ...string) string {
	var rules []admissionv1.NamedRuleWithOperations
	add := func(group, resource string, names []string) {
		rule := admissionv1.NamedRuleWithOperations{ResourceNames: names}
		rule.APIGroups, rule.APIVersions, rule.Resources = []string{group}, []string{"*"}, []string{resource + subresource}
		for _, operation := range operations {
			rule.Operations = append(rule.Operations, admissionv1.OperationType(operation))
		}
		rules = append(rules, rule)
	}
	for _, k := range s.kinds {
		if names := s.heldNames(k); !s.Cluster() || len(names) > 0 {
			add(k.resource.Group, k.resource.Resource, names)
		}
	}
	if len(rules) == 0 {
		// A policy must have a rule.
		add(ledger.Holds.Group, "none", nil)
	}
	return toJSON(rules)
}

func (s *kindSet) heldNames(k *kind) (names []string) {
	if !s.Cluster() {
		return nil
	}
	for entry := range s.held.All() {
		if entry.Workload.Resource == k.resource.GroupResource() {
			names = append(names, entry.Workload.Name)
		}
	}
	return names
}

// Ledger is the text of the ledger that covers the workload.
func (s *kindSet) Ledger() string {
	if !s.Cluster() {
		return "namespaceObject.metadata.?annotations[?'" + ledger.Annotation + "'].orValue('')"
	}
	// An expression may have 100,000 characters.
	if text := quote(s.held.String()); len(text) < 90_000 {
		return text
	}
	return quote(s.held.Bare().String())
}

// Parents lists the kinds as GROUP/KIND.
func (s *kindSet) Parents() string {
	var names []string
	for _, k := range s.kinds {
		names = append(names, k.resource.Group+"/"+k.name)
	}
	return "dyn(" + toJSON(append([]string{}, names...)) + ")"
}

// Layout is the position of the workload's layout.
func (s *kindSet) Layout() string {
	if len(s.index) == 0 {
		return "0"
	}
	return fmt.Sprintf("[request.resource.resource + '.' + request.resource.group].map(r, [dyn(%s)].map(index, "+
		"index[?(r + '/' + request.resource.version)].orValue(index[?r].orValue(0)))[0])[0]", toJSON(s.index))
}

// MayChangeCount is for a match condition, which can use no variable.
func (s *kindSet) MayChangeCount() string {
	var changes []string
	for _, l := range s.layouts {
		changes = append(changes, valueAt("object", l.path)+" != "+valueAt("oldObject", l.path))
	}
	return strings.Join(changes, " || ")
}

// Count is the count of an object, or null.
func (s *kindSet) Count(object string) string {
	return s.each(func(l layout) string {
		if l.suspends {
			return "dyn(" + valueAt(object, l.path) + " == true ? 0 : 1)"
		}
		return valueAt(object, l.path)
	})
}

// Default is the count of an object that states none, or null.
func (s *kindSet) Default() string {
	return s.each(func(l layout) string { return "dyn(" + toJSON(l.byDefault) + ")" })
}

// Atomic is true if the count is owned together with the fields beside it.
func (s *kindSet) Atomic() string {
	return s.each(func(l layout) string { return strconv.FormatBool(len(l.unit) < len(l.path)) })
}

// JSONKey is what comes before the count in a manifest.
func (s *kindSet) JSONKey() string {
	return s.each(func(l layout) string { return quote(toJSON(l.path[len(l.path)-1]) + ":") })
}

// FieldPointer leads to the count in the fields of a managedFields entry.
func (s *kindSet) FieldPointer() string {
	return s.each(func(l layout) string { return pointer(fieldKeys(l.path)) })
}

// Owns is true of a managedFields entry that owns the count.
func (s *kindSet) Owns(entry string) string {
	return s.each(func(l layout) string {
		return valueAt(entry, append([]string{"fieldsV1"}, fieldKeys(l.unit)...)) + " != null"
	})
}

// OwnsNoOtherSpec is true of a managedFields entry that owns nothing of the spec but the count, the way to it, and
// the defaults of the structs that it added on that way.
func (s *kindSet) OwnsNoOtherSpec(entry string) string {
	return s.each(func(l layout) string {
		var levels []string
		keys := append([]string{"fieldsV1"}, fieldKeys(l.path)...)
		for n := 2; n < len(keys); n++ {
			allowed := fmt.Sprintf("k in ['.', %s]", quote(keys[n]))
			if names := l.defaultedBeside(n - 1); len(names) > 0 {
				allowed += fmt.Sprintf(" || k in %s && %s[?'.'].hasValue()", toJSON(fieldKeys(names)), optionalAt(entry, keys[:n]))
			}
			levels = append(levels, fmt.Sprintf("%s.orValue({}).all(k, %s)", optionalAt(entry, keys[:n]), allowed))
		}
		return strings.Join(levels, " && ")
	})
}

// SetCount is a list of patches that add each struct on the path that the write left out, and then the count.
func (s *kindSet) SetCount(value string) string {
	return s.each(func(l layout) string {
		var patches string
		value := value
		if l.suspends {
			value += " == 0"
		}
		for n := 1; n < len(l.path); n++ {
			patches += fmt.Sprintf("(%s != null ? [] : [JSONPatch{op: 'add', path: %s, value: dyn({})}]) + ", valueAt("object", l.path[:n]), pointer(l.path[:n]))
		}
		return patches + fmt.Sprintf("[JSONPatch{op: 'add', path: %s, value: %s}]", pointer(l.path), value)
	})
}

// each chooses the expression for the workload's layout. It halves the range, because CEL limits nesting.
func (s *kindSet) each(expression func(layout) string) string {
	var choose func(from, to int) string
	choose = func(from, to int) string {
		if to-from == 1 {
			return "(" + expression(s.layouts[from]) + ")"
		}
		middle := (from + to) / 2
		return fmt.Sprintf("(variables.layout < %d ? %s : %s)", middle, choose(from, middle), choose(middle, to))
	}
	return choose(0, len(s.layouts))
}

func valueAt(object string, path []string) string {
	return optionalAt(object, path) + ".orValue(dyn(null))"
}

func optionalAt(object string, path []string) string {
	expression := "dyn(" + object + ")"
	for _, name := range path {
		expression += "[?" + quote(name) + "]"
	}
	return expression
}

// fieldKeys spells a path as managedFields do.
func fieldKeys(path []string) (keys []string) {
	for _, name := range path {
		keys = append(keys, "f:"+name)
	}
	return keys
}

// pointer returns a string literal with the JSON pointer for a path.
func pointer(path []string) string {
	var text string
	for _, name := range path {
		text += "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(name)
	}
	return quote(text)
}

// quote returns a string literal of CEL, on one line.
func quote(text string) string { return strconv.QuoteToASCII(text) }
