package cluster

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/test/integration/framework"
)

var (
	shellBlock  = regexp.MustCompile("(?s)```sh\n(.*?)```")
	codeBlock   = regexp.MustCompile("(?s)```.*?```")
	outcomeLine = regexp.MustCompile("(?m)^\\| [^|]+ \\| `([^`]+)` \\| `([^`]+)` \\|$")
	link        = regexp.MustCompile(`\]\(([^):]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

// TestSlowReadme runs every command of the README except "make test", and expects the output that the
// README's table shows.
func TestSlowReadme(t *testing.T) {
	framework.SlowOnly(t)
	t.Parallel()
	checkout, err := filepath.Abs(root)
	require.NoError(t, err)
	readme := string(read(t, filepath.Join(checkout, "README.md")))
	blocks, outcomes := shellBlock.FindAllStringSubmatch(readme, -1), outcomeLine.FindAllStringSubmatch(readme, -1)
	require.Len(t, blocks, 4, "a new block of commands needs a place in this test")
	require.Len(t, outcomes, 2)
	start, test, _ := strings.Cut(blocks[0][1], "\n")
	example, startStock, more := blocks[1][1], blocks[2][1], blocks[3][1]
	assert.Regexp(t, `^make test +#.*\n$`, test)

	environment := append([]string{"--chdir", checkout}, goEnvironment(t)...)

	for column, command := range []string{startStock, start} {
		cluster := startSession(t, "env", append(environment, "bash", "-c", "exec "+command)...)
		// On a busy machine, checking that the programs are up to date takes as long as starting them.
		cluster.awaitOutput("Starting etcd")
		cluster.awaitOutput("\nReady")
		terminal := func(script string) *exec.Cmd {
			cmd := cluster.shell(script)
			cmd.Dir = checkout
			return cmd
		}

		// "set +e" continues after the command that is refused, as a person would.
		lines := strings.Split(strings.TrimSpace(framework.Succeed(t, terminal("set +e\nexec 2>&1\n"+example))), "\n")
		require.GreaterOrEqual(t, len(lines), 4, lines)
		assert.Equal(t, outcomes[0][column+1], lines[2])
		assert.Equal(t, outcomes[1][column+1], lines[len(lines)-1])
		if command == start {
			framework.Succeed(t, terminal(more))
		}
		cluster.pressCtrlC()
		<-cluster.exited
	}
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	pages, err := filepath.Glob(filepath.Join(root, "*.md"))
	require.NoError(t, err)
	docs, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	require.NoError(t, err)
	require.NotEmpty(t, docs)

	for _, page := range append(pages, docs...) {
		for _, match := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(string(read(t, page)), ""), -1) {
			path, anchor, _ := strings.Cut(match[1], "#")
			target := page
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			if _, err := os.Stat(target); !assert.NoError(t, err, "in %s", page) || anchor == "" {
				continue
			}
			var anchors []string
			for _, title := range heading.FindAllStringSubmatch(string(read(t, target)), -1) {
				anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
			}
			assert.Contains(t, anchors, anchor, "%s links to %s", page, match[1])
		}
	}
}
