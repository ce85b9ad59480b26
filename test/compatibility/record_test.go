package compatibility

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/test/integration/framework"
)

const (
	root = "../.."
	// recordPath has the version of a release on its first line, and one fact on each other.
	recordPath = "testdata/promises.txt"
)

var update = flag.Bool("update", false, "record this tree as the last release")

func TestMain(m *testing.M) { framework.Main(m) }

// facts are statements about today's programs, such as "truescale up --nodes: takes a value".
type facts struct {
	manual manual
	all    sets.Set[string]
	// promised are those about a name that the manual shows.
	promised sets.Set[string]
}

func (f *facts) add(shown bool, format string, args ...any) {
	fact := fmt.Sprintf(format, args...)
	f.all.Insert(fact)
	if shown {
		f.promised.Insert(fact)
	}
}

func TestPromises(t *testing.T) {
	t.Parallel()
	today := &facts{manual: readManual(t), all: sets.New[string](), promised: sets.New[string]()}
	today.addGoNames(t)
	today.addCommand(t, build.Truescale)
	today.addCommand(t, build.Plugin)
	today.addGates(t)
	today.addCheckReport()
	c := oldest(t)
	today.addMetrics(t, c.cluster)
	today.addOutputs(t, c.cluster)

	if *update {
		lines := append([]string{version(t)}, sets.List(today.promised)...)
		require.NoError(t, os.WriteFile(recordPath, []byte(strings.Join(lines, "\n")+"\n"), 0o644))
	}
	for _, problem := range judge(read(t, recordPath), read(t, root+"/CHANGELOG.md"), today.all) {
		t.Error(problem)
	}
}

var (
	actionRequired = regexp.MustCompile(`(?ms)^### Action required$(.*?)(?:^##|\z)`)
	declaration    = regexp.MustCompile(`<!-- breaks: (.*?) -->`)
)

// judge compares the recorded facts that no longer hold with those that the changelog has declared since that release.
func judge(record, changelog string, today sets.Set[string]) (problems []string) {
	lines := strings.Split(strings.TrimSpace(record), "\n")
	release, lost := lines[0], sets.New(lines[1:]...).Difference(today)
	since, _, found := strings.Cut(changelog, "\n## "+release+"\n")
	if !found {
		return []string{fmt.Sprintf("CHANGELOG.md has no section for the recorded release %q", release)}
	}
	declared := sets.New[string]()
	for _, section := range actionRequired.FindAllStringSubmatch(since, -1) {
		for _, match := range declaration.FindAllStringSubmatch(section[1], -1) {
			declared.Insert(match[1])
		}
	}
	for _, fact := range sets.List(lost.Difference(declared)) {
		problems = append(problems, fmt.Sprintf("a promise of %s is broken; if that is meant, write the upgrade step under "+
			"\"Action required\" in CHANGELOG.md, followed by:\n<!-- breaks: %s -->", release, fact))
	}
	for _, fact := range sets.List(declared.Difference(lost)) {
		problems = append(problems, fmt.Sprintf("CHANGELOG.md declares a break of %q, which still holds or is no promise of %s", fact, release))
	}
	return problems
}

func TestABreakMustBeDeclaredAsAnActionSinceTheRelease(t *testing.T) {
	const (
		action  = "\n### Action required\n"
		breaks  = "- Do this.\n  <!-- breaks: b -->\n"
		release = "\n## v1.0.0\n"
	)
	for name, tc := range map[string]struct{ changelog, today, problem string }{
		"an addition":               {release, "a b c", ""},
		"declared":                  {action + breaks + release, "a", ""},
		"not declared":              {action + release, "a", "<!-- breaks: b -->"},
		"one of two declared":       {action + breaks + release, "", "<!-- breaks: a -->"},
		"declared in another part":  {action + "### Other\n" + breaks + release, "a", "<!-- breaks: b -->"},
		"declared by that release":  {release + action + breaks, "a", "<!-- breaks: b -->"},
		"declared, but still true":  {action + breaks + release, "a b", "still holds"},
		"the release is not listed": {action + breaks, "a", "no section"},
	} {
		problems := judge("v1.0.0\na\nb\n", tc.changelog, sets.New(strings.Fields(tc.today)...))
		if tc.problem == "" {
			assert.Empty(t, problems, name)
		} else if assert.Len(t, problems, 1, name) {
			assert.Contains(t, problems[0], tc.problem, name)
		}
	}
}

// version returns the version of the programs under test, such as "v0.2.0".
func version(t *testing.T) string {
	return strings.Fields(framework.Succeed(t, exec.CommandContext(t.Context(), framework.Program(t, build.Truescale), "version")))[1]
}

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}
