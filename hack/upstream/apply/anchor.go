package main

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

// labels returns the steps of an anchor that match a node. The command's documentation lists them.
func labels(node ast.Node) []string {
	switch n := node.(type) {
	case *ast.FuncDecl:
		if n.Recv == nil {
			return label("func", n.Name)
		}
		return []string{"func " + strings.TrimPrefix(types.ExprString(n.Recv.List[0].Type), "*") + "." + n.Name.Name}
	case *ast.TypeSpec:
		return label("type", n.Name)
	case *ast.ValueSpec:
		return label("var", n.Names...)
	case *ast.Field:
		return label("field", n.Names...)
	case *ast.ImportSpec:
		return []string{"import " + strings.Trim(n.Path.Value, `"`)}
	case *ast.KeyValueExpr:
		return label("key", n.Key)
	case *ast.AssignStmt:
		return append(label("assign", n.Lhs...), label("from", n.Rhs...)...)
	case *ast.RangeStmt:
		return label("range", n.X)
	case *ast.CallExpr:
		return label("call", n.Fun)
	case ast.Expr:
		return label("expr", n)
	}
	return nil
}

func label[E ast.Expr](kind string, expressions ...E) []string {
	var result []string
	for _, e := range expressions {
		result = append(result, kind+" "+types.ExprString(e))
	}
	return result
}

// find returns the node that the steps of an anchor lead to.
func find(within ast.Node, steps []string) (ast.Node, error) {
	for _, step := range steps {
		var matches []ast.Node
		for node := range ast.Preorder(within) {
			if node != within && slices.Contains(labels(node), step) {
				matches = append(matches, node)
			}
		}
		if len(matches) != 1 {
			return nil, fmt.Errorf("it has moved: the step %q matches %d places, and must match one", step, len(matches))
		}
		within = matches[0]
	}
	return within, nil
}
