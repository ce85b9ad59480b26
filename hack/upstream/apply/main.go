// Command apply makes one part of the upstream series in a copy of Kubernetes. It runs at the root of this repository.
//
//	go run ./hack/upstream/apply PART TREE MINOR
//
// PART is a folder. Whatever is in PART/files is added to the tree at the same path. PART/part.yaml
// names the files of this repository that travel too, and the edits of files that are in the tree:
//
//	copy:
//	- from: internal/server/scale/crd       # A folder.
//	  to: pkg/apiserver/crdscale            # A folder. The package takes its name.
//	  files: [schema.go]
//	  rename: {Old: New}                    # Optional: texts to replace.
//	edit:
//	  pkg/some/file.go:
//	  - name: the end of the set-up         # What a failure calls this anchor.
//	    at: [func Server.Start, assign s.ready]
//	    after: |                            # Or before, or replace, in which NODE stands for what is replaced.
//	      s.announce()
//
// An edit holds only our own lines, and an anchor that says where they go. Each step of an anchor must
// match exactly one syntax node inside the node of the step before it:
//
//	func NAME       a function, or a method as Type.Name
//	type NAME       a type declaration
//	var NAME        a variable or constant declaration
//	field NAME      a field of a struct, or a parameter
//	import PATH     an import
//	key EXPR        an element of a map or struct literal
//	assign EXPR     an assignment to EXPR
//	from EXPR       an assignment of EXPR
//	call EXPR       a call of the function EXPR
//	range EXPR      a loop over EXPR
//	expr EXPR       the expression itself
//
// Before and after insert whole lines, above the node's comment or below its last line. The result is formatted as
// gofmt does it. In our own lines, "MINOR" in quotes becomes the minor, and hack/upstream/minors.yaml applies.
package main

import (
	"errors"
	"fmt"
	"os"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "apply:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 3 {
		return errors.New("usage: apply PART TREE MINOR")
	}
	p, err := readPart(args[0], args[2])
	if err == nil {
		err = p.apply(args[1])
	}
	if err != nil {
		return fmt.Errorf("%s: %w", args[0], err)
	}
	return nil
}
