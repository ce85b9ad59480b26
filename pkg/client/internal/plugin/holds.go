package plugin

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/pkg/client/hold"
)

type holdsOptions struct {
	*session
	format        format
	allNamespaces bool
}

// listedHold is an item of the subcommand holds. Scripts rely on its JSON form.
type listedHold struct {
	// Namespace, Resource and Name are the workload's.
	Namespace string `json:"namespace,omitempty"`
	Resource  string `json:"resource"`
	Name      string `json:"name"`
	// State is a hold.State, and Problem says why the hold is not in force.
	State   string `json:"state"`
	Problem string `json:"problem,omitempty"`
	held
}

func newHoldsCommand(s *session) *cobra.Command {
	o := &holdsOptions{session: s}
	cmd := &cobra.Command{
		Use:   "holds",
		Short: "List the holds, and whether they are in force",
		Long: `List the holds as "kubectl get replicaholds" does, and check the state of each:

  held        the hold is in force
  missing     it is in force, and the workload does not exist
  unknown     the workload cannot be read
  lifted      the hold is deleted, and the workload waits for the controller or for resume
  differs     the workload has another replica count
  notInForce  a deploy or a scaler could change the count

The exit code is 1 if any hold is in one of the last two states.`,
		Example:           "  kubectl replicas holds -A",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              runE(o),
	}
	o.format.choice.addFlag(cmd, "output", "o", "Output format. wide adds the counts that will come back.", "wide", "json", "yaml")
	cmd.Flags().BoolVar(&o.format.noHeaders, "no-headers", false, "Print the table without its first line.")
	cmd.Flags().BoolVarP(&o.allNamespaces, "all-namespaces", "A", false, "List the holds of all namespaces.")
	return cmd
}

func (o *holdsOptions) Complete(cmd *cobra.Command, args []string) error {
	return noArguments(cmd, args)
}

func (o *holdsOptions) Validate() error { return nil }

func (o *holdsOptions) Run(ctx context.Context) error {
	if err := o.connect(); err != nil {
		return err
	}
	all, err := o.survey(ctx, o.allNamespaces)
	if err != nil {
		return err
	}
	var list []listedHold
	var rows [][]string
	var errs failures
	if len(all) > 0 && !o.format.noHeaders {
		rows = append(rows, []string{"NAMESPACE", "WORKLOAD", "REPLICAS", "STATE", "HELD BY", "AGE", "UNTIL", "NAME", "REASON"})
		if o.format.wide() {
			rows[0] = slices.Insert(rows[0], 3, "RESUMES AT")
		}
	}
	for _, h := range all {
		item := listedHold{
			Namespace: h.Workload.Namespace, Resource: h.Workload.Resource.GroupResource().String(), Name: h.Workload.Name,
			State: string(h.State), Problem: h.Problem, held: *heldOf(&h.Hold),
		}
		list = append(list, item)
		age, workload := duration.HumanDuration(time.Since(h.Created)), item.Resource+"/"+item.Name
		until := "-"
		if !h.Until.IsZero() {
			until = h.Until.Local().Format(time.RFC3339)
		}
		if h.WholeNamespace() {
			workload = "<all>"
			for _, e := range h.Except {
				workload += ",!" + e.String()
			}
		}
		for _, n := range h.NotHeld {
			o.warnf("namespace/%s: the hold %s does not hold %s: %s", h.Namespace, h.Name, path.Join(n.Resource, n.Name), n.Message)
		}
		switch {
		case h.State == hold.Lifted:
			age = "-"
		case h.Problem != "":
			errs.add(fmt.Errorf("%s: %s", path.Join(item.Namespace, workload), notInForce(h)))
		}
		row := []string{cmp.Or(item.Namespace, "-"), workload, limitCell(h.Hold), item.State,
			cmp.Or(h.HeldBy, "<unknown>"), age, until, cmp.Or(h.Name, "-"), cmp.Or(h.Reason, "<none>")}
		if o.format.wide() {
			row = slices.Insert(row, 3, o.resumesAtCell(ctx, h.Hold))
		}
		rows = append(rows, row)
	}
	for i := 0; i < len(rows) && !o.allNamespaces; i++ {
		rows[i] = rows[i][1:]
	}
	if o.format.structured() {
		errs.add(printDocument(o.console, o.format, itemsOf(list)))
	} else {
		errs.add(o.printTable(rows))
	}
	return errs.orNil()
}

func limitCell(h hold.Hold) string {
	switch {
	case !h.Bounded():
		return fmt.Sprint(h.Replicas)
	case h.MaxReplicas == nil:
		return fmt.Sprint(">=", *h.MinReplicas)
	}
	return fmt.Sprint(ptr.Deref(h.MinReplicas, 0), "-", *h.MaxReplicas)
}

// resumesAtCell lists the counts that the workloads of a hold would get if all their holds were lifted now.
func (o *holdsOptions) resumesAtCell(ctx context.Context, h hold.Hold) string {
	workloads, err := o.holds.Workloads(ctx, h)
	if err != nil {
		return "<unknown>"
	}
	var counts []string
	for _, w := range workloads {
		count := "<unset>"
		switch {
		case isCronJob(w.Ref) && ptr.Deref(w.ResumesAt, 1) == 0:
			count = "suspended"
		case isCronJob(w.Ref):
			count = "scheduled"
		case w.ResumesAt != nil:
			count = fmt.Sprint(*w.ResumesAt)
		}
		if h.WholeNamespace() {
			count = w.Resource.GroupResource().String() + "/" + w.Name + "=" + count
		}
		counts = append(counts, count)
	}
	return cmp.Or(strings.Join(counts, ","), "-")
}

// survey says so on stderr if there are no holds, as kubectl get does.
func (s *session) survey(ctx context.Context, allNamespaces bool) ([]hold.Report, error) {
	namespace, where := s.namespace, fmt.Sprintf("namespace %q", s.namespace)
	if allNamespaces {
		namespace, where = metav1.NamespaceAll, "any namespace"
	}
	all, err := s.holds.Survey(ctx, namespace)
	if ctx.Err() != nil {
		return nil, errInterrupted
	}
	if err == nil && len(all) == 0 {
		s.notef("no hold found in %s", where)
	}
	return all, err
}
