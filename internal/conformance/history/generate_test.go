package history

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/truescale/truescale/internal/conformance/workload"
)

func TestASeedRepeatsItsHistories(t *testing.T) {
	first := Generate(1, 5, workload.Deep).Writes
	assert.Equal(t, first, Generate(1, 5, workload.Deep).Writes)
	assert.NotEqual(t, first, Generate(2, 5, workload.Deep).Writes)
	assert.NotEqual(t, first, Generate(1, 6, workload.Deep).Writes)
}

func TestHistoriesCoverEveryRouteAndOptionOnEveryKind(t *testing.T) {
	options := map[string]func(workload.Write) bool{
		"dry run":         func(w workload.Write) bool { return w.DryRun },
		"stale version":   func(w workload.Write) bool { return w.Precondition == workload.StaleVersion },
		"current version": func(w workload.Write) bool { return w.Precondition == workload.CurrentVersion },
		"wrong UID":       func(w workload.Write) bool { return w.Precondition == workload.WrongUID },
		"zero":            func(w workload.Write) bool { return w.Count == "0" },
		"negative count":  func(w workload.Write) bool { return w.Count == "-1" },
		"force or null":   func(w workload.Write) bool { return w.Force || w.Count == workload.Null },
	}
	for _, kind := range Kinds() {
		var writes []workload.Write
		for i := range 300 {
			writes = append(writes, Generate(1, i, kind).Writes...)
		}
		for _, route := range slices.DeleteFunc(workload.Routes(), func(r workload.Route) bool { return !kind.Serves(r) }) {
			made := func(option func(workload.Write) bool) bool {
				return slices.ContainsFunc(writes, func(w workload.Write) bool {
					return w.Subresource == workload.ScaleSubresource && w.Route == route && option(w)
				})
			}
			for name, option := range options {
				assert.True(t, made(option), "%s by %s: no write with %s", kind.Name, route, name)
			}
			noCount := made(func(w workload.Write) bool { return w.Count == workload.Unset })
			assert.Equal(t, releaseHasTwin(kind) || route != workload.Apply, noCount, "%s by %s without a count", kind.Name, route)
		}
	}
}
