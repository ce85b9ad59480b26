package compatibility

import (
	"fmt"
	"go/types"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"

	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
)

var (
	notPublic = regexp.MustCompile(`/(internal|unstable)(/|$)`)
	// parameterName matches the name of a parameter or a result, which callers do not depend on.
	parameterName = regexp.MustCompile(`(\(|, )\w+ `)
)

// addGoNames adds the exported declarations, fields and methods under pkg. The manual shows one if a page
// has both its name and that of its package.
func (f *facts) addGoNames(t *testing.T) {
	list, err := packages.Load(&packages.Config{Context: t.Context(), Dir: root, Mode: packages.NeedName | packages.NeedTypes}, programs.Module+"/pkg/...")
	require.NoError(t, err)
	for _, pkg := range list {
		require.Empty(t, pkg.Errors)
		if notPublic.MatchString(pkg.PkgPath) {
			continue
		}
		add := func(prefix string, object types.Object) {
			if object.Exported() {
				f.add(f.manual.shows(pkg.Name, object.Name()), "%s.%s%s: %s",
					strings.TrimPrefix(pkg.PkgPath, programs.Module+"/"), prefix, object.Name(), describe(object))
			}
		}
		for _, name := range pkg.Types.Scope().Names() {
			object := pkg.Types.Scope().Lookup(name)
			add("", object)
			if _, isType := object.(*types.TypeName); isType && object.Exported() {
				for _, member := range members(object.Type()) {
					add(name+".", member)
				}
			}
		}
	}
}

// members returns the fields and the methods of a type.
func members(t types.Type) (all []types.Object) {
	if fields, ok := t.Underlying().(*types.Struct); ok {
		for field := range fields.Fields() {
			all = append(all, field)
		}
	}
	if !types.IsInterface(t) {
		t = types.NewPointer(t)
	}
	for method := range types.NewMethodSet(t).Methods() {
		all = append(all, method.Obj())
	}
	return all
}

func describe(object types.Object) string {
	// Our own types go by their names alone, so that one may move and leave an alias.
	typeName := types.TypeString(object.Type(), func(pkg *types.Package) string {
		if strings.HasPrefix(pkg.Path(), programs.Module) {
			return ""
		}
		return pkg.Name()
	})
	switch object := object.(type) {
	case *types.TypeName:
		return "type"
	case *types.Const:
		return fmt.Sprintf("%s = %s", typeName, object.Val().ExactString())
	default:
		return parameterName.ReplaceAllString(typeName, "$1")
	}
}
