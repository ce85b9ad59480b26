package history

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/internal/conformance/workload"
)

// spelled returns a history with one write for each letter, by a manager of that name.
func spelled(word string) History {
	var h History
	for _, letter := range word {
		h.Writes = append(h.Writes, workload.Scale(string(letter), "1"))
	}
	return h
}

func spelling(h History) string {
	var word strings.Builder
	for _, write := range h.Writes {
		word.WriteString(write.Manager)
	}
	return word.String()
}

func differs(h History, aspect Aspect) *Difference {
	return &Difference{History: h, Mismatches: []Mismatch{{Aspect: aspect}}}
}

func TestShrinkFindsTheShortestHistory(t *testing.T) {
	for name, test := range map[string]struct {
		start, want string
		// outcomes are those of the histories that do not pass.
		outcomes map[string]Aspect
	}{
		"one write at a time":          {"_abc", "_c", map[string]Aspect{"_ac": Owners, "_c": Owners}},
		"writes that only go together": {"_abcd", "_ad", map[string]Aspect{"_ad": Owners}},
		"not the first local minimum":  {"_abcde", "_e", map[string]Aspect{"_bcde": Owners, "_cde": Owners, "_e": Owners}},
		"never into another aspect":    {"_abc", "_bc", map[string]Aspect{"_bc": Owners, "_c": Count}},
		"already shortest":             {"_ab", "_ab", nil},
	} {
		t.Run(name, func(t *testing.T) {
			shrunk := Shrink(differs(spelled(test.start), Owners), func(h History) error {
				require.Equal(t, "_", h.Writes[0].Manager, "the write that makes the object must stay")
				if aspect, found := test.outcomes[spelling(h)]; found {
					return differs(h, aspect)
				}
				return nil
			})
			assert.Equal(t, test.want, spelling(shrunk.History))
		})
	}
}

func TestShrinkDropsOptionsThatDoNotMatter(t *testing.T) {
	needed := workload.Scale("ops", "2").Via(workload.Apply).Forced()
	start := History{Writes: []workload.Write{workload.Manifest("gitops", "1").Tagged("2"), needed.Dry().If(workload.CurrentVersion)}}

	shrunk := Shrink(differs(start, Status), func(h History) error {
		if len(h.Writes) == 2 && h.Writes[1].Force {
			return differs(h, Status)
		}
		return nil
	})

	assert.Equal(t, []workload.Write{workload.Manifest("gitops", "1"), needed}, shrunk.History.Writes)
}

func TestShrinkKeepsTheDifferenceWhenTheServerIsGone(t *testing.T) {
	found := differs(spelled("_abc"), Owners)
	assert.Same(t, found, Shrink(found, func(History) error { return errors.New("connection refused") }))
}
