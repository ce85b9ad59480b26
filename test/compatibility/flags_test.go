package compatibility

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
	"github.com/truescale/truescale/test/integration/framework"
)

func TestFlags(t *testing.T) {
	t.Parallel()
	today := newFacts()
	today.addCommand(t, build.Truescale)
	today.addCommand(t, build.Plugin)
	today.holdAgainst(t, "flags.txt")
}

// The stock server's flags and feature gates follow Kubernetes, so the record holds only what we add.
func TestServerFlagsAndFeatureGates(t *testing.T) {
	t.Parallel()
	of := func(program programs.Program) facts {
		f, text := newFacts(), help(t, program)
		f.addFlags(program.Name(), text)
		f.addGates(text)
		return f
	}
	facts{of(programs.APIServer).Difference(of(programs.StockAPIServer).Set)}.holdAgainst(t, "server.txt")
}

func help(t *testing.T, program programs.Program, subcommand ...string) string {
	cmd := exec.CommandContext(t.Context(), framework.Program(t, program), append(subcommand, "--help")...)
	// Some defaults are folders below the user's home.
	cmd.Env = []string{"HOME=/home/user"}
	return framework.Succeed(t, cmd)
}

var (
	commandList = regexp.MustCompile(`(?s)Available Commands:\n(.*?)\n\n`)
	// flagLine matches the shorthand, the name, the placeholder for a value, and the description.
	flagLine     = regexp.MustCompile(`(?m)^ {2,}(?:(-\w), )?(--[\w.-]+)( \S+)? {2,}(.*)$`)
	defaultValue = regexp.MustCompile(`\(default ([^\s:]+)\)$`)
	gateLine     = regexp.MustCompile(`(\w+)=true\|false \(\w+ - default=(\w+)\)`)
)

// addCommand adds the flags of a command and of all of its subcommands.
func (f facts) addCommand(t *testing.T, program programs.Program, subcommand ...string) {
	name, text := strings.Join(append([]string{program.Name()}, subcommand...), " "), help(t, program, subcommand...)
	f.addf("%s: is a command", name)
	// The flags that a subcommand inherits are recorded once, for its parent.
	own, _, _ := strings.Cut(text, "\nGlobal Flags:")
	f.addFlags(name, own)
	for _, list := range commandList.FindAllStringSubmatch(text, -1) {
		for line := range strings.Lines(list[1]) {
			// These two are cobra's own.
			if child := strings.Fields(line)[0]; child != "help" && child != "completion" {
				f.addCommand(t, program, append(subcommand, child)...)
			}
		}
	}
}

func (f facts) addFlags(command, help string) {
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		shorthand, flag, description := match[1], command+" "+match[2], match[4]
		placeholder, bareValue, valueIsOptional := strings.Cut(strings.TrimSpace(match[3]), "[=")
		if placeholder == "" {
			f.addf("%s: is a switch", flag)
		} else {
			f.addf("%s: takes a value", flag)
		}
		if valueIsOptional {
			f.addf("%s: without a value means %s", flag, strings.Trim(bareValue, `"]`))
		}
		if strings.Contains(placeholder, "|") {
			for choice := range strings.SplitSeq(placeholder, "|") {
				f.addf("%s: accepts %s", flag, choice)
			}
		}
		if shorthand != "" {
			f.addf("%s: is also %s", flag, shorthand)
		}
		if value := defaultValue.FindStringSubmatch(description); value != nil {
			f.addf("%s: defaults to %s", flag, strings.Trim(value[1], `"`))
		} else {
			f.addf("%s: is empty, zero or off by default", flag)
		}
	}
}

// addGates leaves out whether a gate is alpha or beta, because a gate may be promoted.
func (f facts) addGates(help string) {
	for _, match := range gateLine.FindAllStringSubmatch(help, -1) {
		f.addf("feature gate %s: defaults to %s", match[1], match[2])
	}
}
