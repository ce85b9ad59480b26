package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/truescale/truescale/pkg/client/scaling"
)

// The values of report.Ownership.
const (
	owned   = "owned"
	unowned = "unowned"
	unknown = "unknown"
)

// report says who holds one workload's count. Its JSON form is a promise to scripts.
type report struct {
	identity
	// Replicas is null if the count is unset.
	Replicas  *int32  `json:"replicas"`
	Field     string  `json:"field"`
	Ownership string  `json:"ownership"`
	Owners    []owner `json:"owners"`
	// Autoscalers is null if the user may not list them.
	Autoscalers []autoscaler `json:"autoscalers"`
	Warnings    []warning    `json:"warnings"`

	target *target
}

type owner struct {
	Manager   string `json:"manager"`
	Operation string `json:"operation"`
	// Route is "main", or the subresource that the manager wrote to.
	Route string `json:"route"`
	// Time is null if the server recorded none: for an apply that changed no value, or stock's /scale.
	Time       *metav1.Time `json:"time"`
	APIVersion string       `json:"apiVersion"`
	Field      string       `json:"field"`
}

// report reads the workload, unless a list has just returned it.
func (s *session) report(ctx context.Context, t *target) (*report, error) {
	ownership, err := t.ownership(ctx)
	if err != nil {
		return nil, err
	}
	autoscalers, err := s.autoscalers.targeting(ctx, t)
	if err != nil {
		return nil, err
	}
	s.checkManifest(t, ownership.Path)
	r := &report{
		identity:    t.identity(),
		Replicas:    known(ownership.Replicas),
		Field:       dotted(ownership.Path),
		Ownership:   owned,
		Owners:      []owner{},
		Autoscalers: autoscalers,
		Warnings:    advise(t, ownership, autoscalers),
		target:      t,
	}
	if !ownership.Tracked {
		r.Ownership = unknown
	} else if len(ownership.Owners) == 0 {
		r.Ownership = unowned
	}
	for _, o := range ownership.Owners {
		r.Owners = append(r.Owners, owner{
			Manager:    o.Entry.Manager,
			Operation:  string(o.Entry.Operation),
			Route:      cmp.Or(o.Entry.Subresource, "main"),
			Time:       o.Entry.Time,
			APIVersion: o.Entry.APIVersion,
			Field:      dotted(o.Path),
		})
	}
	// The server orders entries by time, which would shuffle the rows between two runs.
	slices.SortStableFunc(r.Owners, func(a, b owner) int { return cmp.Compare(a.Manager, b.Manager) })
	return r, nil
}

// checkManifest sets aside a manifest whose count no server would take, rather than judge it as having none.
func (s *session) checkManifest(t *target, path []string) {
	if t.manifest == nil {
		return
	}
	value, _, _ := unstructured.NestedFieldNoCopy(t.manifest.Object, path...)
	if value != nil && countIn(t.manifest.Object, path) == scaling.Unknown {
		s.warnf("%s: ignoring the manifest, whose %s is %#v instead of a whole number", t, dotted(path), value)
		t.manifest = nil
	}
}

// ownership uses the listed object once, so that a call after a write sees the write.
func (t *target) ownership(ctx context.Context) (scaling.Ownership, error) {
	if listed := t.listed; listed != nil {
		t.listed = nil
		return t.OwnershipOf(ctx, listed)
	}
	return t.Ownership(ctx)
}

func known(n int32) *int32 {
	if n == scaling.Unknown {
		return nil
	}
	return &n
}

func dotted(path []string) string {
	return "." + strings.Join(path, ".")
}

// printReports prints the table of owners, and then the warnings.
func (s *session) printReports(reports []*report, wide bool) error {
	if len(reports) == 0 {
		return nil
	}
	rows := [][]string{{"NAMESPACE", "NAME", "REPLICAS", "OWNER", "OPERATION", "ROUTE", "TIME", "AUTOSCALER", "FIELD", "API VERSION"}}
	for _, r := range reports {
		rows = append(rows, r.rows(wide)...)
	}
	for i := range rows {
		if !wide {
			rows[i] = rows[i][:len(rows[i])-2]
		}
		if !reports[0].target.qualified {
			rows[i] = rows[i][1:]
		}
	}
	if err := s.printTable(rows); err != nil {
		return err
	}
	for _, r := range reports {
		s.printWarnings(r)
	}
	return nil
}

func (s *session) printWarnings(r *report) {
	for _, w := range r.Warnings {
		s.warnf("%s: %s", r.target, w.Message)
	}
}

// rows returns a row for each owner, with every column.
func (r *report) rows(wide bool) (rows [][]string) {
	replicas := "<unset>"
	if r.Replicas != nil {
		replicas = fmt.Sprint(*r.Replicas)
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
		names = append(names, hpa.Name)
	}
	return cmp.Or(strings.Join(names, ","), "<none>")
}

// printOwnersAfterWrite is what -o wide adds to a write.
func (s *session) printOwnersAfterWrite(ctx context.Context, targets []*target) error {
	var reports []*report
	for _, t := range targets {
		t.listed = nil
		if r, err := s.report(ctx, t); err != nil {
			s.warnf("%v", t.explain(err))
		} else {
			reports = append(reports, r)
		}
	}
	return s.printReports(reports, true)
}
