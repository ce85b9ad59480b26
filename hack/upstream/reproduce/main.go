// Command reproduce turns drafts of bug reports into reports that show what really happened.
//
//	go run ./hack/upstream/reproduce DRAFTS REPORTS
//
// A draft is Markdown with one console block. Each line of it that starts with "$ " is run by bash,
// in a copy of DRAFTS/manifests, against the stock server. Any other line is text that the command
// before it must print: the symptom. A command without one must succeed. So a fault that upstream has
// mended fails here instead of being reported.
//
// A draft that holds the line "<!-- fixed transcript -->" is also run against truescale's server,
// where no symptom may show.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: reproduce DRAFTS REPORTS")
		os.Exit(2)
	}
	ctrllog.SetLogger(klog.Background())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1], os.Args[2])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "reproduce:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, draftsDir, reportsDir string) (err error) {
	drafts, _ := filepath.Glob(filepath.Join(draftsDir, "*.md"))
	if len(drafts) == 0 {
		return fmt.Errorf("%s holds no .md file", draftsDir)
	}
	if err := os.MkdirAll(reportsDir, 0o755); err != nil {
		return err
	}
	manifests := os.DirFS(filepath.Join(draftsDir, "manifests"))

	stock, err := startShell(ctx, true, manifests)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stock.stop()) }()
	fixed, err := startShell(ctx, false, manifests)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, fixed.stop()) }()

	for _, path := range drafts {
		name := filepath.Base(path)
		report, err := reproduce(ctx, path, stock, fixed)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if err := os.WriteFile(filepath.Join(reportsDir, name), []byte(report), 0o644); err != nil {
			return err
		}
		fmt.Println("reproduced", name)
	}
	return nil
}
