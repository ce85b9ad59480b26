package conformance

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/internal/conformance/history"
)

func TestHistories(t *testing.T) {
	const seed, perKind = 1, 8
	box := openSandbox(t, ours.Get(t).Config)
	play := func(h history.History) error { return h.Play(t.Context(), box) }
	for k, kind := range history.Kinds() {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			for i := range perKind {
				err := play(history.Generate(seed, k*perKind+i, kind))
				if difference, ok := errors.AsType[*history.Difference](err); ok {
					difference = history.Shrink(difference, play)
					t.Fatalf("%v\nto repeat it:\n%s", difference, strings.Join(difference.Commands, "\n"))
				}
				require.NoError(t, err)
			}
		})
	}
}
