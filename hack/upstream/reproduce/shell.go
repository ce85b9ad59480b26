package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/truescale/truescale/pkg/testenv"
)

const reportTimeout = 5 * time.Minute

// shell runs commands against a cluster of its own, in a folder that holds the manifests.
type shell struct {
	cluster   *testenv.Environment
	manifests fs.FS
}

func startShell(ctx context.Context, stock bool, manifests fs.FS) (*shell, error) {
	cluster, err := testenv.New(ctx, testenv.Options{Stock: stock, Controllers: true, Nodes: 3})
	return &shell{cluster: cluster, manifests: manifests}, err
}

func (s *shell) stop() error {
	return s.cluster.Stop()
}

// transcript runs the steps and returns them with their output, as a console block. It stops at the
// first step that the judge refuses.
func (s *shell) transcript(ctx context.Context, steps []step, judge func(s step, output string, exit error) error) (_ string, err error) {
	dir, err := os.MkdirTemp("", "reproduce-")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := os.CopyFS(dir, s.manifests); err != nil {
		return "", err
	}

	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	var background []*exec.Cmd
	defer func() {
		cancel()
		for _, cmd := range background {
			_ = cmd.Wait() // It was killed.
		}
	}()

	var text strings.Builder
	for _, step := range steps {
		fmt.Fprintln(&text, "$", step.command)
		if command, ok := strings.CutSuffix(step.command, " &"); ok {
			cmd := s.command(ctx, dir, "exec "+command)
			if err := cmd.Start(); err != nil {
				return "", err
			}
			background = append(background, cmd)
			continue
		}
		output, exit := s.command(ctx, dir, step.command).CombinedOutput()
		if trimmed := strings.TrimRight(string(output), "\n"); trimmed != "" {
			fmt.Fprintln(&text, trimmed)
		}
		if err := errors.Join(ctx.Err(), judge(step, string(output), exit)); err != nil {
			return "", fmt.Errorf("%w, after:\n%s", err, &text)
		}
	}
	return "```console\n" + text.String() + "```\n", nil
}

// command gives bash the environment of the cluster's kubectl, and that kubectl first on its PATH.
func (s *shell) command(ctx context.Context, dir, script string) *exec.Cmd {
	kubectl := s.cluster.Kubectl(ctx)
	cmd := exec.CommandContext(ctx, "bash", "-o", "pipefail", "-c", script)
	cmd.Err = errors.Join(cmd.Err, kubectl.Err)
	cmd.Dir = dir
	cmd.Env = kubectl.Env
	cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(kubectl.Path)+string(os.PathListSeparator)+os.Getenv("PATH"))
	// A killed bash may leave a child that holds its output open.
	cmd.WaitDelay = time.Second
	return cmd
}
