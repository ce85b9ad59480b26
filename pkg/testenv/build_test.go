package testenv

import (
	"bufio"
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
)

func TestALongBuildSaysSo(t *testing.T) {
	bin := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(bin, "go"), []byte("#!/bin/sh\nexec sleep 600\n"), 0o755))
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv(programs.BinDirVariable, "")

	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	stderr := os.Stderr
	os.Stderr = writer
	defer func() { os.Stderr = stderr }()

	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := New(ctx, Options{})
		ended <- err
	}()
	require.NoError(t, reader.SetReadDeadline(time.Now().Add(time.Minute)))
	line, err := bufio.NewReader(reader).ReadString('\n')
	cancel()
	require.ErrorIs(t, <-ended, context.Canceled)
	require.NoError(t, err)
	assert.Regexp(t, `^testenv: building (etcd|kube-apiserver)\. .*-timeout 30m`, line)
}
