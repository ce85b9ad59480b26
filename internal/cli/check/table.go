package check

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"
	"text/tabwriter"

	"github.com/truescale/truescale/internal/conformance"
	"github.com/truescale/truescale/pkg/client/unstable/terminal"
)

// page is the text of a report while it is being put together. Some of that text comes from the server,
// so control characters are escaped in every line.
type page struct{ bytes.Buffer }

func (p *page) linef(format string, args ...any) {
	p.WriteString(terminal.Escape(fmt.Sprintf(format, args...)) + "\n")
}

func (p *page) heading(text string) {
	p.linef("")
	p.linef("%s", text)
}

// writeTable prints the report for a person to read. If the check could not even begin, it prints
// nothing, and the command's error says why.
func writeTable(out io.Writer, report *conformance.Report) error {
	if report.Namespace == "" {
		return nil
	}
	var p page
	if err := p.table(report); err != nil {
		return err
	}
	p.failures(report.Scenarios)
	for _, difference := range report.Histories.Differences {
		p.difference(report.Histories, difference)
	}
	p.skips(report)

	total := report.Total()
	p.heading(fmt.Sprintf("%s (%s): %d passed, %d failed, %d skipped",
		report.Server, report.ServerVersion, total.Passed, total.Failed, total.Skipped))
	_, err := p.WriteTo(out)
	return err
}

func (p *page) table(report *conformance.Report) error {
	table := tabwriter.NewWriter(p, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ROW\tRESULT\tPASSED\tGUARANTEE")
	row := func(number string, tally conformance.Tally, name string) {
		passed := "-"
		if total := tally.Passed + tally.Failed + tally.Skipped; total > 0 {
			passed = fmt.Sprintf("%d/%d", tally.Passed, total)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", number, tally.Result, passed, name)
	}
	for _, scenario := range report.Scenarios {
		row(strconv.Itoa(scenario.Row), scenario.Tally, scenario.Name)
	}
	row("-", report.Histories.Tally, fmt.Sprintf("random histories match the main resource (--seed %d)", report.Histories.Seed))
	return table.Flush()
}

func (p *page) failures(scenarios []conformance.ScenarioReport) {
	failed := slices.DeleteFunc(slices.Clone(scenarios), func(s conformance.ScenarioReport) bool { return s.Failed == 0 })
	if len(failed) > 0 {
		p.heading("The first failure of each row (-o json has all, with commands that repeat them):")
	}
	for _, scenario := range failed {
		first := scenario.Failures[0]
		p.linef("  row %d on %s, step %d (%s)", scenario.Row, first.Kind, first.Step, first.Write)
		p.linef("    %s", first.Problem)
	}
}

func (p *page) difference(histories conformance.HistoriesReport, shrunk conformance.ShrunkHistory) {
	aspect := shrunk.Mismatches[0].Aspect
	p.heading(fmt.Sprintf("Histories that first differ in %s: %d. Number %d, on %s, shrinks to:",
		aspect, histories.Aspects[aspect], shrunk.Index, shrunk.Kind))
	for i, step := range shrunk.Steps {
		p.linef("  %d. %s", i+1, step)
	}
	for _, mismatch := range shrunk.Mismatches {
		p.linef("  %s", mismatch.Aspect)
		p.linef("    /scale: %s", mismatch.Scale)
		p.linef("    main:   %s", mismatch.Main)
	}
	p.linef("  To repeat it, on kubectl's current context:")
	for _, command := range shrunk.Commands {
		p.linef("    %s", command)
	}
}

func (p *page) skips(report *conformance.Report) {
	skips := slices.DeleteFunc(report.Total().Skips, func(skip conformance.Skip) bool { return slices.Contains(report.Errors, skip.Reason) })
	if len(skips) > 0 {
		p.heading("The first reason to skip each kind:")
	}
	for _, skip := range skips {
		p.linef("  %s: %s", skip.Kind, skip.Reason)
	}
	notRequested := 0
	for _, scenario := range report.Scenarios {
		notRequested += scenario.NotRequested
	}
	if notRequested > 0 {
		p.heading(fmt.Sprintf("Custom resources and admission were not checked: %d more cases need --cluster-scoped.", notRequested))
	}
}
