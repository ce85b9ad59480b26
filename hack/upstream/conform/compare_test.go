package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/internal/conformance"
)

func TestCompare(t *testing.T) {
	for name, test := range map[string]struct {
		row int
		// stock and patched are the steps at which the case fails, or 0 if it passes.
		stock, patched    int
		change, complaint string
	}{
		"the same failure":         {row: 3, stock: 2, patched: 2},
		"a mended row":             {row: 1, stock: 2, change: "1 pass and 0 fail"},
		"an improved row":          {row: 2, stock: 2, patched: 3, change: "0 pass and 1 fail"},
		"a new failure":            {row: 3, patched: 2, complaint: "which stock passes"},
		"an earlier failure":       {row: 2, stock: 3, patched: 2, complaint: "which stock passes"},
		"a gate that is not heard": {row: 3, stock: 2, complaint: "not as listed"},
		"a fault that is left":     {row: 1, stock: 2, patched: 3, complaint: "must fail on stock and pass here"},
	} {
		t.Run(name, func(t *testing.T) {
			report := func(step int) []conformance.ScenarioReport {
				row := conformance.ScenarioReport{Row: test.row}
				if step > 0 {
					row.Failures = []conformance.CaseFailure{{Step: step}}
				}
				return []conformance.ScenarioReport{row}
			}
			changes, err := expectation{mends: []int{1}, improves: []int{2}}.compare(report(test.stock), report(test.patched))
			switch {
			case test.complaint != "":
				require.ErrorContains(t, err, test.complaint)
			case test.change != "":
				require.NoError(t, err)
				require.Len(t, changes, 1)
				assert.Contains(t, changes[0], test.change)
			default:
				require.NoError(t, err)
				assert.Empty(t, changes)
			}
		})
	}
}
