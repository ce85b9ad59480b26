package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/internal/product"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
)

const (
	releaseDir = "_output/release"
	extension  = ".tar.gz"
)

var tag = "v" + product.Version

// release adds the archives of one platform to the release folder. It then rewrites the krew manifest
// and the checksums, which cover every platform of this version that the folder has.
func release(ctx context.Context, target platform) error {
	if target.os != "linux" && target.os != "darwin" {
		return fmt.Errorf("there is no release for GOOS=%s: choose linux or darwin", target.os)
	}
	set, err := layout(func(p programs.Program) (string, error) { return buildStatic(ctx, p, target) })
	if err != nil {
		return err
	}
	docs, err := filepath.Glob("docs/*.md")
	if err != nil {
		return err
	}
	devDocs, err := filepath.Glob("docs/dev/*.md")
	if err != nil {
		return err
	}
	docs = append(docs, devDocs...)
	for _, name := range append(docs, "LICENSE", "README.md", "CHANGELOG.md", "CONTRIBUTING.md", build.Example) {
		set = append(set, document(name, name))
	}
	// krew refuses an archive that contains a symbolic link, so this one lacks the plugin's alias for
	// shell completion.
	plugin := []entry{binary("", build.Plugin, staticPath(build.Plugin, target))[0], document("LICENSE", "LICENSE")}

	if err := os.MkdirAll(releaseDir, 0o755); err != nil {
		return err
	}
	top := archivePrefix(build.Truescale) + target.String()
	// The archives of all minors are attached to one release, and share the plugin's.
	if minor := os.Getenv("TRUESCALE_MINOR"); minor != "" {
		top = archivePrefix(build.Truescale) + "kubernetes-" + minor + "-" + target.String()
		if err := writeArchive(filepath.Join(releaseDir, top+extension), top, set); err != nil {
			return err
		}
		return writeChecksums(releaseDir, "checksums-kubernetes-"+minor+".txt", func(string, string) {})
	}
	if err := writeArchive(filepath.Join(releaseDir, top+extension), top, set); err != nil {
		return err
	}
	if err := writeArchive(filepath.Join(releaseDir, archivePrefix(build.Plugin)+target.String()+extension), "", plugin); err != nil {
		return err
	}
	return writeIndexes(releaseDir)
}

// buildStatic builds a program as it is released, and returns its path.
func buildStatic(ctx context.Context, p programs.Program, target platform) (string, error) {
	path := staticPath(p, target)
	fmt.Println("building", path)
	return path, programs.Release(ctx, p, target.os, target.arch, path)
}

func staticPath(p programs.Program, target platform) string {
	return filepath.Join("_output", "static", target.String(), p.Name())
}

func archivePrefix(p programs.Program) string {
	return p.Name() + "-" + tag + "-"
}

// writeIndexes writes the checksums and the krew manifest.
func writeIndexes(dir string) error {
	manifest := newKrewManifest()
	if err := writeChecksums(dir, "checksums.txt", manifest.add); err != nil {
		return err
	}
	return manifest.write(dir)
}

// writeChecksums writes a file in the format of sha256sum, and calls each for every archive in it.
func writeChecksums(dir, file string, each func(archive, sum string)) error {
	archives, err := filepath.Glob(filepath.Join(dir, "*-"+tag+"-*"+extension))
	if err != nil {
		return err
	}
	var checksums strings.Builder
	for _, archive := range archives {
		hash := sha256.New()
		if err := copyFile(hash, archive); err != nil {
			return err
		}
		name, sum := filepath.Base(archive), fmt.Sprintf("%x", hash.Sum(nil))
		fmt.Fprintf(&checksums, "%s  %s\n", sum, name)
		each(name, sum)
		fmt.Println("packaged", archive)
	}
	return os.WriteFile(filepath.Join(dir, file), []byte(checksums.String()), 0o644)
}
