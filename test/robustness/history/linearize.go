package history

import (
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"
)

// searchTime bounds each of porcupine's searches.
const searchTime = 2 * time.Minute

// finalRead stands for the read that found the last revision.
type finalRead struct{}

// search looks for an order in which requests of unknown outcome made none but the open revisions.
type search struct {
	History
	// open holds positions in Revisions.
	open []int
}

// narrow opens only the revisions that no acknowledged write accounts for. Each other one that an
// unknown request could have made as well would multiply the orders to try.
func (h History) narrow() search {
	s := h.wide()
	s.open = slices.DeleteFunc(s.open, func(at int) bool {
		return slices.ContainsFunc(h.Operations, func(o Operation) bool { return o.Revision != 0 && h.made(o, at) })
	})
	return s
}

func (h History) wide() search {
	s := search{History: h}
	for at := 1; at < len(h.Revisions); at++ {
		s.open = append(s.open, at)
	}
	return s
}

// made reports whether the operation accounts for the revision at a position.
func (h History) made(o Operation, at int) bool {
	return h.explains(o, h.Revisions[at-1], h.Revisions[at])
}

func (s search) run() porcupine.CheckResult {
	return porcupine.CheckOperationsTimeout(s.model(), s.timeline(), searchTime)
}

func (h History) linearize() ([]Violation, error) {
	// Any order that the narrow search finds is a true one. Only the wide search can rule them all out.
	result := h.narrow().run()
	if result != porcupine.Ok {
		result = h.wide().run()
	}
	switch result {
	case porcupine.Ok:
		return nil, nil
	case porcupine.Illegal:
		return []Violation{violation(NoLostWrite, "the history of %s is not linearizable: "+
			"no order of the requests agrees with real time, with their answers and with the revisions", h.Object)}, nil
	default:
		return nil, fmt.Errorf("porcupine could not judge the history of %s in %s", h.Object, searchTime)
	}
}

// Visualize writes a web page that shows how far the requests can be put in order.
func Visualize(h History, page io.Writer) error {
	s := h.narrow()
	_, info := porcupine.CheckOperationsVerbose(s.model(), s.timeline(), searchTime)
	return porcupine.Visualize(s.model(), info, page)
}

// timeline returns the operations that tell something about the object or may have changed it.
func (s search) timeline() []porcupine.Operation {
	var timeline []porcupine.Operation
	var end time.Duration
	for _, o := range s.Operations {
		end = max(end, o.Return)
		if o.Verdict == Refused || o.Verdict == Unknown && !slices.ContainsFunc(s.open, func(at int) bool { return s.made(o, at) }) {
			continue
		}
		timeline = append(timeline, porcupine.Operation{ClientId: o.Client, Input: o, Call: int64(o.Call), Return: int64(o.Return)})
		if o.Verdict == Unknown {
			timeline[len(timeline)-1].Return = math.MaxInt64
		}
	}
	// Only a request of unknown outcome can come after this.
	return append(timeline, porcupine.Operation{Input: finalRead{}, Call: int64(end) + 1, Return: int64(end) + 2})
}

// model has as its state a position in the revisions, which gives the count and the owners. A step
// is legal if it is what predict says, so each revision is made by exactly one request.
func (s search) model() porcupine.Model {
	last := len(s.Revisions) - 1
	steps := porcupine.NondeterministicModel{
		Init: func() []any { return []any{0} },
		Step: func(state, input, _ any) (next []any) {
			at := state.(int)
			o, isRequest := input.(Operation)
			if isRequest && at < last && s.made(o, at+1) && (o.Verdict != Unknown || slices.Contains(s.open, at+1)) {
				next = append(next, at+1)
			}
			// The last revision is also the place for an unknown request that never took effect. To
			// allow that anywhere else would add nothing but choices.
			if isRequest && s.changesNothing(o, s.Revisions[at]) || at == last && (!isRequest || o.Verdict == Unknown) {
				next = append(next, at)
			}
			return next
		},
		DescribeOperation: func(input, _ any) string {
			if o, isRequest := input.(Operation); isRequest {
				return o.String()
			}
			return "final read"
		},
		DescribeState: func(state any) string { return s.Revisions[state.(int)].String() },
	}
	return steps.ToModel()
}

// changesNothing reports whether the operation's answer is right at this revision, and leaves it current.
func (h History) changesNothing(o Operation, now Revision) bool {
	verdict, want := h.predict(now, o.Request)
	switch {
	case verdict != o.Verdict:
		return false
	case verdict != Accepted:
		return true
	case o.Revision != 0 && (o.Revision != now.Number || o.Replied != want.Count):
		return false
	default:
		return o.DryRun || want.matches(now)
	}
}
