package keeper

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
)

func TestTheLastOperationOfAJSONPatchDecides(t *testing.T) {
	for patch, omits := range map[string]bool{
		`[{"op":"remove","path":"/spec/a~1b"}]`:                                              true,
		`[{"op":"remove","path":"/spec"}]`:                                                   true,
		`[{"op":"replace","path":"/spec/a~1b","value":null}]`:                                true,
		`[{"op":"replace","path":"/spec","value":{"other":1}}]`:                              true,
		`[{"op":"move","from":"/spec/a~1b","path":"/spec/other"}]`:                           true,
		`[{"op":"remove","path":"/spec/a~1b"},{"op":"test","path":"/spec/a~1b","value":1}]`:  true,
		`[{"op":"replace","path":"/spec/a~1b","value":0}]`:                                   false,
		`[{"op":"replace","path":"","value":{"spec":{"a/b":1}}}]`:                            false,
		`[{"op":"copy","from":"/spec/other","path":"/spec/a~1b"}]`:                           false,
		`[{"op":"remove","path":"/spec/a~1b"},{"op":"add","path":"/spec/a~1b","value":1}]`:   false,
		`[{"op":"add","path":"/spec/a~1b","value":1},{"op":"remove","path":"/spec/a~1b-2"}]`: false,
	} {
		sent := body{mediaType: string(types.JSONPatchType), recorded: bytes.NewBufferString(patch)}
		got, err := sent.omits([]string{"spec", "a/b"})
		require.NoError(t, err, patch)
		assert.Equal(t, omits, got, patch)
	}
}
