package plugin

import (
	"context"

	"github.com/spf13/cobra"
)

func addFieldManagerFlag(cmd *cobra.Command, manager *string) {
	cmd.Flags().StringVar(manager, "field-manager", fieldManager, "The field manager that will own the replica count.")
}

// say prints a sentence about the result, unless -o has reserved stdout for JSON, YAML or names.
func (c *console) say(f format, text string, args ...any) {
	if !f.structured() && !f.namesOnly() {
		c.printf(text, args...)
	}
}

// printResult prints what -o asks for at the end of a write: the document as JSON or YAML, or the names or
// the table of owners of the workloads that were written.
func printResult[T any](ctx context.Context, s *session, f format, document T, written []*target) error {
	switch {
	case f.structured():
		return printDocument(s.console, f, document)
	case f.namesOnly():
		for _, t := range written {
			s.printName(t)
		}
	case f.wide():
		var reports []*report
		for _, t := range written {
			if r, err := s.report(ctx, t, nil); err != nil {
				s.warnf("%v", t.explain(err))
			} else {
				reports = append(reports, r)
			}
		}
		return s.printReports(reports, f)
	}
	return nil
}

// ending is how a write ended, in JSON and YAML.
type ending struct {
	Outcome string `json:"outcome"`
	Error   string `json:"error,omitempty"`
	DryRun  bool   `json:"dryRun,omitempty"`
}

func endingOf(err error, d dryRun) ending {
	e := ending{Outcome: outcomeOf(err).name, DryRun: d.active()}
	if err != nil {
		e.Error = err.Error()
	}
	return e
}
