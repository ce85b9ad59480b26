package conformance

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/truescale/truescale/internal/conformance/sandbox"
	"github.com/truescale/truescale/internal/conformance/scenario"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

func title(s scenario.Scenario) string { return fmt.Sprintf("%02d %s", s.Row, s.Name) }

func TestScenariosSweep(t *testing.T) {
	withAndWithoutFastPath(t, func(t *testing.T, box *sandbox.Sandbox, run int) {
		for _, s := range scenario.All() {
			t.Run(title(s), func(t *testing.T) {
				t.Parallel()
				for _, c := range casesToRun(s, run) {
					t.Run(c.String(), func(t *testing.T) {
						err := c.Run(t.Context(), box)
						if failure, ok := errors.AsType[*scenario.Failure](err); ok {
							t.Log("to repeat it:\n" + strings.Join(failure.Commands, "\n"))
						}
						require.NoError(t, err)
					})
				}
			})
		}
	})
}

// Every case of a stock fault must fail with our feature gate off, or it would prove nothing.
func TestSlowStockFaultsReturnWithTheGateOff(t *testing.T) {
	framework.SlowOnly(t)
	t.Parallel()
	box := openSandbox(t, gateOff.Get(t).Config)
	for _, s := range scenario.StockFaults() {
		t.Run(title(s), func(t *testing.T) {
			t.Parallel()
			for _, c := range s.Cases() {
				var failure *scenario.Failure
				require.ErrorAs(t, c.Run(t.Context(), box), &failure, c.String())
				require.Greater(t, failure.Step, 1, "%s fails in its set-up: %v", c, failure)
			}
		})
	}
}

// casesToRun returns every case of the scenario under "make test-slow". Otherwise it returns a few
// cases of each story, among which each of its kinds and routes occurs. Another value of run pairs
// the kinds with other routes.
func casesToRun(s scenario.Scenario, run int) []scenario.Case {
	if framework.Slow() {
		return s.Cases()
	}
	var picked []scenario.Case
	for _, story := range s.Stories {
		cases := story.Cases()
		rand.New(rand.NewPCG(uint64(s.Row), uint64(run))).Shuffle(len(cases), reflect.Swapper(cases))
		kinds, routes := sets.New[string](), sets.New[workload.Route]()
		for _, c := range cases {
			if !kinds.Has(c.Kind.Name) || !routes.Has(c.Route) {
				kinds.Insert(c.Kind.Name)
				routes.Insert(c.Route)
				picked = append(picked, c)
			}
		}
	}
	return picked
}
