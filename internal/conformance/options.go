package conformance

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/truescale/truescale/internal/conformance/history"
	"github.com/truescale/truescale/internal/conformance/scenario"
	"github.com/truescale/truescale/internal/conformance/workload"
)

// MaxHistories bounds the load that one run puts on a cluster.
const MaxHistories = 100_000

// Options say what to check. The zero value runs every scenario on the built-in
// kinds, and no histories.
type Options struct {
	// ClusterScoped allows CustomResourceDefinitions and admission policies.
	ClusterScoped bool
	// Kinds selects kinds by their names in KindNames. If it is empty, every kind that ClusterScoped
	// allows is checked.
	Kinds []string
	// Sample is a user's own kind. Only histories are played on it, because scenarios expect replica counts that
	// its schema may refuse. With a Sample, an empty Kinds selects no other kind.
	Sample *workload.Kind
	// Rows selects scenarios by their numbers. If it is empty, all of them run.
	Rows []int
	// Histories is the number of random histories.
	Histories int
	Seed      uint64
	// Progress, if set, is called after every change, by one goroutine at a time.
	Progress func(Progress)
}

// Phase is a part of a run.
type Phase string

// The phases, in order.
const (
	Scenarios Phase = "scenarios"
	Histories Phase = "histories"
	Shrinking Phase = "shrinking"
	Cleaning  Phase = "cleaning up"
)

// Progress is how far a run has come.
type Progress struct {
	Namespace   string
	Phase       Phase
	Done, Total int
}

// KindNames returns the names of all kinds.
func KindNames() []string {
	var names []string
	for _, kind := range workload.All() {
		names = append(names, kind.Name)
	}
	return names
}

// Validate refuses options that ask for something that cannot be checked. Its
// errors name the flags of "truescale check".
func (o Options) Validate() error {
	if o.Histories < 0 || o.Histories > MaxHistories {
		return fmt.Errorf("--histories is %d: use a number from 0 to %d", o.Histories, MaxHistories)
	}
	switch {
	case o.Sample != nil && !o.ClusterScoped:
		return errors.New("--sample checks a copy of the CustomResourceDefinition, which no controller acts on: allow that with --cluster-scoped")
	case o.Sample != nil && o.Histories == 0:
		return errors.New("--sample is checked by histories: give --histories a number above 0")
	}
	for _, name := range o.Kinds {
		i := slices.Index(KindNames(), name)
		if i < 0 {
			return fmt.Errorf("there is no kind %q: use %s", name, strings.Join(KindNames(), ", "))
		}
		if workload.All()[i].Custom() && !o.ClusterScoped {
			return fmt.Errorf("kind %s needs a CustomResourceDefinition: allow that with --cluster-scoped", name)
		}
	}
	for _, row := range o.Rows {
		if err := o.validateRow(row); err != nil {
			return err
		}
	}
	return nil
}

func (o Options) validateRow(row int) error {
	all := scenario.All()
	i := slices.IndexFunc(all, func(s scenario.Scenario) bool { return s.Row == row })
	if i < 0 {
		return fmt.Errorf("there is no row %d: use a number from 1 to %d", row, all[len(all)-1].Row)
	}
	switch cases := o.cases(all[i]); {
	case len(cases) == 0:
		return fmt.Errorf("row %d concerns none of the kinds in --kinds: add %s", row, all[i].Cases()[0].Kind.Name)
	case !slices.ContainsFunc(cases, o.allows):
		return fmt.Errorf("row %d needs cluster-scoped objects: allow them with --cluster-scoped", row)
	}
	return nil
}

func (o Options) selects(kind workload.Kind) bool {
	return len(o.Kinds) == 0 && o.Sample == nil || slices.Contains(o.Kinds, kind.Name)
}

func (o Options) allows(c scenario.Case) bool { return o.ClusterScoped || !c.ClusterScoped() }

// cases returns the selected cases of a scenario, allowed or not.
func (o Options) cases(s scenario.Scenario) []scenario.Case {
	if len(o.Rows) > 0 && !slices.Contains(o.Rows, s.Row) {
		return nil
	}
	return slices.DeleteFunc(s.Cases(), func(c scenario.Case) bool { return !o.selects(c.Kind) })
}

// historyKinds returns the kinds that take turns in the histories.
func (o Options) historyKinds() []workload.Kind {
	kinds := slices.DeleteFunc(history.Kinds(), func(kind workload.Kind) bool {
		return !o.selects(kind) || kind.Custom() && !o.ClusterScoped
	})
	if o.Sample != nil {
		kinds = slices.Insert(kinds, 0, *o.Sample)
	}
	return kinds
}
