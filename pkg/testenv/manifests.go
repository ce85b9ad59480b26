package testenv

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/util/sets"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// kustomizationFiles are the names that kustomize gives the index of a folder.
var kustomizationFiles = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

// readManifests returns the objects of one kind in the files, in the files directly inside the folders, and in the
// local resources of a folder's kustomization. It skips other kinds and other file types.
func readManifests[T any](paths []string, kind string) ([]*T, error) {
	var objects []*T
	for _, path := range paths {
		files, err := manifestFiles(path, sets.New[string]())
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			found, err := readManifest[T](file, kind)
			if err != nil {
				return nil, fmt.Errorf("reading %q: %w", file, err)
			}
			objects = append(objects, found...)
		}
	}
	return objects, nil
}

// manifestFiles lists the files that path stands for, apart from those in seen, to which it adds.
func manifestFiles(path string, seen sets.Set[string]) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || seen.Has(resolved) {
		return nil, err
	}
	seen.Insert(resolved)
	if !info.IsDir() {
		if !isManifest(path) {
			return nil, nil
		}
		return []string{path}, nil
	}
	children, err := folderContents(path)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, child := range children {
		found, err := manifestFiles(filepath.Join(path, child), seen)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

func isManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name))
}

// folderContents returns the manifests in a folder and the local resources of its kustomization, relative to it.
// kubebuilder's config/crd has its definitions in the subfolder "bases", and lists them there.
func folderContents(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var contents []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case slices.Contains(kustomizationFiles, name):
			resources, err := localResources(filepath.Join(dir, name))
			if err != nil {
				return nil, fmt.Errorf("reading %q: %w", filepath.Join(dir, name), err)
			}
			contents = append(contents, resources...)
		case isManifest(name) && !entry.IsDir():
			contents = append(contents, name)
		}
	}
	return contents, nil
}

// localResources returns the files and folders that a kustomization lists. It leaves out URLs, which a test must
// not depend on.
func localResources(name string) ([]string, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	var kustomization struct {
		Resources []string `json:"resources"`
	}
	// The YAML parser understands a byte order mark.
	if err := yaml.Unmarshal(data, &kustomization); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(kustomization.Resources, remoteResource.MatchString), nil
}

var remoteResource = regexp.MustCompile(`://|^git@|^github\.com/`)

func readManifest[T any](name, kind string) ([]*T, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// Like kubectl, this accepts UTF-8 and UTF-16 with a byte order mark.
	text := transform.NewReader(file, unicode.BOMOverride(encoding.Nop.NewDecoder()))
	documents := utilyaml.NewYAMLReader(bufio.NewReader(text))

	var objects []*T
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		// A document need not be an object: a JSON patch of a kustomization is a list.
		var content any
		if err := errors.Join(err, yaml.Unmarshal(document, &content)); err != nil {
			return nil, err
		}
		if fields, _ := content.(map[string]any); fields["kind"] != kind {
			continue
		}
		object := new(T)
		if err := yaml.Unmarshal(document, object); err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
}
