package main

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"os"
	"slices"
	"strings"
)

// edit is text of ours, and the place for it in a Go file. Exactly one of Before, After and Replace is set.
type edit struct {
	Name    string   `json:"name"`
	At      []string `json:"at"`
	Before  string   `json:"before"`
	After   string   `json:"after"`
	Replace string   `json:"replace"`
}

// editFile returns the content of a Go file after the edits. Each edit sees the result of the one before it.
func editFile(path string, edits []edit) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for _, e := range edits {
		if content, err = e.apply(content); err != nil {
			return nil, fmt.Errorf("anchor %q: %w", e.Name, err)
		}
	}
	return content, nil
}

func (e edit) apply(content []byte) ([]byte, error) {
	texts := slices.DeleteFunc([]string{e.Before, e.After, e.Replace}, func(text string) bool { return text == "" })
	if e.Name == "" || len(e.At) == 0 || len(texts) != 1 {
		return nil, errors.New("an edit needs name, at, and exactly one of before, after and replace")
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, "", content, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	node, err := find(file, e.At)
	if err != nil {
		return nil, err
	}

	lines := positions.File(file.Pos())
	start, end := lines.Offset(node.Pos()), lines.Offset(node.End())
	switch {
	case e.Before != "":
		start = lines.Offset(lines.LineStart(firstLine(lines, file, node)))
		end = start
	case e.After != "":
		end += bytes.IndexByte(content[end:], '\n') + 1
		start = end
	default:
		texts[0] = strings.ReplaceAll(e.Replace, "NODE", string(content[start:end]))
	}
	edited, err := format.Source(slices.Concat(content[:start], []byte(texts[0]), content[end:]))
	if err != nil {
		return nil, fmt.Errorf("the result is not Go: %w", err)
	}
	return edited, nil
}

// firstLine returns the line on which the comment above a node begins, or else the node's own line.
func firstLine(lines *token.File, file *ast.File, node ast.Node) int {
	at := lines.Position(node.Pos())
	for _, comment := range file.Comments {
		// A comment that is further to the right stands behind the code of the line above.
		if lines.Line(comment.End()) == at.Line-1 && lines.Position(comment.Pos()).Column <= at.Column {
			return lines.Line(comment.Pos())
		}
	}
	return at.Line
}
