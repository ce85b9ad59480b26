package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/truescale/truescale/internal/conformance"
)

// expectation lists the rows in which a server with no gate on differs from stock.
type expectation struct{ mends, improves []int }

// caseID identifies a case within its scenario.
type caseID struct{ kind, route, story string }

// compare returns a line for each row that differs from stock. It fails if the expectation does not explain the
// difference, or if any case ends earlier than it does on stock.
func (e expectation) compare(stock, patched []conformance.ScenarioReport) (changes []string, err error) {
	if len(stock) == 0 || len(stock) != len(patched) {
		return nil, fmt.Errorf("the reports have %d and %d scenarios", len(stock), len(patched))
	}
	for i, row := range patched {
		complain := func(format string, args ...any) {
			err = errors.Join(err, fmt.Errorf("row %d: %s", row.Row, fmt.Sprintf(format, args...)))
		}
		if skipped := stock[i].Skipped + row.Skipped; skipped > 0 {
			complain("%d cases were skipped", skipped)
		}
		before, after := failuresOf(stock[i]), failuresOf(row)
		if slices.Contains(e.mends, row.Row) && (len(before) == 0 || len(after) > 0) {
			complain("it must fail on stock and pass here, but %d and %d cases fail", len(before), len(after))
		}

		failing := maps.Clone(before)
		maps.Copy(failing, after)
		mended, further := 0, 0
		for id := range failing {
			old, failed := before[id]
			now, fails := after[id]
			switch {
			case fails && (!failed || now.Step < old.Step):
				complain("%v fails at step %d, which stock passes: %s", id, now.Step, now.Problem)
			case fails && now.Step == old.Step:
			case fails:
				further++
			default:
				mended++
			}
		}
		if listed := slices.Contains(e.mends, row.Row) || slices.Contains(e.improves, row.Row); listed != (mended+further > 0) {
			complain("%d cases get further than on stock, which is not as listed", mended+further)
		}
		if mended+further > 0 {
			changes = append(changes, fmt.Sprintf("  row %d: of %d cases that fail on stock, %d pass and %d fail at a later step", row.Row, len(before), mended, further))
		}
	}
	return changes, err
}

func failuresOf(row conformance.ScenarioReport) map[caseID]conformance.CaseFailure {
	failures := map[caseID]conformance.CaseFailure{}
	for _, f := range row.Failures {
		failures[caseID{f.Kind, f.Route, f.Story}] = f
	}
	return failures
}
