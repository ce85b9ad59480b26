package conformance

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/internal/conformance/scenario"
)

func title(s scenario.Scenario) string { return fmt.Sprintf("%02d %s", s.Row, s.Name) }

func TestScenarios(t *testing.T) {
	box := openSandbox(t, ours.Get(t).Config)
	for _, s := range scenario.All() {
		t.Run(title(s), func(t *testing.T) {
			t.Parallel()
			for _, c := range s.Cases() {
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
}

// Every case of a stock fault must fail without our change, or it proves nothing.
func TestStockFaultsReturnWithTheGateOff(t *testing.T) {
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
