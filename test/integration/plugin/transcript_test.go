package plugin

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/test/integration/framework"
)

var update = flag.Bool("update", false, "rewrite the golden transcripts")

// replicas runs the plugin, and adds the command and its output to the transcript.
func (sh *shell) replicas(line string) {
	sh.T.Helper()
	sh.note(line, sh.try("replicas "+line))
}

var progressLine = regexp.MustCompile(`(?m)^\S+/\S+: \d+ (of \d+ )?replicas .*\n`)

// replicasWaiting leaves the lines of progress out of the transcript, since timing decides which there are.
func (sh *shell) replicasWaiting(line string) {
	sh.T.Helper()
	r := sh.try("replicas " + line)
	assert.Regexp(sh.T, progressLine, r.Stderr, "no progress from %s", line)
	r.Stderr = progressLine.ReplaceAllString(r.Stderr, "")
	sh.note(line, r)
}

// note adds a command to the transcript, in which the lines of stderr start with "! ".
func (sh *shell) note(line string, r framework.Exit) {
	fmt.Fprintf(&sh.transcript, "$ kubectl replicas %s\n%s", line, r.Stdout)
	for errLine := range strings.Lines(r.Stderr) {
		sh.transcript.WriteString("! " + errLine)
	}
	if r.Code != 0 {
		fmt.Fprintf(&sh.transcript, "[exit %d]\n", r.Code)
	}
	sh.transcript.WriteString("\n")
}

const anyTime = "2000-01-01T00:00:00Z"

var (
	timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)
	duration  = regexp.MustCompile(`after \d+s`)
	columnGap = regexp.MustCompile(`(\S)   +`)
)

// golden compares the transcript with testdata/NAME.txt, after replacing what varies between runs.
func (sh *shell) golden(name string) {
	sh.T.Helper()
	got := timestamp.ReplaceAllString(sh.transcript.String(), anyTime)
	got = duration.ReplaceAllString(got, "after Ns")
	got = strings.ReplaceAll(got, sh.Namespace, "shop")
	path := filepath.Join("testdata", name+".txt")
	if *update {
		// A transcript that both servers share is written from ours.
		if !sh.IsStock || sh.onlyStock {
			require.NoError(sh.T, os.WriteFile(path, []byte(got), 0o644))
		}
		return
	}
	content, err := os.ReadFile(path)
	require.NoError(sh.T, err)
	want := string(content)
	if sh.IsStock && !sh.onlyStock {
		want, got = withoutScaleTimes(want), withoutScaleTimes(got)
	}
	assert.Equal(sh.T, want, got, path)
}

// withoutScaleTimes lets a stock server share a transcript with ours, although it records no time for a
// write to the scale subresource. That also changes the width of the column.
func withoutScaleTimes(transcript string) string {
	return strings.ReplaceAll(columnGap.ReplaceAllString(transcript, "$1   "), "scale   "+anyTime, "scale   <unknown>")
}
