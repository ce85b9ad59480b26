package testenv

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
)

// quietBuild is about how long the go tool takes to find that a program is up to date.
const quietBuild = 3 * time.Second

// build brings a program up to date. If that takes a while it says so, or the test would seem to hang.
func build(ctx context.Context, program programs.Program) (string, error) {
	notice := time.AfterFunc(quietBuild, func() {
		tell(fmt.Sprintf("testenv: building %s. The first build of all programs takes up to 15 minutes on 2 cores: use \"go test -timeout 30m\", or set %s to ready ones.\n",
			program.Name(), programs.BinDirVariable))
	})
	defer notice.Stop()
	return programs.Ensure(ctx, program)
}

// tell writes to standard error. "go test ./..." holds that back until the tests end, so the text then goes to the
// terminal too, if there is one.
func tell(text string) {
	stderr := os.Stderr
	info, err := stderr.Stat()
	fmt.Fprint(stderr, text)
	if err != nil || info.Mode()&fs.ModeCharDevice != 0 {
		return
	}
	if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
		defer terminal.Close()
		fmt.Fprint(terminal, text)
	}
}
