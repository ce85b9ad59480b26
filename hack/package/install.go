package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
)

func install(ctx context.Context, prefix string) error {
	if prefix == "" {
		return errors.New("PREFIX is empty: name a folder, such as PREFIX=$HOME/.local")
	}
	entries, err := layout(func(p programs.Program) (string, error) { return programs.Ensure(ctx, p) })
	if err != nil {
		return err
	}
	for _, e := range append(entries, document(path.Join(build.ShareDir, build.Example), build.Example)) {
		target := filepath.Join(prefix, filepath.FromSlash(e.name))
		if err := e.install(target); err != nil {
			return fmt.Errorf("installing %s: %w: choose a PREFIX that you can write to, such as $HOME/.local", e.name, err)
		}
		fmt.Println("installed", target)
	}
	return nil
}

// install renames a finished copy over the target, which is safe even while the old program is running.
func (e entry) install(target string) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(filepath.Dir(target), ".truescale-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	next := filepath.Join(staging, "next")
	if err := e.create(next); err != nil {
		return err
	}
	return os.Rename(next, target)
}

func (e entry) create(name string) error {
	if e.source == "" {
		return os.Symlink(e.link, name)
	}
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	return errors.Join(copyFile(file, e.source), file.Chmod(e.mode), file.Close())
}

func copyFile(out io.Writer, source string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(out, file)
	return err
}
