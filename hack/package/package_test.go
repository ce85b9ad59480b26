package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
)

func TestArchiveUnpacks(t *testing.T) {
	dir := t.TempDir()
	entries, err := layout(func(p programs.Program) (string, error) {
		source := filepath.Join(dir, p.Name())
		return source, os.WriteFile(source, []byte("#!/bin/sh\necho "+p.Name()), 0o600)
	})
	require.NoError(t, err)
	archive := filepath.Join(dir, "set.tar.gz")
	require.NoError(t, writeArchive(archive, "top", entries))
	out, err := exec.Command("tar", "-xzf", archive, "-C", dir).CombinedOutput()
	require.NoError(t, err, string(out))

	for name, program := range map[string]string{
		"bin/truescale":                 "truescale",
		"bin/kubectl_complete-replicas": "kubectl-replicas",
		"libexec/truescale/etcd":        "etcd",
	} {
		out, err := exec.Command(filepath.Join(dir, "top", name)).Output()
		require.NoError(t, err)
		assert.Equal(t, program+"\n", string(out))
	}

	broken := filepath.Join(dir, "broken.tar.gz")
	require.ErrorContains(t, writeArchive(broken, "", []entry{document("gone", "no-such-file")}), "no-such-file")
	assert.NoFileExists(t, broken)
}

func TestIndexesCoverEveryPlatformOfThisVersion(t *testing.T) {
	dir := t.TempDir()
	current := []string{
		"kubectl-replicas-" + tag + "-darwin-arm64.tar.gz",
		"kubectl-replicas-" + tag + "-linux-amd64.tar.gz",
		"truescale-" + tag + "-linux-amd64.tar.gz",
	}
	sum := func(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(name))) }
	var want string
	for _, name := range current {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(name), 0o644))
		want += sum(name) + "  " + name + "\n"
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "kubectl-replicas-v0.0.1-linux-amd64.tar.gz"), nil, 0o644))
	require.NoError(t, writeIndexes(dir))

	checksums, err := os.ReadFile(filepath.Join(dir, "checksums.txt"))
	require.NoError(t, err)
	assert.Equal(t, want, string(checksums))

	content, err := os.ReadFile(filepath.Join(dir, "replicas.yaml"))
	require.NoError(t, err)
	var manifest krewManifest
	require.NoError(t, yaml.UnmarshalStrict(content, &manifest))
	require.Len(t, manifest.Spec.Platforms, 2)
	darwin := manifest.Spec.Platforms[0]
	assert.Equal(t, map[string]string{"os": "darwin", "arch": "arm64"}, darwin.Selector.MatchLabels)
	assert.Equal(t, sum(current[0]), darwin.SHA256)
	assert.Equal(t, current[0], filepath.Base(darwin.URI))
}

func TestUnsupportedSystem(t *testing.T) {
	require.ErrorContains(t, run(t.Context(), []string{"release", "windows", ""}), "choose linux or darwin")
	require.ErrorContains(t, run(t.Context(), []string{"image", "", "example.com/server:1", "", "amd64 x86", ""}), `architecture "x86"`)
}
