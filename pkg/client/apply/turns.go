package apply

import (
	"context"
	"sync"
)

// turns is a lock for each key, with a wait that can be cancelled. It holds
// nothing for a key that nobody has or wants. The zero value works.
type turns[K comparable] struct {
	mu    sync.Mutex
	lines map[K]*line
}

type line struct {
	// held has an element while somebody has the turn.
	held chan struct{}
	// length counts the holder and those who wait.
	length int
}

// take waits for the key's turn, and returns the function that ends it.
func (t *turns[K]) take(ctx context.Context, key K) (release func(), err error) {
	l := t.join(key)
	select {
	case l.held <- struct{}{}:
		return func() {
			<-l.held
			t.leave(key)
		}, nil
	case <-ctx.Done():
		t.leave(key)
		return nil, ctx.Err()
	}
}

func (t *turns[K]) join(key K) *line {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lines == nil {
		t.lines = map[K]*line{}
	}
	if t.lines[key] == nil {
		t.lines[key] = &line{held: make(chan struct{}, 1)}
	}
	t.lines[key].length++
	return t.lines[key]
}

func (t *turns[K]) leave(key K) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lines[key].length--; t.lines[key].length == 0 {
		delete(t.lines, key)
	}
}
