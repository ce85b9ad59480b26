package main

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const shop = `package shop

import (
	"fmt"
)

// limit is the most that a cart holds.
const limit = 3

type cart struct {
	items []string // In the order of arrival.
	total int
}

func (c *cart) add(item string) {
	c.total = 0
	c.total = sum(1, 2) // Cents.
	for range c.items {
		fmt.Println(map[string]int{"a": 1})
	}
}
`

func TestEdits(t *testing.T) {
	for _, test := range []struct {
		edit
		// The file must be unchanged, but that it has want in place of old.
		old, want string
	}{
		{edit{At: []string{"import fmt"}, After: "\"errors\"\n"}, "\t\"fmt\"", "\t\"errors\"\n\t\"fmt\""},
		{edit{At: []string{"var limit"}, Before: "var x int\n\n"}, "// limit is", "var x int\n\n// limit is"},
		{edit{At: []string{"type cart", "field total"}, Before: "added int\n"}, "\ttotal int", "\tadded int\n\ttotal int"},
		{edit{At: []string{"func cart.add", "from sum(1, 2)"}, After: "x()\n"}, "Cents.\n", "Cents.\n\tx()\n"},
		{edit{At: []string{"call sum"}, Replace: "max(NODE, 0)"}, "sum(1, 2)", "max(sum(1, 2), 0)"},
		{edit{At: []string{"range c.items", `key "a"`, "expr 1"}, Replace: "7"}, `"a": 1`, `"a": 7`},
	} {
		test.Name = strings.Join(test.At, ", ")
		t.Run(test.Name, func(t *testing.T) {
			got, err := test.apply([]byte(shop))
			require.NoError(t, err)
			assert.Equal(t, strings.Replace(shop, test.old, test.want, 1), string(got))
		})
	}
}

// enterRepository changes into a folder that holds a part, a package that can travel, and a tree.
func enterRepository(t *testing.T, partYAML string) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.CopyFS(".", fstest.MapFS{
		"part/part.yaml":          {Data: []byte(partYAML)},
		"part/files/shop/till.go": {Data: []byte("package shop\n\nvar since = aged(\"MINOR\")\n")},
		minorsFile:                {Data: []byte(`{"1.2": {aged: young}, "1.3": {aged: ancient}}`)},
		"ours/shop.go":            {Data: []byte("package ours\n\nvar Apple, Apples int\n")},
		"ours/shop_test.go":       {Data: []byte("package ours_test\n")},
		"tree/" + licenceHeader:   {Data: []byte("// Licence.\n\n")},
		"tree/shop/shop.go":       {Data: []byte(shop)},
	}))
}

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func TestAPartAddsCopiesAndEdits(t *testing.T) {
	enterRepository(t, `
copy: [{from: ours, to: fruit, files: [shop.go, shop_test.go], rename: {Apple: Pear}}]
edit: {shop/shop.go: [{name: the limit, at: [var limit, expr 3], replace: "4"}]}`)

	require.NoError(t, run([]string{"part", "tree", "1.2"}))
	assert.Equal(t, "// Licence.\n\npackage fruit\n\nvar Pear, Pears int\n", read(t, "tree/fruit/shop.go"))
	assert.Equal(t, "// Licence.\n\npackage fruit_test\n", read(t, "tree/fruit/shop_test.go"))
	assert.Equal(t, "// Licence.\n\npackage shop\n\nvar since = young(\"1.2\")\n", read(t, "tree/shop/till.go"))
	assert.Equal(t, strings.Replace(shop, "limit = 3", "limit = 4", 1), read(t, "tree/shop/shop.go"))
}

func TestAPartThatDoesNotFitWritesNothing(t *testing.T) {
	for partYAML, message := range map[string]string{
		`edit: {shop/shop.go: [{name: the till, at: [func pay], after: x}]}`:       `shop/shop.go: anchor "the till": it has moved: the step "func pay" matches 0 places`,
		`edit: {shop/shop.go: [{name: the sum, at: [assign c.total], after: x}]}`:  `anchor "the sum": it has moved: the step "assign c.total" matches 2 places`,
		`edit: {shop/shop.go: [{name: the limit, at: [var limit], after: "}"}]}`:   `anchor "the limit": the result is not Go`,
		`edit: {shop/shop.go: [{name: a, at: [var limit], after: x, before: x}]}`:  `exactly one of before, after and replace`,
		`edit: {shop/shop.go: [{name: the limit, at: [var limit], following: x}]}`: `unknown field "following"`,
		`edit: {shop/gone.go: [{name: the limit, at: [var limit], after: x}]}`:     `shop/gone.go: no such file`,
		`copy: [{from: ours, to: fruit, files: [gone.go]}]`:                        `ours/gone.go: no such file`,
		`copy: [{from: ours, to: shop, files: [shop.go]}]`:                         `shop/shop.go is meant to be a new file`,
	} {
		t.Run(message, func(t *testing.T) {
			enterRepository(t, partYAML)
			require.ErrorContains(t, run([]string{"part", "tree", "1.2"}), message)
			assert.Equal(t, shop, read(t, "tree/shop/shop.go"))
			assert.NoFileExists(t, "tree/shop/till.go")
		})
	}
}
