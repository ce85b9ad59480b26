package plugin

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/cli-runtime/pkg/printers"

	"github.com/truescale/truescale/pkg/client/unstable/terminal"
)

// printReports prints the table of owners, or only the workloads' names, and then the warnings.
func (c *console) printReports(reports []*report, f format) error {
	if f.namesOnly() {
		for _, r := range reports {
			c.printName(r.target)
		}
	} else if err := c.printTable(ownersTable(reports, f)); err != nil {
		return err
	}
	for _, r := range reports {
		for _, w := range r.Warnings {
			c.warnf("%s: %s", r.target, w.Message)
		}
	}
	return nil
}

func ownersTable(reports []*report, f format) (rows [][]string) {
	if len(reports) > 0 && !f.noHeaders {
		rows = append(rows, []string{"NAMESPACE", "NAME", "REPLICAS", "OWNER", "OPERATION", "ROUTE", "TIME", "AUTOSCALER", "FIELD", "API VERSION"})
	}
	for _, r := range reports {
		rows = append(rows, r.rows(f.wide())...)
	}
	for i := range rows {
		if !f.wide() {
			rows[i] = rows[i][:len(rows[i])-2]
		}
		if !reports[0].target.qualified {
			rows[i] = rows[i][1:]
		}
	}
	return rows
}

// rows returns a row for each owner, with every column.
func (r *report) rows(wide bool) (rows [][]string) {
	replicas := "<unset>"
	if r.Replicas != nil {
		replicas = fmt.Sprint(*r.Replicas)
	}
	if r.Hold != nil {
		replicas += "(held)"
	}
	row := func(manager, operation, route, when, field, apiVersion string) {
		rows = append(rows, []string{cmp.Or(r.Namespace, "-"), r.target.Workload.String(), replicas,
			manager, operation, route, when, r.autoscalerCell(wide), field, apiVersion})
	}
	if len(r.Owners) == 0 {
		row("<"+r.Ownership+">", "-", "-", "-", r.Field, "-")
	}
	for _, o := range r.Owners {
		when := "<unknown>"
		if o.Time != nil {
			when = o.Time.UTC().Format(time.RFC3339)
		}
		row(cmp.Or(o.Manager, `""`), o.Operation, o.Route, when, o.Field, o.APIVersion)
	}
	return rows
}

func (r *report) autoscalerCell(wide bool) string {
	if r.Autoscalers == nil {
		return "<unknown>"
	}
	var names []string
	for _, hpa := range r.Autoscalers {
		if wide {
			hpa.Name += fmt.Sprintf("(%d-%d)", hpa.MinReplicas, hpa.MaxReplicas)
		}
		if r.AutoscalerWins {
			hpa.Name += "(wins)"
		}
		names = append(names, hpa.Name)
	}
	return cmp.Or(strings.Join(names, ","), "<none>")
}

// printTable prints rows in kubectl's columns.
func (c *console) printTable(rows [][]string) error {
	// The tab writer makes a write for each cell.
	buffer := bufio.NewWriter(c.stdout)
	table := printers.GetNewTabWriter(buffer)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = terminal.Escape(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return errors.Join(table.Flush(), buffer.Flush())
}
