package cluster

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
	"github.com/truescale/truescale/test/integration/framework"
)

func TestSlowAPlainBuildKnowsItsVersion(t *testing.T) {
	framework.SlowOnly(t)
	server := filepath.Join(t.TempDir(), "kube-apiserver")
	framework.Succeed(t, inFolder(t, filepath.Join(root, "examples", "custom-apiserver"), "go", "build", "-o", server, "."))

	stamped := framework.Succeed(t, inFolder(t, ".", framework.Program(t, programs.APIServer), "--version"))
	assert.Equal(t, stamped, framework.Succeed(t, inFolder(t, ".", server, "--version")))
	version := strings.TrimSpace(strings.TrimPrefix(stamped, "Kubernetes "))
	assert.Contains(t, framework.Succeed(t, inFolder(t, ".", server, "--version=raw")), version)

	env := framework.Start(t, testenv.Options{ServerBinary: server})
	assert.Contains(t, framework.Succeed(t, env.Kubectl(t.Context(), "version")), "Server Version: "+version)
}
