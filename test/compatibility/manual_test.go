package compatibility

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"
)

// manual holds, for each page that is written for users, the words that it sets as code. The pages in docs/dev
// are for contributors, and promise nothing.
type manual []sets.Set[string]

var (
	code = regexp.MustCompile("(?s)```.*?```|`[^`]+`")
	word = regexp.MustCompile(`\B--?\w[\w-]*|\w+`)
)

func readManual(t *testing.T) (m manual) {
	pages, err := filepath.Glob(root + "/docs/*.md")
	require.NoError(t, err)
	for _, page := range append(pages, root+"/README.md") {
		m = append(m, sets.New(word.FindAllString(strings.Join(code.FindAllString(read(t, page), -1), " "), -1)...))
	}
	return m
}

// shows reports whether one page has all the names.
func (m manual) shows(names ...string) bool {
	words := word.FindAllString(strings.Join(names, " "), -1)
	return slices.ContainsFunc(m, func(page sets.Set[string]) bool { return page.HasAll(words...) })
}
