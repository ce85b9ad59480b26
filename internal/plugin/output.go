package plugin

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/yaml"

	"github.com/truescale/truescale/internal/terminal"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("use one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}

func (c *choice) addFlag(cmd *cobra.Command, name, shorthand, usage string, allowed ...string) {
	c.allowed = allowed
	cmd.Flags().VarP(c, name, shorthand, usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)))
}

// format is -o.
type format struct{ choice }

func (f *format) addFlag(cmd *cobra.Command) {
	f.choice.addFlag(cmd, "output", "o", "Output format. After a write, wide adds the table of owners.", "wide", "json", "yaml")
}

func (f *format) wide() bool       { return f.value == "wide" }
func (f *format) structured() bool { return f.value == "json" || f.value == "yaml" }

// dryRun is --dry-run.
type dryRun struct{ choice }

func (d *dryRun) addFlag(cmd *cobra.Command) {
	d.choice.addFlag(cmd, "dry-run", "", "Store nothing. With client no write is sent; with server the server checks it.", "none", "client", "server")
	cmd.Flags().Lookup("dry-run").NoOptDefVal = "server"
}

func (d *dryRun) mode() scaling.DryRun {
	return map[string]scaling.DryRun{"client": scaling.DryRunClient, "server": scaling.DryRunServer}[d.value]
}

func (d *dryRun) active() bool { return d.mode() != scaling.DryRunNone }

// suffix marks a line of output as kubectl does.
func (d *dryRun) suffix() string {
	return map[string]string{"client": " (dry run)", "server": " (server dry run)"}[d.value]
}

// items is the top of JSON and YAML output, whether there is one workload or many.
type items[T any] struct {
	Items []T `json:"items"`
}

func printItems[T any](c *console, f format, list []T) error {
	return printDocument(c, f, items[T]{Items: append([]T{}, list...)})
}

func printDocument[T any](c *console, f format, document T) error {
	data, err := json.MarshalIndent(document, "", "    ")
	if err != nil {
		return err
	}
	data = append(escapeJSON(data), '\n')
	if f.value == "yaml" {
		if data, err = yaml.Marshal(document); err != nil {
			return err
		}
	}
	_, err = c.stdout.Write(data)
	return err
}

// escapeJSON escapes the invisible characters that encoding/json lets through. They occur only in strings.
func escapeJSON(data []byte) []byte {
	var escaped []byte
	for _, r := range string(data) {
		if r == '\n' || unicode.IsGraphic(r) {
			escaped = append(escaped, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}

// printTable prints rows in kubectl's columns.
func (c *console) printTable(rows [][]string) error {
	table := printers.GetNewTabWriter(c.stdout)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = terminal.Escape(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}
