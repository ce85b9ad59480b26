package rollover

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Every start is tried, so this also covers each state that an interruption can leave.
func TestRollingKeepsItsLimitsFromAnyStart(t *testing.T) {
	const n = 7
	for i := range int32(n * n * n * n * n) {
		start, total := counts{old: i % n, next: i / n % n}, i/(n*n)%n
		surge, unavailable := i/(n*n*n)%n, i/(n*n*n*n)
		if surge == 0 && unavailable == 0 {
			continue
		}
		at := start
		for _, m := range rolling(start, total, int64(surge), int64(unavailable)) {
			before := at
			if m.old {
				at.old = m.to
			} else {
				at.next = m.to
			}
			tooMany := at.next > before.next && at.old+at.next > total+surge
			tooFew := at.old < before.old && at.old+at.next < total-unavailable
			require.False(t, tooMany || tooFew || at.old > before.old,
				"from %v to %d with surge %d and unavailable %d: %v became %v", start, total, surge, unavailable, before, at)
		}
		require.Equal(t, counts{next: total}, at, "from %v with surge %d and unavailable %d", start, surge, unavailable)
	}
}

func TestRecreate(t *testing.T) {
	empty := move{old: true}
	for name, tc := range map[string]struct {
		at    counts
		total int32
		want  []move
	}{
		"one pod is accepted first":    {counts{old: 3}, 3, []move{empty, {to: 1}, {to: 3}}},
		"an interrupted acceptance":    {counts{next: 1}, 3, []move{empty, {to: 1}, {to: 3}}},
		"existing pods are not undone": {counts{old: 3, next: 2}, 5, []move{empty, {to: 2}, {to: 5}}},
		"a single pod":                 {counts{old: 1}, 1, []move{empty, {to: 1}}},
		"no pod":                       {counts{old: 2}, 0, []move{empty, {to: 0}}},
	} {
		assert.Equal(t, tc.want, recreate(tc.at, tc.total), name)
	}
}

func TestLimits(t *testing.T) {
	for _, tc := range []struct {
		surge, unavailable         string
		total                      int32
		wantSurge, wantUnavailable int64
		wantErr                    string
	}{
		{"25%", "25%", 10, 3, 2, ""},
		{"2", "0", 10, 2, 0, ""},
		{"0", "10%", 3, 0, 1, ""},
		{"0%", "0", 3, 0, 0, "cannot both be 0"},
		{"-1", "1", 3, 0, 0, `max surge must be a number of pods or a percentage, and not negative: got "-1"`},
		{"1", "half", 3, 0, 0, `max unavailable must be a number of pods or a percentage, and not negative: got "half"`},
	} {
		opts := Options{MaxSurge: new(intstr.Parse(tc.surge)), MaxUnavailable: new(intstr.Parse(tc.unavailable))}
		if tc.wantErr != "" {
			require.ErrorContains(t, opts.Validate(), tc.wantErr)
			continue
		}
		require.NoError(t, opts.Validate())
		surge, unavailable, err := opts.limits(tc.total)
		require.NoError(t, err)
		assert.Equal(t, []int64{tc.wantSurge, tc.wantUnavailable}, []int64{surge, unavailable}, "%+v", tc)
	}
}
