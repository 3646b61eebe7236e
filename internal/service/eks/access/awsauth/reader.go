package awsauth

import (
	"context"
	"sync"
)

// Reader reads clusters' aws-auth live. Callers that arrive during a read share the next one, so a burst
// of requests costs few reads, and none is answered by a read that began before it arrived.
type Reader struct {
	fetch func(ctx context.Context, clusterID string) (map[string]string, error)

	mu     sync.Mutex
	queues map[string]*queue // by cluster, while it has callers
}

type queue struct {
	callers, begun int // under Reader.mu; begun numbers the reads

	turn   chan struct{} // is full while a caller uses the fields below
	latest int           // the read that config is from
	config Config
}

// NewReader reads with fetch, which returns the ConfigMap's data, or nil if there is no ConfigMap.
func NewReader(fetch func(ctx context.Context, clusterID string) (map[string]string, error)) *Reader {
	return &Reader{fetch: fetch, queues: map[string]*queue{}}
}

// Read returns a cluster's aws-auth with every change that was complete when it was called.
func (r *Reader) Read(ctx context.Context, clusterID string) (Config, error) {
	q, tooEarly := r.join(clusterID)
	defer r.leave(clusterID, q)
	select {
	case q.turn <- struct{}{}:
		defer func() { <-q.turn }()
	case <-ctx.Done():
		return Config{}, ctx.Err()
	}
	if q.latest <= tooEarly {
		number := r.begin(q)
		data, err := r.fetch(ctx, clusterID)
		if err != nil {
			return Config{}, err
		}
		q.latest, q.config = number, Parse(data)
	}
	return q.config, nil
}

func (r *Reader) join(clusterID string) (q *queue, begun int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if q = r.queues[clusterID]; q == nil {
		q = &queue{turn: make(chan struct{}, 1)}
		r.queues[clusterID] = q
	}
	q.callers++
	return q, q.begun
}

func (r *Reader) begin(q *queue) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	q.begun++
	return q.begun
}

func (r *Reader) leave(clusterID string, q *queue) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if q.callers--; q.callers == 0 {
		delete(r.queues, clusterID)
	}
}
