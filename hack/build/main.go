// The build command brings the programs under _output up to date. The Makefile runs it. Each argument is
// either a folder, such as "bin" or "stock", or one program, such as "bin/etcd".
package main

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
)

func main() {
	for _, name := range os.Args[1:] {
		if err := ensure(context.Background(), name); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
}

func ensure(ctx context.Context, name string) error {
	chosen := slices.DeleteFunc(
		slices.Concat(build.Helpers, build.Commands, []programs.Program{programs.StockAPIServer}),
		func(p programs.Program) bool { return p.Path != name && path.Dir(p.Path) != name },
	)
	if len(chosen) == 0 {
		return fmt.Errorf("no program is built to _output/%s", name)
	}
	for _, p := range chosen {
		fmt.Println("building _output/" + p.Path)
		if _, err := programs.Ensure(ctx, p); err != nil {
			return err
		}
	}
	return nil
}
