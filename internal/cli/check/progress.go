package check

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/truescale/truescale/internal/conformance"
	"github.com/truescale/truescale/pkg/client/unstable/terminal"
)

// progress shows how far the check has come. On a terminal it keeps one line up to date. Elsewhere it
// prints a new line after every quarter of a phase.
type progress struct {
	out    io.Writer
	server string
	live   bool
	last   conformance.Progress
}

func newProgress(out io.Writer, server string) *progress {
	file, ok := out.(*os.File)
	return &progress{out: out, server: server, live: ok && term.IsTerminal(int(file.Fd()))}
}

func (p *progress) show(now conformance.Progress) {
	last := p.last
	p.last = now
	if last.Phase == "" {
		fmt.Fprintf(p.out, "Checking %s in namespace %s\n", terminal.Escape(p.server), now.Namespace)
	} else if p.live && now.Phase != last.Phase {
		fmt.Fprintln(p.out)
	}
	switch {
	case now.Phase == conformance.Cleaning:
		fmt.Fprintln(p.out, now.Phase)
	case p.live:
		fmt.Fprintf(p.out, "\r%s: %d of %d", now.Phase, now.Done, now.Total)
	case now.Phase != last.Phase || quarter(now) != quarter(last):
		fmt.Fprintf(p.out, "%s: %d of %d\n", now.Phase, now.Done, now.Total)
	}
}

func quarter(p conformance.Progress) int { return 4 * p.Done / p.Total }
