package check

import (
	"bytes"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/internal/conformance"
	"github.com/truescale/truescale/internal/conformance/history"
)

// mixed has every part of a report, and a server's text that would clear a terminal.
var mixed = conformance.Report{
	Result: conformance.Failed, Server: "https://127.0.0.1:6443", ServerVersion: "v1.37.3", Namespace: "truescale-check-x",
	Scenarios: []conformance.ScenarioReport{
		{Row: 1, Name: "holds", Tally: conformance.Tally{Result: conformance.Passed, Passed: 16}, NotRequested: 12},
		{Row: 2, Name: "breaks", Tally: conformance.Tally{Result: conformance.Failed, Passed: 15, Failed: 1}, Failures: []conformance.CaseFailure{{
			Kind: "deployment", Route: "put", Story: "zero", Step: 2, Write: "ops: put on /scale, count 0",
			Problem: "the answer is 500 (\x1b[2J\n), want success", Commands: []string{"kubectl one"},
		}}},
		{Row: 3, Name: "is forbidden", Tally: conformance.Tally{
			Result: conformance.Skipped, Passed: 3, Skipped: 1, Skips: []conformance.Skip{{Kind: "replicaset", Reason: "not allowed"}},
		}},
		{Row: 7, Name: "is for custom resources", Tally: conformance.Tally{Result: conformance.Skipped}, NotRequested: 4},
	},
	Histories: conformance.HistoriesReport{
		Seed: 7, Tally: conformance.Tally{Result: conformance.Failed, Passed: 8, Failed: 2},
		Aspects: map[history.Aspect]int{history.Count: 2},
		Differences: []conformance.ShrunkHistory{{
			Index: 4, Kind: "deployment", Steps: []string{"first", "second"}, Commands: []string{"kubectl one", "kubectl two"},
			Mismatches: []history.Mismatch{{Aspect: history.Count, Scale: "0 stored", Main: "1 stored"}},
		}},
	},
	Errors: []string{"namespaces/truescale-check-x is left behind"},
}

func TestOutputMatchesItsTranscript(t *testing.T) {
	for file, write := range map[string]func(io.Writer, *conformance.Report) error{"report.txt": writeTable, "report.json": writeJSON} {
		want, err := os.ReadFile("testdata/" + file)
		require.NoError(t, err)
		var got bytes.Buffer
		require.NoError(t, write(&got, &mixed))
		assert.Equal(t, string(want), got.String(), file)
	}
}

func TestVerdict(t *testing.T) {
	passed := conformance.HistoriesReport{Tally: conformance.Tally{Passed: 1}}
	for _, test := range []struct {
		report conformance.Report
		code   int
		want   string
	}{
		{mixed, 1, "/scale guarantees fail: row 2 and 2 of 10 histories; namespaces/truescale-check-x is left behind"},
		{conformance.Report{Scenarios: mixed.Scenarios[2:3]}, 2, "1 of 4 checks were skipped, the first on replicaset: not allowed"},
		{conformance.Report{Histories: passed, Errors: []string{"interrupted"}}, 2, "could not finish: interrupted"},
		{conformance.Report{Server: "there", Errors: []string{"no route"}}, 2, "could not check there: no route"},
		{conformance.Report{}, 2, "nothing was checked: widen --kinds or --rows"},
	} {
		err := verdict(&test.report)
		requireExit(t, err, test.code)
		require.EqualError(t, err, test.want)
	}
	assert.NoError(t, verdict(&conformance.Report{Result: conformance.Passed, Histories: passed}))
}

func TestProgress(t *testing.T) {
	const first = "Checking there in namespace scratch\n"
	for live, want := range map[bool]string{
		false: first + "histories: 0 of 8\nhistories: 2 of 8\ncleaning up\n",
		true:  first + "\rhistories: 0 of 8\rhistories: 1 of 8\rhistories: 2 of 8\ncleaning up\n",
	} {
		var out bytes.Buffer
		p := progress{out: &out, server: "there", live: live}
		for done := range 3 {
			p.show(conformance.Progress{Namespace: "scratch", Phase: conformance.Histories, Done: done, Total: 8})
		}
		p.show(conformance.Progress{Namespace: "scratch", Phase: conformance.Cleaning})
		assert.Equal(t, want, out.String())
	}
}
