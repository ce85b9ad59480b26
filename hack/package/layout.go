package main

import (
	"io/fs"
	"path"
	"slices"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
)

// entry is one file of an installation or an archive.
type entry struct {
	// name is the file's path in the installation or archive, with forward slashes.
	name string
	// source is the file to copy. Without one, the entry is a symbolic link to link.
	source string
	link   string
	mode   fs.FileMode
}

func document(name, source string) entry {
	return entry{name: name, source: source, mode: 0o644}
}

// layout builds every program, and returns the place of each. An installation and a release archive
// have the same layout, so that "truescale up" finds its programs in both.
func layout(compile func(programs.Program) (string, error)) ([]entry, error) {
	var entries []entry
	for _, p := range slices.Concat(build.Helpers, build.Commands) {
		source, err := compile(p)
		if err != nil {
			return nil, err
		}
		dir := build.HelperDir
		if slices.Contains(build.Commands, p) {
			dir = "bin"
		}
		entries = append(entries, binary(dir, p, source)...)
	}
	return entries, nil
}

func binary(dir string, p programs.Program, source string) []entry {
	entries := []entry{{name: path.Join(dir, p.Name()), source: source, mode: 0o755}}
	if p.Alias != "" {
		entries = append(entries, entry{name: path.Join(dir, p.Alias), link: p.Name(), mode: 0o777})
	}
	return entries
}
