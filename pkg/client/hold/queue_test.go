package hold

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
)

func TestNamespacesTakeTurnsInTheQueue(t *testing.T) {
	queue := newQueue()
	defer queue.ShutDown()
	for _, w := range [][2]string{{"busy", "a"}, {"busy", "b"}, {"busy", "c"}, {"shop", "web"}, {"busy", "a"}, {"dev", "web"}, {"shop", "db"}} {
		queue.Add(ledger.Workload{Namespace: w[0], Name: w[1]})
	}
	var order []string
	for queue.Len() > 0 {
		w, _ := queue.Get()
		order = append(order, w.Namespace+"/"+w.Name)
		queue.Done(w)
	}
	assert.Equal(t, []string{"busy/a", "shop/web", "dev/web", "busy/b", "shop/db", "busy/c"}, order)
}
