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
	web := Entry{Workload: deployment("web"), Replicas: 1, Hold: "a", HeldBy: "alice", Reason: "deployments.apps/db 0"}
	longer := Entry{Workload: deployment("web.2"), Replicas: 2, Hold: "b"}
	l := with(t, Ledger{namespace: "shop"}, longer, web)
	assert.Equal(t, &web, l.Find(web.Workload))
	assert.Nil(t, l.Find(deployment("db")))
	assert.Nil(t, l.Find(deployment("we")))

	longer.Replicas = 7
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
