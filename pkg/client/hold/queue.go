package hold

import (
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
)

// newQueue returns the controller's work queue.
func newQueue() workqueue.TypedRateLimitingInterface[ledger.Workload] {
	fair := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[ledger.Workload]{Queue: &fairQueue{waiting: map[string][]ledger.Workload{}}})
	delaying := workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[ledger.Workload]{Queue: fair})
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[ledger.Workload](10*time.Millisecond, time.Minute)
	return workqueue.NewTypedRateLimitingQueueWithConfig(backoff, workqueue.TypedRateLimitingQueueConfig[ledger.Workload]{DelayingQueue: delaying})
}

// fairQueue is the order of a work queue in which namespaces take turns. So a thousand new holds in one namespace do not
// delay the start or the end of a hold in another.
type fairQueue struct {
	// turns lists the namespaces that have a workload waiting.
	turns   []string
	waiting map[string][]ledger.Workload
	length  int
}

var _ workqueue.Queue[ledger.Workload] = &fairQueue{}

func (q *fairQueue) Touch(ledger.Workload) {}

func (q *fairQueue) Len() int { return q.length }

func (q *fairQueue) Push(w ledger.Workload) {
	if len(q.waiting[w.Namespace]) == 0 {
		q.turns = append(q.turns, w.Namespace)
	}
	q.waiting[w.Namespace] = append(q.waiting[w.Namespace], w)
	q.length++
}

func (q *fairQueue) Pop() ledger.Workload {
	namespace := q.turns[0]
	q.turns = q.turns[1:]
	next, rest := q.waiting[namespace][0], q.waiting[namespace][1:]
	if len(rest) > 0 {
		q.turns, q.waiting[namespace] = append(q.turns, namespace), rest
	} else {
		delete(q.waiting, namespace)
	}
	q.length--
	return next
}
