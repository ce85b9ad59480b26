package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/truescale/truescale/pkg/client/scaling"
)

// outcome is how a command ended for one workload. Scripts rely on the names and the codes.
type outcome struct {
	code    int
	name    string
	meaning string
	matches func(error) bool
}

var failed = outcome{1, "failed", "any other error, such as a missing object or permission", func(error) bool { return false }}

var outcomes = []outcome{
	{0, "done", "success", func(err error) bool { return err == nil }},
	failed,
	{2, "usage", "the command line is wrong", is[*usageError]},
	{3, "preconditionFailed", "the count was not the expected one", is[*scaling.PreconditionError]},
	{4, "timedOut", "--timeout passed", func(err error) bool { return is[*scaling.TimeoutError](err) || is[*overdueError](err) }},
	{5, "blocked", "--fail-on-blocker met a blocker", is[*scaling.BlockedError]},
	{6, "superseded", "another writer changed the count", is[*scaling.SupersededError]},
	{7, "deleted", "the workload was deleted or replaced during the wait", is[*scaling.DeletedError]},
	{8, "cannotTell", "the workload does not show whether the goal is met", is[*scaling.CannotTellError]},
	{9, "foreseen", "owners --fail-on foresees an outcome that it names", is[*foreseenError]},
	{130, "interrupted", "a signal ended the command", func(err error) bool { return errors.Is(err, errInterrupted) || errors.Is(err, context.Canceled) }},
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func outcomeOf(err error) outcome {
	for _, o := range outcomes {
		if o.matches(err) {
			return o
		}
	}
	return failed
}

func exitCodeHelp() string {
	var help strings.Builder
	help.WriteString("Exit codes:")
	for _, o := range outcomes {
		fmt.Fprintf(&help, "\n  %3d  %s", o.code, o.meaning)
	}
	return help.String()
}

// failures holds one error for each workload that failed. The first decides the exit code.
type failures []error

func (f failures) Error() string { return errors.Join(f...).Error() }

func (f failures) Unwrap() []error { return f }

func (f *failures) add(err error) {
	if more, ok := errors.AsType[failures](err); ok {
		*f = append(*f, more...)
	} else if err != nil {
		*f = append(*f, err)
	}
}

func (f failures) orNil() error {
	if len(f) == 0 {
		return nil
	}
	return f
}

// exitCode prints each distinct error on one line, and returns the exit code of the first.
func exitCode(out *console, err error) int {
	var all failures
	if all.add(err); len(all) == 0 {
		return 0
	}
	printed := map[string]bool{}
	for _, err := range all {
		if message := err.Error(); !printed[message] {
			printed[message] = true
			out.notef("error: %s", message)
		}
	}
	return outcomeOf(all[0]).code
}

// errInterrupted stands for context.Canceled, whose text means nothing to a user.
var errInterrupted = errors.New("interrupted")

// usageError is a mistake on the command line.
type usageError struct{ message string }

func (e *usageError) Error() string { return e.message }

func usagef(format string, args ...any) error {
	return &usageError{fmt.Sprintf(format, args...)}
}

// overdueError says that --timeout passed at a moment when a command was not waiting for pods.
type overdueError struct{ error }
