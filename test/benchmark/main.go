// The benchmark command measures our kube-apiserver against the stock one, and prints ratios with
// their spread. The two take turns within one run, so that what else the machine does hits both.
// It reads the servers' CPU time and memory from /proc, so it needs Linux.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"syscall"
	"time"
)

// settings are the command's flags.
type settings struct {
	only     *regexp.Regexp
	rounds   int
	turn     time.Duration
	profiles string
}

func main() {
	s := settings{only: regexp.MustCompile("")}
	flag.Func("only", "run only the rows whose name matches this `regexp`", func(pattern string) (err error) {
		s.only, err = regexp.Compile(pattern)
		return err
	})
	flag.IntVar(&s.rounds, "rounds", 5, "rounds for each row; each gives one ratio")
	flag.DurationVar(&s.turn, "turn", 1500*time.Millisecond, "about how long each server works in a round")
	flag.StringVar(&s.profiles, "profiles", "", "also write CPU profiles of each cost row to this `folder`")
	flag.Parse()
	if flag.NArg() > 0 || s.rounds < 1 || s.turn <= 0 {
		fmt.Fprintln(os.Stderr, "benchmark: takes no arguments, and -rounds and -turn must be positive")
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, s)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "benchmark:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings) error {
	rows := append(append(costRows(), contentionRows()...), footprintRow())
	ran := false
	for _, r := range rows {
		if !s.only.MatchString(r.name) {
			continue
		}
		if !ran {
			printHeader()
		}
		ran = true
		if err := r.run(ctx, s); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
	if !ran {
		return fmt.Errorf("no row matches %q", s.only)
	}
	return nil
}

// row is one measurement. It prints its own result.
type row struct {
	name string
	run  func(context.Context, settings) error
}
