package main

import (
	"errors"
	"fmt"
	"go/format"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"
)

const (
	// licenceHeader is the file in Kubernetes whose text must begin every Go file there.
	licenceHeader = "hack/boilerplate/boilerplate.go.txt"
	minorsFile    = "hack/upstream/minors.yaml"
)

// part is one commit of the series.
type part struct {
	Copy []source `json:"copy"`
	// Edit holds the edits of each file, by its path in the tree.
	Edit map[string][]edit `json:"edit"`

	dir string
	// forMinor turns our own lines into those for the tree's release.
	forMinor *strings.Replacer
}

// source is code of this repository that is added to the tree.
type source struct {
	From   string            `json:"from"`
	To     string            `json:"to"`
	Files  []string          `json:"files"`
	Rename map[string]string `json:"rename"`
}

func readPart(dir, minor string) (*part, error) {
	var minors map[string]map[string]string
	listed, err := os.ReadFile(minorsFile)
	if err := errors.Join(err, yaml.UnmarshalStrict(listed, &minors)); err != nil {
		return nil, err
	}
	p := &part{dir: dir, forMinor: replacer(minors[minor], `"MINOR"`, strconv.Quote(minor))}
	content, err := os.ReadFile(filepath.Join(dir, "part.yaml"))
	return p, errors.Join(err, yaml.UnmarshalStrict([]byte(p.forMinor.Replace(string(content))), p))
}

func replacer(texts map[string]string, more ...string) *strings.Replacer {
	for _, old := range slices.Sorted(maps.Keys(texts)) {
		more = append(more, old, texts[old])
	}
	return strings.NewReplacer(more...)
}

// apply changes the tree. If an anchor has moved or a new file is already there, it writes nothing.
func (p *part) apply(tree string) error {
	header, err := os.ReadFile(filepath.Join(tree, licenceHeader))
	if err != nil {
		return err
	}
	files, err := p.newFiles()
	if err != nil {
		return err
	}
	for path, content := range files {
		if _, err := os.Stat(filepath.Join(tree, path)); err == nil {
			return fmt.Errorf("%s is meant to be a new file, but the tree has it already", path)
		}
		if files[path], err = format.Source(append(slices.Clone(header), p.forMinor.Replace(string(content))...)); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(p.Edit)) {
		if files[path], err = editFile(filepath.Join(tree, path), p.Edit[path]); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}

	for path, content := range files {
		target := filepath.Join(tree, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.WriteFile(target, content, 0o644)); err != nil {
			return err
		}
	}
	return nil
}

var packageClause = regexp.MustCompile(`(?m)^package \w+?(_test)?$`)

// newFiles returns the contents of the files that the part adds, by their paths in the tree.
func (p *part) newFiles() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, s := range p.Copy {
		for _, name := range s.Files {
			content, err := os.ReadFile(filepath.Join(s.From, name))
			if err != nil {
				return nil, err
			}
			content = packageClause.ReplaceAll(content, []byte("package "+filepath.Base(s.To)+"${1}"))
			files[filepath.Join(s.To, name)] = []byte(replacer(s.Rename).Replace(string(content)))
		}
	}
	own := os.DirFS(filepath.Join(p.dir, "files"))
	return files, fs.WalkDir(own, ".", func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil // The part has no files of its own.
		}
		if err == nil && !entry.IsDir() {
			files[path], err = fs.ReadFile(own, path)
		}
		return err
	})
}
