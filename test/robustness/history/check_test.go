package history

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The operations of the sound history, in order.
const (
	deploy = iota
	handover
	dropCount
	autoscale
	conflict
	dryRun
	sameCount
	stale
	timedOutAndStored
	timedOutAndDropped
	notServed
	takeBack
	release
)

// sound returns a history in which each rule of the model is at work, one request after the other.
func sound() History {
	const gitops, holder, hpa, ops = "gitops Apply", "holder Apply", "hpa Update scale", "ops Apply scale"
	count := func(n int32) *int32 { return &n }
	accepted := func(r Request, revision int64, replied int32) Operation {
		return Operation{Request: r, Verdict: Accepted, Revision: revision, Replied: replied}
	}
	h := History{Object: "web", Default: 1, Operations: []Operation{
		deploy:             accepted(Request{Verb: ApplyManifest, Manager: "gitops", Count: count(8), Image: "b"}, 11, 8),
		handover:           accepted(Request{Verb: Handover, Manager: "holder"}, 0, 0),
		dropCount:          accepted(Request{Verb: ApplyManifest, Manager: "gitops", Image: "c"}, 13, 8),
		autoscale:          accepted(Request{Verb: UpdateScale, Manager: "hpa", Count: count(20)}, 14, 20),
		conflict:           {Request: Request{Verb: ApplyScale, Manager: "ops", Count: count(21)}, Verdict: Conflict},
		dryRun:             accepted(Request{Verb: UpdateScale, Manager: "hpa", Count: count(22), DryRun: true}, 14, 22),
		sameCount:          accepted(Request{Verb: UpdateScale, Manager: "other", Count: count(20)}, 14, 20),
		stale:              {Request: Request{Verb: UpdateScale, Manager: "hpa", Count: count(23), IfRevision: 13}, Verdict: Stale},
		timedOutAndStored:  {Request: Request{Verb: UpdateScale, Manager: "hpa", Count: count(24)}, Verdict: Unknown},
		timedOutAndDropped: {Request: Request{Verb: UpdateScale, Manager: "hpa", Count: count(25)}, Verdict: Unknown},
		notServed:          {Request: Request{Verb: UpdateScale, Manager: "hpa", Count: count(26)}, Verdict: Refused},
		takeBack:           accepted(Request{Verb: ApplyScale, Manager: "ops", Count: count(27), Force: true}, 16, 27),
		release:            accepted(Request{Verb: ApplyScale, Manager: "ops"}, 17, 27),
	}, Revisions: []Revision{
		{10, 3, []string{gitops}, "a", "rest a"},
		{11, 8, []string{gitops}, "b", "rest b"},
		{12, 8, []string{gitops, holder}, "b", "rest b"},
		{13, 8, []string{holder}, "c", "rest c"},
		{14, 20, []string{hpa}, "c", "rest c"},
		{15, 24, []string{hpa}, "c", "rest c"},
		{16, 27, []string{ops}, "c", "rest c"},
		{17, 27, nil, "c", "rest c"},
	}}
	for i := range h.Operations {
		h.Operations[i].Call, h.Operations[i].Return = time.Duration(10*i), time.Duration(10*i+5)
	}
	return h
}

func (h *History) at(number int64) *Revision {
	return &h.Revisions[slices.IndexFunc(h.Revisions, func(r Revision) bool { return r.Number == number })]
}

// store appends a revision that differs from the last in its count and owners.
func (h *History) store(count int32, owners ...string) {
	next := h.Revisions[len(h.Revisions)-1]
	next.Number, next.Count, next.Owners = next.Number+1, count, owners
	h.Revisions = append(h.Revisions, next)
}

func TestSoundHistoriesPass(t *testing.T) {
	for name, change := range map[string]func(*History){
		"one after the other": func(*History) {},
		"all at once": func(h *History) {
			for i := range h.Operations {
				h.Operations[i].Call, h.Operations[i].Return = 0, 1
			}
		},
		"a timed-out write makes the revision that a later one reports": func(h *History) {
			first, repeat := h.Operations[autoscale], &h.Operations[sameCount]
			h.Operations[autoscale].Verdict, h.Operations[autoscale].Revision = Unknown, 0
			repeat.Request = first.Request
		},
		"a timed-out write is stored after all others": func(h *History) { h.store(25, "hpa Update scale") },
		"an acknowledgement is lost":                   func(h *History) { h.Operations[takeBack].Verdict, h.Operations[takeBack].Revision = Unknown, 0 },
	} {
		t.Run(name, func(t *testing.T) {
			h := sound()
			change(&h)
			violations, err := Check(h)
			require.NoError(t, err)
			assert.Empty(t, violations)
		})
	}
}

func TestPlantedFaultsAreNamed(t *testing.T) {
	for _, fault := range []struct {
		name   string
		broken Guarantee
		plant  func(*History)
	}{
		{"etcd forgets the last write", NoLostWrite, func(h *History) { h.Revisions = h.Revisions[:len(h.Revisions)-1] }},
		{"a write is acknowledged, not made", NoLostWrite, func(h *History) { h.Operations[sameCount].Count = new(int32(30)) }},
		{"a handover is acknowledged, not made", NoLostWrite, func(h *History) {
			h.Operations = append(h.Operations, Operation{Request: h.Operations[handover].Request, Verdict: Accepted, Call: 1000, Return: 1001})
		}},
		{"a write is answered from an old revision", NoLostWrite, func(h *History) {
			h.Operations[sameCount].Call, h.Operations[sameCount].Return = 1000, 1001
		}},
		{"a precondition is ignored", NoLostWrite, func(h *History) { h.Operations[autoscale].IfRevision = 11 }},
		{"a timed-out write is stored twice", NoLostWrite, func(h *History) { h.store(24, "hpa Update scale") }},
		{"a timed-out write is stored before it is sent", NoLostWrite, func(h *History) {
			h.Operations[timedOutAndStored].Call, h.Operations[timedOutAndStored].Return = 1000, 1001
		}},

		{"the count changes and nobody owns it", OneRevision, func(h *History) { h.at(14).Owners = nil }},
		{"the old owner stays", OneRevision, func(h *History) { h.at(16).Owners = []string{"hpa Update scale", "ops Apply scale"} }},
		{"the owner follows a revision later", OneRevision, func(h *History) {
			h.store(25)
			h.store(25, "hpa Update scale")
		}},
		{"a release falls to the default", OneRevision, func(h *History) { h.at(17).Count, h.Operations[release].Replied = 1, 1 }},
		{"a release scales to 0", OneRevision, func(h *History) { h.at(17).Count, h.Operations[release].Replied = 0, 0 }},

		{"an apply to /scale overwrites", NoOverwrite, func(h *History) { h.Operations[takeBack].Force = false }},
		{"a deploy overwrites", NoOverwrite, func(h *History) { h.at(10).Owners = []string{"hpa Update scale"} }},
		{"a timed-out apply overwrites", NoOverwrite, func(h *History) {
			o := &h.Operations[takeBack]
			o.Force, o.Verdict, o.Revision = false, Unknown, 0
		}},

		{"a conflicting apply is stored", RefusalsAreDry, func(h *History) { h.store(21, "ops Apply scale") }},
		{"a dry run is stored", RefusalsAreDry, func(h *History) { h.store(22, "hpa Update scale") }},
		{"a stale write is stored", RefusalsAreDry, func(h *History) { h.store(23, "hpa Update scale") }},
		{"a write that got 404 is stored", RefusalsAreDry, func(h *History) { h.store(26, "hpa Update scale") }},
		{"a dry run changes only owners", RefusalsAreDry, func(h *History) { h.Operations[handover].DryRun = true }},

		{"an update changes another field", OnlyTheCount, func(h *History) { h.at(14).Rest = "rest b" }},
		{"a timed-out update changes another field", OnlyTheCount, func(h *History) { h.at(15).Rest = "other owners" }},
		{"a release prunes another field", OnlyTheCount, func(h *History) { h.at(17).Rest = "" }},
	} {
		t.Run(fault.name, func(t *testing.T) {
			h := sound()
			fault.plant(&h)
			violations, err := Check(h)
			require.NoError(t, err)
			require.NotEmpty(t, violations)
			assert.Equal(t, fault.broken, violations[0].Guarantee, violations[0].Evidence)
			assert.ErrorContains(t, violations[0], string(fault.broken))
		})
	}
}

func TestAHistoryWithoutRevisionsIsNotJudged(t *testing.T) {
	_, err := Check(History{Object: "web"})
	assert.ErrorContains(t, err, "web")
}

func TestVisualizeShowsTheRequests(t *testing.T) {
	var page strings.Builder
	require.NoError(t, Visualize(sound(), &page))
	assert.Contains(t, page.String(), "if at revision 13")
}
