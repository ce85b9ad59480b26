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

	"sigs.k8s.io/yaml"
)

// licenceHeader is the file in Kubernetes whose text must begin every Go file there.
const licenceHeader = "hack/boilerplate/boilerplate.go.txt"

// part is one commit of the series.
type part struct {
	Copy []source `json:"copy"`
	// Edit holds the edits of each file, by its path in the tree.
	Edit map[string][]edit `json:"edit"`

	dir string
}

// source is code of this repository that is added to the tree.
type source struct {
	From   string            `json:"from"`
	To     string            `json:"to"`
	Rename map[string]string `json:"rename"`
}

func readPart(dir string) (*part, error) {
	file := filepath.Join(dir, "part.yaml")
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	p := &part{dir: dir}
	if err := yaml.UnmarshalStrict(content, p); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return p, nil
}

// apply changes the tree, and returns the paths in it that it wrote. If an anchor has moved or a new
// file is already there, it writes nothing.
func (p *part) apply(tree string) ([]string, error) {
	header, err := os.ReadFile(filepath.Join(tree, licenceHeader))
	if err != nil {
		return nil, err
	}
	files, err := p.newFiles()
	if err != nil {
		return nil, err
	}
	for path, content := range files {
		if _, err := os.Stat(filepath.Join(tree, path)); err == nil {
			return nil, fmt.Errorf("%s is meant to be a new file, but the tree has it already", path)
		}
		files[path] = slices.Concat(header, content)
	}
	for _, path := range slices.Sorted(maps.Keys(p.Edit)) {
		if files[path], err = editFile(filepath.Join(tree, path), p.Edit[path]); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}

	for path, content := range files {
		target := filepath.Join(tree, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.WriteFile(target, content, 0o644)); err != nil {
			return nil, err
		}
	}
	return slices.Sorted(maps.Keys(files)), nil
}

// newFiles returns the contents of the files that the part adds, by their paths in the tree.
func (p *part) newFiles() (map[string][]byte, error) {
	files := map[string][]byte{}
	own := os.DirFS(filepath.Join(p.dir, "files"))
	err := fs.WalkDir(own, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path], err = fs.ReadFile(own, path)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, s := range p.Copy {
		if err := s.addTo(files); err != nil {
			return nil, fmt.Errorf("copying %s: %w", s.From, err)
		}
	}
	return files, nil
}

func (s source) addTo(files map[string][]byte) error {
	pattern := s.From
	if filepath.Ext(pattern) != ".go" {
		pattern = filepath.Join(pattern, "*.go")
	}
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		return errors.Join(err, errors.New("there is no such Go file"))
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if files[filepath.Join(s.To, filepath.Base(path))], err = s.rewrite(content); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

var (
	packageClause = regexp.MustCompile(`(?m)^package \w+?(_test)?$`)
	word          = regexp.MustCompile(`\w+`)
)

func (s source) rewrite(content []byte) ([]byte, error) {
	content = packageClause.ReplaceAll(content, []byte("package "+filepath.Base(s.To)+"${1}"))
	return format.Source(word.ReplaceAllFunc(content, func(old []byte) []byte {
		if renamed, ok := s.Rename[string(old)]; ok {
			return []byte(renamed)
		}
		return old
	}))
}
