package testenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const twoDefinitions = `---
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec: {group: example.com, names: {kind: Widget}}
---
# Another kind, whose spec does not fit a definition's.
kind: Service
spec: {names: none}
---
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec: {group: example.com, names: {kind: Gadget}}
`

func folderWith(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(twoDefinitions)
	require.NoError(t, err)
	for name, content := range map[string]string{
		"clean":                 twoDefinitions,
		"byte order mark":       "\ufeff" + twoDefinitions,
		"CRLF":                  strings.ReplaceAll(twoDefinitions, "\n", "\r\n"),
		"UTF-16":                utf16,
		"no newline at the end": strings.TrimSpace(twoDefinitions),
	} {
		crds, err := Options{CRDPaths: []string{folderWith(t, map[string]string{"crds.yaml": content, "README.md": "{"})}}.readCRDs()
		require.NoError(t, err, name)
		require.Len(t, crds, 2, name)
		assert.ElementsMatch(t, []string{"Widget", "Gadget"}, []string{crds[0].Spec.Names.Kind, crds[1].Spec.Names.Kind}, name)
	}
}

func TestTheLastDefinitionOfANameCountsAndAPatchDoesNot(t *testing.T) {
	const widgets = `{"kind": "CustomResourceDefinition", "metadata": {"name": "widgets.example.com"}, "spec": `
	crds, err := Options{CRDPaths: []string{folderWith(t, map[string]string{
		"1.json": widgets + `{"group": "example.com", "names": {"kind": "Old"}}}`,
		"2.yml":  widgets + `{"group": "example.com", "names": {"kind": "New"}}}`,
		"3.yaml": widgets + `{"conversion": {"strategy": "Webhook"}}}`,
	})}}.readCRDs()
	require.NoError(t, err)
	require.Len(t, crds, 1)
	assert.Equal(t, "New", crds[0].Spec.Names.Kind)
}

func TestAKubebuilderLayout(t *testing.T) {
	const kustomization = `resources:
- bases/example.com_widgets.yaml
- ../crd
- https://example.com/remote.yaml
# +kubebuilder:scaffold:crdkustomizeresource
patches:
- path: patches/webhook_in_widgets.yaml
`
	for name, index := range map[string]string{"clean": kustomization, "from Windows": "\ufeff" + strings.ReplaceAll(kustomization, "\n", "\r\n")} {
		dir := folderWith(t, map[string]string{
			"crd/kustomization.yaml":              index,
			"crd/kustomizeconfig.yaml":            "nameReference: [{kind: Service}]",
			"crd/json_patch.yaml":                 "[{op: remove, path: /status}]",
			"crd/bases/example.com_widgets.yaml":  twoDefinitions,
			"crd/bases/not_listed.yaml":           "kind: [",
			"crd/patches/webhook_in_widgets.yaml": "{kind: CustomResourceDefinition, metadata: {name: widgets.example.com}}",
		})
		options := Options{CRDPaths: []string{filepath.Join(dir, "crd")}}
		crds, err := options.readCRDs()
		require.NoError(t, err, name)
		assert.Len(t, crds, 2, name)

		require.NoError(t, os.RemoveAll(filepath.Join(dir, "crd", "bases")))
		_, err = options.readCRDs()
		require.ErrorContains(t, err, "example.com_widgets.yaml", name)
	}
}

func TestAMalformedFileIsNamed(t *testing.T) {
	_, err := Options{CRDPaths: []string{folderWith(t, map[string]string{"broken.yaml": "kind: [\n"})}}.readCRDs()
	require.ErrorContains(t, err, "broken.yaml")
}
