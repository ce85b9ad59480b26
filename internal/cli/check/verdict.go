package check

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/truescale/truescale/internal/conformance"
	"github.com/truescale/truescale/pkg/client/unstable/terminal"
)

const (
	exitGuaranteeFails = 1
	exitCouldNotCheck  = 2
)

// exitError is an error with an exit code. Its message may quote a server or a kubeconfig, so control
// characters in it are escaped.
type exitError struct {
	error
	code int
}

func (e exitError) Error() string { return terminal.Escape(e.error.Error()) }

func (e exitError) ExitCode() int { return e.code }

func couldNotCheck(err error) error { return exitError{err, exitCouldNotCheck} }

// verdict returns nil if the check passed. Otherwise it returns an error that sums up the report in one
// line.
func verdict(report *conformance.Report) error {
	total := report.Total()
	problems := strings.Join(report.Errors, "; ")
	switch {
	case report.Result == conformance.Passed:
		return nil
	case report.Result == conformance.Failed:
		return exitError{errors.New(strings.TrimSuffix(failures(report)+"; "+problems, "; ")), exitGuaranteeFails}
	case total.Passed == 0 && problems != "":
		return couldNotCheck(fmt.Errorf("could not check %s: %s", report.Server, problems))
	case problems != "":
		return couldNotCheck(fmt.Errorf("could not finish: %s", problems))
	case total.Skipped > 0:
		return couldNotCheck(fmt.Errorf("%d of %d checks were skipped, the first on %s: %s",
			total.Skipped, total.Skipped+total.Passed, total.Skips[0].Kind, total.Skips[0].Reason))
	}
	return couldNotCheck(errors.New("nothing was checked: widen --kinds or --rows"))
}

func failures(report *conformance.Report) string {
	var rows, parts []string
	for _, row := range report.Scenarios {
		if row.Result == conformance.Failed {
			rows = append(rows, strconv.Itoa(row.Row))
		}
	}
	switch len(rows) {
	case 0:
	case 1:
		parts = append(parts, "row "+rows[0])
	default:
		parts = append(parts, "rows "+strings.Join(rows, ", "))
	}
	if h := report.Histories; h.Failed > 0 {
		parts = append(parts, fmt.Sprintf("%d of %d histories", h.Failed, h.Failed+h.Passed))
	}
	return "/scale guarantees fail: " + strings.Join(parts, " and ")
}
