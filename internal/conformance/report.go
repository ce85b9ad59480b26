package conformance

import (
	"slices"

	"github.com/truescale/truescale/internal/conformance/history"
)

// Result is the verdict on a row, on the histories, or on a whole run.
type Result string

const (
	// Passed means that all that was asked for was checked, and holds.
	Passed Result = "passed"
	// Failed means that a guarantee does not hold.
	Failed Result = "failed"
	// Skipped means that nothing failed, but not all could be checked.
	Skipped Result = "skipped"
)

// Report is what a run found. Its JSON form is the output of
// "truescale check -o json": fields may be added, but never changed.
type Report struct {
	Result        Result           `json:"result"`
	Server        string           `json:"server"`
	ServerVersion string           `json:"serverVersion,omitempty"`
	Namespace     string           `json:"namespace,omitempty"`
	Scenarios     []ScenarioReport `json:"scenarios"`
	Histories     HistoriesReport  `json:"histories"`
	// Errors are what kept the run from starting, finishing or cleaning up.
	Errors []string `json:"errors,omitempty"`
}

// Tally counts cases or histories.
type Tally struct {
	Result Result `json:"result"`
	Passed int    `json:"passed"`
	Failed int    `json:"failed"`
	// Skipped were asked for, but could not be checked.
	Skipped int `json:"skipped"`
	// Skips hold the first reason for each kind.
	Skips []Skip `json:"skips,omitempty"`
}

// Skip says why a kind could not be checked.
type Skip struct {
	Kind   string `json:"kind"`
	Reason string `json:"reason"`
}

// ScenarioReport is one row.
type ScenarioReport struct {
	Row  int    `json:"row"`
	Name string `json:"name"`
	Tally
	// NotRequested cases need cluster-scoped objects, which were not allowed.
	NotRequested int           `json:"notRequested"`
	Failures     []CaseFailure `json:"failures,omitempty"`
}

// CaseFailure is a scenario that fails on one kind by one route.
type CaseFailure struct {
	Kind     string   `json:"kind"`
	Route    string   `json:"route"`
	Story    string   `json:"story,omitempty"`
	Step     int      `json:"step"`
	Write    string   `json:"write"`
	Problem  string   `json:"problem"`
	Commands []string `json:"commands"`
}

// HistoriesReport covers all histories.
type HistoriesReport struct {
	Seed uint64 `json:"seed"`
	Tally
	// Aspects counts the failed histories by the first aspect that differs.
	Aspects map[history.Aspect]int `json:"aspects,omitempty"`
	// Differences holds the first failed history of each aspect, shrunk.
	Differences []ShrunkHistory `json:"differences,omitempty"`
}

// ShrunkHistory is the shortest form of a failed history.
type ShrunkHistory struct {
	// Index is the place of the original among the histories of the seed, from 0.
	Index      int                `json:"index"`
	Kind       string             `json:"kind"`
	Steps      []string           `json:"steps"`
	Mismatches []history.Mismatch `json:"mismatches"`
	Commands   []string           `json:"commands"`
}

// count adds one check, which failed or else ended with err.
func (t *Tally) count(kind string, failed bool, err error) {
	switch {
	case failed:
		t.Failed++
	case err == nil:
		t.Passed++
	default:
		t.Skipped++
		t.note(Skip{Kind: kind, Reason: err.Error()})
	}
}

func (t *Tally) judge() {
	switch {
	case t.Failed > 0:
		t.Result = Failed
	case t.Skipped > 0 || t.Passed == 0:
		t.Result = Skipped
	default:
		t.Result = Passed
	}
}

// Total returns the sum of all tallies. It has the first skip of each kind.
func (r *Report) Total() Tally {
	var total Tally
	for _, tally := range r.tallies() {
		total.Passed += tally.Passed
		total.Failed += tally.Failed
		total.Skipped += tally.Skipped
		for _, skip := range tally.Skips {
			total.note(skip)
		}
	}
	total.judge()
	return total
}

func (t *Tally) note(skip Skip) {
	if !slices.ContainsFunc(t.Skips, func(s Skip) bool { return s.Kind == skip.Kind }) {
		t.Skips = append(t.Skips, skip)
	}
}

func (r *Report) tallies() []*Tally {
	var tallies []*Tally
	for i := range r.Scenarios {
		tallies = append(tallies, &r.Scenarios[i].Tally)
	}
	return append(tallies, &r.Histories.Tally)
}

// judge fills in every Result.
func (r *Report) judge() {
	for _, tally := range r.tallies() {
		tally.judge()
	}
	r.Result = r.Total().Result
	if r.Result == Passed && len(r.Errors) > 0 {
		r.Result = Skipped
	}
}
