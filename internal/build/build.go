package build

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
)

// ensured maps each Program that this process has brought up to date to its path.
var ensured sync.Map

// Ensure brings the program up to date, once per process, and returns its absolute path. Other
// processes may call it, or run the program, at the same time.
func Ensure(ctx context.Context, p Program) (string, error) {
	if target, ok := ensured.Load(p); ok {
		return target.(string), nil
	}
	target, err := update(ctx, p)
	if err != nil {
		return "", fmt.Errorf("building %s: %w", p.pkg, err)
	}
	ensured.Store(p, target)
	return target, nil
}

// CustomAPIServer is a user's own server. Its main package is named as on the command line of
// "go build".
func CustomAPIServer(ctx context.Context, pkg string) (Program, error) {
	importPath, err := runGo(ctx, nil, "list", "-find", "-f", `{{if eq .Name "main"}}{{.ImportPath}}{{end}}`, "--", pkg)
	if err != nil {
		return Program{}, fmt.Errorf("finding package %q: %w", pkg, err)
	}
	if importPath == "" {
		return Program{}, fmt.Errorf("%q is not a main package: name the package that holds the server's main function", pkg)
	}
	return Program{Path: path.Join("custom", shortHash(importPath), APIServer.Name()), pkg: importPath}, nil
}

// Release builds a static binary that holds no path of this machine. These flags share no build
// cache with Ensure.
func Release(ctx context.Context, p Program, goos, goarch, target string) error {
	m, err := currentModule(ctx)
	if err != nil {
		return err
	}
	return m.compile(ctx, p, target, []string{"CGO_ENABLED=0", "GOOS=" + goos, "GOARCH=" + goarch}, "-trimpath")
}

func update(ctx context.Context, p Program) (string, error) {
	m, err := currentModule(ctx)
	if err != nil {
		return "", err
	}
	if !p.stock {
		m.declareSources()
	}
	target := filepath.Join(m.output, filepath.FromSlash(p.Path))
	next := filepath.Join(m.output, ".build", filepath.FromSlash(p.Path))
	for _, file := range []string{target, next} {
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return "", err
		}
	}
	held, err := lock(ctx, next+".lock")
	if err != nil {
		return "", err
	}
	defer held.Close()

	// The go tool does not always replace a file atomically, so it works on a second name for the
	// binary. Without that link (on a first build, say) it only has more to do.
	if err := os.Remove(next); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	_ = os.Link(target, next)
	defer os.Remove(next)
	if err := m.compile(ctx, p, next, nil); err != nil {
		return "", err
	}
	if err := os.Rename(next, target); err != nil {
		return "", err
	}
	return target, p.linkAlias(filepath.Dir(target))
}

func (p Program) linkAlias(dir string) error {
	if p.Alias == "" {
		return nil
	}
	if err := os.Symlink(p.Name(), filepath.Join(dir, p.Alias)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// lock polls, because a blocking lock cannot be cancelled.
func lock(ctx context.Context, file string) (*fileutil.LockedFile, error) {
	for {
		held, err := fileutil.TryLockFile(file, os.O_WRONLY|os.O_CREATE, 0o644)
		if !errors.Is(err, fileutil.ErrLocked) {
			return held, err
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for another build that holds %s: %w", file, ctx.Err())
		case <-time.After(100 * time.Millisecond):
		}
	}
}
