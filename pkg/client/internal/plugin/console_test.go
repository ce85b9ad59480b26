package plugin

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/pkg/client/unstable/terminal"
)

// A server refuses such a name for a field manager, but one can come from a restored backup or an aggregated API.
const unruly = "a\x1b[31m\tb\r\n\u009b\u202e\U000e0041é%s"

func TestManagerNamesStayText(t *testing.T) {
	var out strings.Builder
	c := &console{stdout: &out, stderr: &out}
	require.NoError(t, c.printTable([][]string{{unruly, "x"}}))
	c.warnf("%s", unruly)
	const escaped = `a\x1b[31m\tb\r\n\u009b\u202e\U000e0041é%s`
	assert.Equal(t, escaped+"   x\nWarning: "+escaped+"\n", out.String())
}

func TestJSONIsSafeToShowAndExact(t *testing.T) {
	var out strings.Builder
	require.NoError(t, printDocument(&console{stdout: &out}, format{choice: choice{value: "json"}}, unruly))
	line := strings.TrimSuffix(out.String(), "\n")
	assert.Equal(t, terminal.Escape(line), line)
	var decoded string
	require.NoError(t, json.Unmarshal([]byte(line), &decoded))
	assert.Equal(t, unruly, decoded)
}

func TestLiveLinesAreErasedBeforeOtherOutput(t *testing.T) {
	var out strings.Builder
	c := &console{stdout: &out, stderr: &out, size: func() (int, int) { return 12, 24 }}
	c.progress("web", "0123456789")
	c.printf("result")
	c.endProgress("web")
	const (
		block = "\x1b[?7l[0s] 0123456\n789\n\x1b[?7h"
		erase = "\r\x1b[2A\x1b[J"
	)
	assert.Equal(t, block+erase+"result\n"+block+erase, out.String())
}
