package plugin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/yaml"

	"github.com/truescale/truescale/pkg/client/scaling"
	"github.com/truescale/truescale/pkg/client/unstable/terminal"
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

// format holds -o, and the flags that go with it.
type format struct {
	choice
	noHeaders bool
	templates *genericclioptions.KubeTemplatePrintFlags
	// template prints the output of -o jsonpath and -o go-template. It is nil for the other formats.
	template printers.ResourcePrinter
}

var plainFormats = []string{"wide", "json", "yaml", "name"}

func (f *format) Type() string { return strings.Join(plainFormats, "|") + "|jsonpath|go-template" }

func (f *format) Set(value string) error {
	name, _, _ := strings.Cut(value, "=")
	if !slices.Contains(plainFormats, value) && !slices.Contains(f.templates.AllowedFormats(), name) {
		return fmt.Errorf("use one of %s, jsonpath=TEMPLATE, go-template=TEMPLATE", strings.Join(plainFormats, ", "))
	}
	f.value = value
	return nil
}

func (f *format) addFlag(cmd *cobra.Command) {
	f.templates = genericclioptions.NewKubeTemplatePrintFlags()
	f.templates.AddFlags(cmd)
	cmd.Flags().VarP(f, "output", "o", "Output format. After a write, wide adds the table of owners. A template, as in jsonpath=TEMPLATE, sees what json prints.")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(slices.Concat(plainFormats, f.templates.AllowedFormats()), cobra.ShellCompDirectiveNoFileComp)))
	cmd.Flags().BoolVar(&f.noHeaders, "no-headers", false, "Print tables without their first line.")
	// A template that does not parse must stop the command before it writes.
	cmd.PreRunE = func(*cobra.Command, []string) error { return f.parseTemplate() }
}

func (f *format) parseTemplate() (err error) {
	if f.value == "" && *f.templates.TemplateArgument != "" {
		f.value = "go-template"
	}
	if f.value == "" || slices.Contains(plainFormats, f.value) {
		return nil
	}
	if f.template, err = f.templates.ToPrinter(f.value); err != nil {
		return usagef("invalid -o: %v", oneLineError{err})
	}
	return nil
}

func (f *format) wide() bool      { return f.value == "wide" }
func (f *format) namesOnly() bool { return f.value == "name" }
func (f *format) structured() bool {
	return f.value == "json" || f.value == "yaml" || f.template != nil
}

// printName prints a line of -o name, such as "deployment.apps/web".
func (c *console) printName(t *target) {
	c.printf("%s/%s", strings.ToLower(t.GroupVersionKind().GroupKind().String()), t.Ref().Name)
}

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

// itemsOf makes sure that an empty list is printed as [] and not as null.
func itemsOf[T any](list []T) items[T] {
	return items[T]{Items: append([]T{}, list...)}
}

// printDocument prints the output of -o json or -o yaml, or that of a template.
func printDocument[T any](c *console, f format, document T) error {
	if f.template != nil {
		return printTemplate(c, f.template, document)
	}
	var data []byte
	var err error
	if f.value == "yaml" {
		data, err = yaml.Marshal(document)
	} else {
		data, err = json.MarshalIndent(document, "", "    ")
		data = append(escapeJSON(data), '\n')
	}
	if err != nil {
		return err
	}
	_, err = c.stdout.Write(data)
	return err
}

func printTemplate[T any](c *console, template printers.ResourcePrinter, document T) error {
	data, err := json.Marshal(document)
	if err != nil {
		return err
	}
	object := &unstructured.Unstructured{}
	if err := utiljson.Unmarshal(data, &object.Object); err != nil {
		return err
	}
	escapeStrings(object.Object)
	// A printer that fails writes a page of debugging help, which is no result.
	var output bytes.Buffer
	if err := template.PrintObj(object, &output); err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		return errors.New(strings.TrimSuffix(reason, " Printing more information for debugging the template:"))
	}
	_, err = output.WriteTo(c.stdout)
	return err
}

// escapeStrings escapes the control characters in the strings of a JSON value, which a template would print as they are.
func escapeStrings(value any) any {
	switch value := value.(type) {
	case string:
		return terminal.Escape(value)
	case []any:
		for i := range value {
			value[i] = escapeStrings(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = escapeStrings(value[key])
		}
	}
	return value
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
