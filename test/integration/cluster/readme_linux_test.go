package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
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

// TestSlowReadme runs each block of commands in the README as it is typed, on our server and on the stock one. It
// expects the output that the README's table shows, and no other error.
func TestSlowReadme(t *testing.T) {
	framework.SlowOnly(t)
	t.Parallel()
	checkout, err := filepath.Abs(root)
	require.NoError(t, err)
	readme := string(read(t, filepath.Join(checkout, "README.md")))
	blocks, outcomes := shellBlock.FindAllStringSubmatch(readme, -1), outcomeLine.FindAllStringSubmatch(readme, -1)
	require.Len(t, blocks, 4, "a new block of commands needs a place in this test")
	require.Len(t, outcomes, 2)
	goInstall, holdAndResume, _ := strings.Cut(blocks[0][1], "\n")
	start, example, startStock := blocks[1][1], blocks[2][1], blocks[3][1]

	url, _ := publish(t)
	bin := t.TempDir()
	install := inFolder(t, t.TempDir(), "bash", "-c", goInstall)
	install.Env = slices.Concat(install.Environ(), fetchingFrom(t, url), []string{"GOBIN=" + bin})
	framework.Succeed(t, install)

	environment := append([]string{"--chdir", checkout}, goEnvironment(t)...)

	for column, command := range []string{startStock, start} {
		cluster := startSession(t, "env", append(environment, "bash", "-c", "exec "+command)...)
		// On a busy machine, checking that the programs are up to date takes as long as starting them.
		cluster.awaitOutput("Starting etcd")
		cluster.awaitOutput("\nReady")
		terminal := func(script string) string {
			cmd := cluster.shell(fmt.Sprintf("PATH=%q:$PATH\n%s", bin, script))
			cmd.Dir = checkout
			return strings.TrimSpace(framework.Succeed(t, cmd))
		}

		// A deploy goes between the README's last two commands, which are the hold and its end.
		hold, resume, _ := strings.Cut(holdAndResume, "kubectl replicas resume")
		const count = "kubectl get deployment/demo -o jsonpath={.spec.replicas}"
		terminal(hold)
		terminal("kubectl create deployment demo --image=nginx:2 --replicas=3 --dry-run=client -o yaml | kubectl apply -f -")
		assert.Equal(t, "0", terminal(count), "the count under the hold")
		terminal("kubectl replicas resume" + resume)
		assert.Equal(t, "3", terminal(count), "the count after the hold")

		// "set +e" continues after the command that is refused, as a person would.
		output := terminal("set +e\nexec 2>&1\n" + example)
		lines := strings.Split(output, "\n")
		require.GreaterOrEqual(t, len(lines), 4, lines)
		assert.Equal(t, []string{"deployment.apps/web serverside-applied", "deployment.apps/web scaled", outcomes[0][column+1]}, lines[:3])
		assert.Equal(t, outcomes[1][column+1], lines[len(lines)-1])
		cluster.pressCtrlC()
		<-cluster.exited
	}
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	var pages []string
	for _, folder := range []string{".", "docs", "docs/dev", "examples/*"} {
		found, err := filepath.Glob(filepath.Join(root, folder, "*.md"))
		require.NoError(t, err)
		require.NotEmpty(t, found, folder)
		pages = append(pages, found...)
	}

	for _, page := range pages {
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
