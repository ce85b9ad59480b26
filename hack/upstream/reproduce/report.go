package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
)

const fixedMarker = "<!-- fixed transcript -->\n"

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```\n")
	manifestName = regexp.MustCompile(`[\w-]+\.yaml\b`)
)

// step is one command, and the text in its output that shows the fault.
type step struct {
	command  string
	symptoms []string
}

// reproduce returns the report for the draft at path.
func reproduce(ctx context.Context, path string, stock, fixed *shell) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	draft := string(content)
	block, steps, err := parseSteps(draft)
	if err != nil {
		return "", err
	}

	observed, err := stock.transcript(ctx, steps, step.showsFault)
	if err != nil {
		return "", fmt.Errorf("on the stock server: %w", err)
	}
	files, err := quoteManifests(stock.manifests, block)
	if err != nil {
		return "", err
	}
	report := strings.Replace(draft, block, observed+"\n"+files, 1)

	if strings.Contains(draft, fixedMarker) {
		expected, err := fixed.transcript(ctx, steps, step.showsNoFault)
		if err != nil {
			return "", fmt.Errorf("on truescale's server: %w", err)
		}
		report = strings.Replace(report, fixedMarker, folded("The steps below, on a server with the proposed change", expected), 1)
	}

	version, err := stock.transcript(ctx, []step{{command: "kubectl version"}}, step.showsFault)
	return report + "\n### Kubernetes version\n\n" + version + environment, err
}

const environment = `
### Cloud provider

None: unmodified kube-apiserver, kube-controller-manager, kube-scheduler and etcd, built from source, with
simulated nodes.
`

func parseSteps(draft string) (block string, steps []step, _ error) {
	blocks := consoleBlock.FindAllStringSubmatch(draft, -1)
	if len(blocks) != 1 {
		return "", nil, fmt.Errorf("found %d console blocks, want one", len(blocks))
	}
	for line := range strings.Lines(blocks[0][1]) {
		line = strings.TrimSpace(line)
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			steps = append(steps, step{command: command})
		} else if len(steps) > 0 && line != "" {
			last := &steps[len(steps)-1]
			last.symptoms = append(last.symptoms, line)
		}
	}
	if !slices.ContainsFunc(steps, func(s step) bool { return len(s.symptoms) > 0 }) {
		return "", nil, errors.New("no command is followed by a symptom, so nothing would be checked")
	}
	return blocks[0][0], steps, nil
}

func (s step) showsFault(output string, exit error) error {
	for _, symptom := range s.symptoms {
		if !strings.Contains(output, symptom) {
			return fmt.Errorf("the output lacks %q", symptom)
		}
	}
	return s.setUp(exit)
}

func (s step) showsNoFault(output string, exit error) error {
	for _, symptom := range s.symptoms {
		if strings.Contains(output, symptom) {
			return fmt.Errorf("the output still holds %q", symptom)
		}
	}
	return s.setUp(exit)
}

// setUp lets only a command with a symptom fail: its failure may be the fault, or the cure.
func (s step) setUp(exit error) error {
	if len(s.symptoms) > 0 {
		return nil
	}
	return exit
}

// quoteManifests makes a report complete in itself, with the files that its commands name.
func quoteManifests(manifests fs.FS, commands string) (string, error) {
	var quoted []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(manifestName.FindAllString(commands, -1)))) {
		content, err := fs.ReadFile(manifests, name)
		if err != nil {
			return "", err
		}
		quoted = append(quoted, folded(name, "```yaml\n"+string(content)+"```\n"))
	}
	return strings.Join(quoted, ""), nil
}

func folded(summary, body string) string {
	return "<details><summary>" + summary + "</summary>\n\n" + body + "\n</details>\n"
}
