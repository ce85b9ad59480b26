package compatibility

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
	"github.com/truescale/truescale/test/integration/framework"
)

var (
	commandList = regexp.MustCompile(`(?s)Available Commands:\n(.*?)\n\n`)
	// flagLine matches the shorthand, the name, the placeholder for a value, and the description.
	flagLine     = regexp.MustCompile(`(?m)^ {2,}(?:(-\w), )?(--[\w.-]+)( \S+)? {2,}(.*)$`)
	defaultValue = regexp.MustCompile(`\(default ([^\s:]+)\)$`)
	gateLine     = regexp.MustCompile(`(\w+)=true\|false \(\w+ - default=(\w+)\)`)
)

func help(t *testing.T, program programs.Program, subcommand ...string) string {
	cmd := exec.CommandContext(t.Context(), framework.Program(t, program), append(subcommand, "--help")...)
	// Some defaults are folders below the user's home.
	cmd.Env = []string{"HOME=/home/user"}
	return framework.Succeed(t, cmd)
}

// addCommand adds a command, its subcommands, and their flags.
func (f *facts) addCommand(t *testing.T, program programs.Program, subcommand ...string) {
	command, text := strings.Join(append([]string{program.Name()}, subcommand...), " "), help(t, program, subcommand...)
	f.add(f.manual.shows(subcommand...), "%s: is a command", command)
	// The flags that a subcommand inherits are recorded once, for its parent.
	own, _, _ := strings.Cut(text, "\nGlobal Flags:")
	for _, match := range flagLine.FindAllStringSubmatch(own, -1) {
		shorthand, flag, placeholder, description := match[1], match[2], match[3], match[4]
		kind := "takes a value"
		if placeholder == "" {
			kind = "is a switch"
		} else if strings.Contains(placeholder, "[=") {
			kind = "may take a value"
		}
		if value := defaultValue.FindStringSubmatch(description); value != nil {
			kind += ", by default " + strings.Trim(value[1], `"`)
		}
		for _, name := range strings.Fields(shorthand + " " + flag) {
			f.add(flag != "--help" && f.manual.shows(append(subcommand, name)...), "%s %s: %s", command, name, kind)
		}
	}
	for _, list := range commandList.FindAllStringSubmatch(text, -1) {
		for line := range strings.Lines(list[1]) {
			// These two are cobra's own.
			if child := strings.Fields(line)[0]; child != "help" && child != "completion" {
				f.addCommand(t, program, append(subcommand, child)...)
			}
		}
	}
}

// addGates leaves out the stock server's gates, and whether a gate is alpha or beta.
func (f *facts) addGates(t *testing.T) {
	stock := help(t, programs.StockAPIServer)
	for _, match := range gateLine.FindAllStringSubmatch(help(t, programs.APIServer), -1) {
		if !strings.Contains(stock, match[0]) {
			f.add(f.manual.shows(match[1]), "feature gate %s: exists", match[1])
			f.add(f.manual.shows(match[1]), "feature gate %s: defaults to %s", match[1], match[2])
		}
	}
}
