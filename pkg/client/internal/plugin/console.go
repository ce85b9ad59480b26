package plugin

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/truescale/truescale/pkg/client/unstable/terminal"
)

// console prints results on stdout, and progress, warnings and errors on stderr. On a terminal, progress
// is a block of lines that is redrawn in place below everything else. It is safe for concurrent use.
type console struct {
	stdout, stderr io.Writer
	// size returns the terminal's size. It is nil if stderr is not a terminal.
	size func() (width, height int)
	// close stops the timer that redraws the progress lines.
	close func()

	mu sync.Mutex
	// live holds the progress lines, and drawn is the number of rows that they take on the terminal now.
	live  []liveLine
	drawn int
	// warned holds the warnings that have been printed.
	warned sync.Map
}

// liveLine is the progress of one piece of work.
type liveLine struct {
	key, text string
	since     time.Time
}

func newConsole(streams genericiooptions.IOStreams) *console {
	c := &console{stdout: streams.Out, stderr: streams.ErrOut, close: func() {}}
	stderr, isFile := streams.ErrOut.(*os.File)
	if !isFile || !term.IsTerminal(int(stderr.Fd())) || os.Getenv("TERM") == "dumb" {
		return c
	}
	c.size = func() (int, int) {
		if width, height, err := term.GetSize(int(stderr.Fd())); err == nil && width > 1 && height > 1 {
			return width, height
		}
		return 80, 24
	}
	ctx, cancel := context.WithCancel(context.Background())
	c.close = cancel
	go c.tick(ctx)
	return c
}

func (c *console) tick(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second / 2):
			c.redraw(func() {})
		}
	}
}

// printf prints one line of a result.
func (c *console) printf(format string, args ...any) {
	c.redraw(func() { fmt.Fprintln(c.stdout, terminal.Escape(fmt.Sprintf(format, args...))) })
}

// notef prints one line on stderr.
func (c *console) notef(format string, args ...any) {
	c.redraw(func() { fmt.Fprintln(c.stderr, terminal.Escape(fmt.Sprintf(format, args...))) })
}

// warnf prints a warning on stderr. Like kubectl, it does not print the same warning twice.
func (c *console) warnf(format string, args ...any) {
	warning := fmt.Sprintf(format, args...)
	if _, repeated := c.warned.LoadOrStore(warning, true); !repeated {
		c.notef("Warning: %s", warning)
	}
}

// HandleWarningHeader implements rest.WarningHandler.
func (c *console) HandleWarningHeader(code int, _, message string) {
	if code == 299 && message != "" {
		c.warnf("%s", message)
	}
}

// progress shows text as the present state of the work that key names. On a terminal it replaces the
// previous text for that key. Elsewhere it prints a new line, if the text has changed.
func (c *console) progress(key, text string) {
	c.redraw(func() {
		i := slices.IndexFunc(c.live, func(l liveLine) bool { return l.key == key })
		if i < 0 {
			i, c.live = len(c.live), append(c.live, liveLine{key: key, since: time.Now()})
		}
		if c.size == nil && c.live[i].text != text {
			fmt.Fprintln(c.stderr, terminal.Escape(text))
		}
		c.live[i].text = text
	})
}

// endProgress takes the line of key off the terminal.
func (c *console) endProgress(key string) {
	c.redraw(func() { c.live = slices.DeleteFunc(c.live, func(l liveLine) bool { return l.key == key }) })
}

// redraw erases the live lines, calls change, and draws them again.
func (c *console) redraw(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.drawn > 0 {
		fmt.Fprintf(c.stderr, "\r\x1b[%dA\x1b[J", c.drawn)
		c.drawn = 0
	}
	change()
	if c.size == nil || len(c.live) == 0 {
		return
	}
	// The next call must know how many rows to erase. So the lines are wrapped here, and the terminal's own
	// wrapping is switched off while they are printed.
	width, height := c.size()
	var rows []string
	for _, line := range c.live {
		text := fmt.Sprintf("[%s] %s", time.Since(line.since).Truncate(time.Second), terminal.Escape(line.text))
		for row := range slices.Chunk([]rune(text), width) {
			rows = append(rows, string(row))
		}
	}
	c.drawn = min(len(rows), height-1)
	fmt.Fprintf(c.stderr, "\x1b[?7l%s\n\x1b[?7h", strings.Join(rows[:c.drawn], "\n"))
}
