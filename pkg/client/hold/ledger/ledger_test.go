package ledger

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func deployment(name string) Workload {
	return Workload{Resource: schema.GroupResource{Group: "apps", Resource: "deployments"}, Namespace: "shop", Name: name}
}

func with(t *testing.T, l Ledger, entries ...Entry) Ledger {
	for _, e := range entries {
		var err error
		l, err = l.With(e)
		require.NoError(t, err)
	}
	return l
}

func TestEntriesWithSimilarNamesStayApart(t *testing.T) {
	web := Entry{Workload: deployment("web"), Limit: Exactly(1), Hold: "a", HeldBy: "alice", Reason: "deployments.apps/db 0"}
	longer := Entry{Workload: deployment("web.2"), Limit: Between(new(int32(2)), nil), Hold: "b"}
	l := with(t, Ledger{namespace: "shop"}, longer, web)
	assert.Equal(t, &web, l.Find(web.Workload))
	assert.Nil(t, l.Find(deployment("db")))
	assert.Nil(t, l.Find(deployment("we")))

	longer.Limit.Max = 7
	l = with(t, l, longer)
	assert.Equal(t, []Entry{longer, web}, slices.Collect(l.All()))
	assert.Equal(t, []Entry{web}, slices.Collect(l.Without(longer.Workload).All()))
	assert.Empty(t, l.Without(longer.Workload).Without(web.Workload).String())
}

func TestLongReasonsTakeNoRoomFromHolds(t *testing.T) {
	l := Ledger{namespace: "shop"}
	entry := func(n int) Entry {
		return Entry{Workload: deployment(fmt.Sprintf("%0150d", n)), Hold: "12345678", HeldBy: "alice", Reason: strings.Repeat("é", 512)}
	}
	for n := range MaxEntries {
		l = with(t, l, entry(n))
	}
	assert.Len(t, slices.Collect(l.All()), MaxEntries)
	assert.LessOrEqual(t, len(l.String()), maxBytes)
	assert.Equal(t, l, with(t, l, entry(3)), "a full ledger does not change for an entry that it has")
	_, err := l.With(entry(MaxEntries))
	assert.ErrorIs(t, err, ErrFull)
}

func TestAnAskSurvivesItsText(t *testing.T) {
	for _, text := range []string{"", "0", "6 omitted", "omitted", "created 3", "created omitted"} {
		assert.Equal(t, text, ParseAsk(text).String())
	}
	assert.Equal(t, Ask{}, ParseAsk("-1 many"))
}

func TestAWorkloadsOwnEntryGoesBeforeThatOfItsResource(t *testing.T) {
	l := with(t, Ledger{namespace: "shop"}, Entry{Workload: deployment(Every), Limit: Exactly(0)},
		Entry{Workload: deployment("db"), Free: true}, Entry{Workload: deployment("cache"), Limit: Exactly(1)})
	assert.Equal(t, &Entry{Workload: deployment("web"), Limit: Exactly(0)}, l.Covering(deployment("web"), nil))
	assert.Equal(t, Exactly(1), l.Covering(deployment("cache"), nil).Limit)
	assert.Nil(t, l.Covering(deployment("db"), nil))
}

func TestAdmit(t *testing.T) {
	n := func(replicas int32) *int32 { return &replicas }
	for _, c := range []struct {
		limit          Limit
		from, to, want *int32
	}{
		{Exactly(0), n(0), n(3), n(0)}, {Exactly(0), n(5), n(3), n(5)}, {Exactly(0), n(5), n(0), n(0)}, {Exactly(2), nil, nil, n(2)},
		{Between(n(20), nil), n(25), n(7), n(20)}, {Between(n(20), nil), n(25), n(99), n(99)}, {Between(n(20), nil), n(25), nil, n(25)},
		{Between(nil, n(4)), n(3), n(9), n(4)}, {Between(nil, n(4)), n(6), n(9), n(6)}, {Between(nil, n(4)), n(6), n(5), n(5)}, {Between(nil, n(4)), n(3), nil, nil},
	} {
		assert.Equal(t, c.want, c.limit.Admit(c.from, c.to), "%+v", c)
	}
}
