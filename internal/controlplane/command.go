package controlplane

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/truescale/truescale/internal/build"
)

// Command is a binary and the flags that it gets beside the control plane's own.
type Command struct {
	Path string
	// Flags replace the defaults of the same name.
	Flags []string
}

// Executable makes a user's path absolute, so that it is never looked up on the PATH, and checks it.
func Executable(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return exec.LookPath(path)
}

// FindPrograms fills in the Path of each program that is to run and has none.
func (o *Options) FindPrograms(controllers bool, find func(build.Program) (string, error)) error {
	type slot struct {
		program build.Program
		command *Command
	}
	slots := []slot{{build.APIServer, &o.APIServer}, {build.Etcd, &o.Etcd}}
	if controllers {
		slots = append(slots, slot{build.ControllerManager, &o.ControllerManager}, slot{build.Scheduler, &o.Scheduler})
	}
	for _, s := range slots {
		if s.command.Path != "" {
			continue
		}
		var err error
		if s.command.Path, err = find(s.program); err != nil {
			return err
		}
	}
	return nil
}

// args merges the flags with the defaults. A default is dropped rather than followed by its
// replacement, because a repeated list flag adds to the list.
func (c Command) args(defaults []string) ([]string, error) {
	given := map[string]bool{}
	for _, flag := range c.Flags {
		name := flagName(flag)
		if name == "--bind-address" || name == "--secure-port" {
			return nil, fmt.Errorf("%s cannot be set: truescale chooses the port, and binds %s only", name, loopback)
		}
		given[name] = true
	}
	// The server refuses its two ways of configuring authorization together.
	if given["--authorization-config"] {
		given["--authorization-mode"] = true
	}
	kept := slices.DeleteFunc(slices.Clone(defaults), func(flag string) bool { return given[flagName(flag)] })
	return append(kept, c.Flags...), nil
}

// flagName reads a name as Kubernetes' programs do, to which "_" and "-" are the same.
func flagName(flag string) string {
	name, _, _ := strings.Cut(flag, "=")
	return strings.ReplaceAll(name, "_", "-")
}
