package scale

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

// TestWhatTheTrialForesees holds the table of docs/operating.md. Each story is played in the trial, and with
// ScaleFieldManager on. Its last write is the deploy.
func TestWhatTheTrialForesees(t *testing.T) {
	t.Parallel()
	type result struct {
		code    int
		outcome string
	}
	withoutCount := func(s *subject) framework.Call { return s.target.Apply("gitops", "image", nil) }
	for name, story := range map[string]struct {
		writes          func(*subject) []framework.Call
		inTrial, whenOn result
	}{
		"an apply after a scale to zero": {
			func(s *subject) []framework.Call {
				return []framework.Call{s.apply("gitops", 3), s.put("ops", "0"), s.apply("gitops", 3)}
			},
			result{ok, "unowned"}, result{http.StatusConflict, "blocked"},
		},
		"an apply after a scale of a count that nobody owned": {
			func(s *subject) []framework.Call {
				return []framework.Call{withoutCount(s), s.put("ops", "5"), s.apply("gitops", 3)}
			},
			result{ok, "unowned"}, result{http.StatusConflict, "blocked"},
		},
		"an apply that adds the count to a manifest, which looks the same": {
			func(s *subject) []framework.Call { return []framework.Call{withoutCount(s), s.apply("gitops", 3)} },
			result{ok, "unowned"}, result{ok, "unowned"},
		},
		"an apply that conflicts already": {
			func(s *subject) []framework.Call {
				return []framework.Call{s.apply("gitops", 3), s.put("ops", "5"), s.apply("gitops", 3)}
			},
			result{http.StatusConflict, "blocked"}, result{http.StatusConflict, "blocked"},
		},
		"a forced apply after a scale to zero": {
			func(s *subject) []framework.Call {
				return []framework.Call{s.apply("gitops", 3), s.put("ops", "0"), s.apply("gitops", 3).With(force)}
			},
			result{ok, "unowned"}, result{ok, "overridden"},
		},
		"a patch after a scale": {
			func(s *subject) []framework.Call {
				return []framework.Call{s.apply("gitops", 3), s.put("ops", "5"), s.setCount("helm", 3)}
			},
			result{ok, "overridden"}, result{ok, "overridden"},
		},
		"an apply that drops the count": {
			func(s *subject) []framework.Call { return []framework.Call{s.apply("gitops", 3), withoutCount(s)} },
			result{ok, "reset"}, result{ok, "kept"},
		},
		"an apply of the count that is there": {
			func(s *subject) []framework.Call {
				return []framework.Call{s.apply("gitops", 3), s.put("ops", "0"), s.put("ops", "3"), s.apply("gitops", 3)}
			},
			result{ok, ""}, result{ok, ""},
		},
		"a later change by that applier, which the trial does not foresee": {
			func(s *subject) []framework.Call {
				return []framework.Call{s.apply("gitops", 3), s.put("ops", "0"), s.put("ops", "3"), s.apply("gitops", 3), s.apply("gitops", 4)}
			},
			result{ok, ""}, result{http.StatusConflict, "blocked"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for server, want := range map[*framework.Lazy]result{trial: story.inTrial, audited: story.whenOn} {
				s := newSite(t, server).subject(workload.Deployment)
				writes := story.writes(s)
				for _, write := range writes[:len(writes)-1] {
					s.caller.Must(t, write)
				}
				reply := s.caller.Reply(t, writes[len(writes)-1])
				assert.Equal(t, want, result{reply.Code, s.reportOn(reply).outcome(t)}, "in the trial: %t", server == trial)
			}
		})
	}
}

func TestTheTrialReportsOnCustomResources(t *testing.T) {
	t.Parallel()
	s := newSite(t, trial).subject(workload.Plain)
	s.expect(http.StatusCreated, s.apply("gitops", 3))
	s.expect(ok, s.put("ops", "5"))
	assert.Equal(t, "overridden", s.reported(ok, s.setCount("helm", 3)).outcome(t))
}
