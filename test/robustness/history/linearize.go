package history

import (
	"fmt"
	"io"
	"math"
	"time"

	"github.com/anishathalye/porcupine"
)

// searchTime bounds porcupine. The revisions leave it little choice, so it needs milliseconds.
const searchTime = 2 * time.Minute

// finalRead stands for the read that found the last revision.
type finalRead struct{}

func (h History) linearize() ([]Violation, error) {
	switch porcupine.CheckOperationsTimeout(h.model(), h.timeline(), searchTime) {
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
	_, info := porcupine.CheckOperationsVerbose(h.model(), h.timeline(), searchTime)
	return porcupine.Visualize(h.model(), info, page)
}

// timeline returns the operations that tell something about the object or may have changed it.
func (h History) timeline() []porcupine.Operation {
	var timeline []porcupine.Operation
	var end time.Duration
	for _, o := range h.Operations {
		end = max(end, o.Return)
		if o.Verdict == Refused || o.Verdict == Unknown && o.DryRun {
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
func (h History) model() porcupine.Model {
	last := len(h.Revisions) - 1
	steps := porcupine.NondeterministicModel{
		Init: func() []any { return []any{0} },
		Step: func(state, input, _ any) (next []any) {
			at := state.(int)
			o, isRequest := input.(Operation)
			if isRequest && at < last && h.explains(o, h.Revisions[at], h.Revisions[at+1]) {
				next = append(next, at+1)
			}
			// The last revision is also the place for an unknown request that never took effect. To
			// allow that anywhere else would add nothing but choices.
			if isRequest && h.changesNothing(o, h.Revisions[at]) || at == last && (!isRequest || o.Verdict == Unknown) {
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
		DescribeState: func(state any) string { return h.Revisions[state.(int)].String() },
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
