package cluster

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/test/integration/framework"
)

func TestTagRelease(t *testing.T) {
	const all = "pkg/client/v7.8.9 pkg/testenv/v7.8.9 staging/src/k8s.io/v7.8.9 v7.8.9"
	for _, c := range []struct {
		// before is a shell script that runs on a commit which is ready to be released.
		name, before, flag string
		// refusal is empty if the script succeeds.
		refusal, tags string
	}{
		{name: "a release", tags: all},
		{name: "some tags exist", before: "git tag -am release v7.8.9", tags: all},
		{name: "a check", before: "hack/tag-release.sh", flag: "--check", tags: all},
		{name: "a check makes no tag", before: "git tag v7.8.9", flag: "--check", refusal: "HEAD lacks the tags", tags: "v7.8.9"},
		{name: "a tag on another commit", before: "git tag pkg/testenv/v7.8.9 && git commit --allow-empty -m next", refusal: "must never move", tags: "pkg/testenv/v7.8.9"},
		{name: "uncommitted changes", before: "touch new", refusal: "not committed"},
		{name: "no section in the changelog", before: "echo '## v7.8.90' >CHANGELOG.md && git commit -am next", refusal: `no section "## v7.8.9"`},
		{name: "unreleased changes", before: "echo '## Unreleased' >>CHANGELOG.md && git commit -am next", refusal: "unreleased changes"},
		{name: "a replace line", before: "echo 'replace a => ../a' >>pkg/client/go.mod && git commit -am next", refusal: "pkg/client/go.mod must have no replace line"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := copyPins(t, "a checkout")
			require.NoError(t, os.WriteFile(filepath.Join(dir, "hack/tag-release.sh"), read(t, filepath.Join(root, "hack/tag-release.sh")), 0o755))
			shell := func(script string) *exec.Cmd {
				cmd := inFolder(t, dir, "bash", "-ec", script)
				cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
				return cmd
			}
			framework.Succeed(t, shell(`
				mkdir -p internal/product
				echo 7.8.9 >internal/product/VERSION
				echo '## v7.8.9' >CHANGELOG.md
				git init
				git config user.name test
				git config user.email test@example.com
				git add --all
				git commit -m release
			`+c.before))

			exit := framework.Run(t, shell("hack/tag-release.sh "+c.flag))
			assert.Equal(t, c.refusal == "", exit.Code == 0, exit.Stderr)
			assert.Contains(t, exit.Stderr, c.refusal)
			assert.Equal(t, strings.Fields(c.tags), strings.Fields(framework.Succeed(t, shell("git tag"))))
		})
	}
}
