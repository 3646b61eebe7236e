package store

import (
	"slices"
	"sync"
)

// Topic names a kind of change. Its declaration says what the key of a notice is.
type Topic string

// Missed is notified, with no key, when this server may have missed other servers' notices.
const Missed Topic = "missed"

type notice struct {
	topic Topic
	key   string
}

// Notify tells the topic's subscribers about a key, once and only if the transaction commits.
func (tx *Tx) Notify(topic Topic, key string) {
	if n := (notice{topic, key}); !slices.Contains(tx.notices, n) {
		tx.notices = append(tx.notices, n)
	}
}

// Subscribe calls fn after each commit that notified the topic, before that Write returns
// or, for another server's commit, soon after. fn must not block. A notice is only a hint to read the rows again.
func (db *DB) Subscribe(topic Topic, fn func(key string)) (cancel func()) {
	t, s := &db.topics, &subscriber{topic, fn}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.subscribers = append(slices.Clip(t.subscribers), s)
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.subscribers = slices.DeleteFunc(slices.Clone(t.subscribers), func(other *subscriber) bool { return other == s })
	}
}

type subscriber struct {
	topic Topic
	fn    func(key string)
}

type topics struct {
	mu          sync.Mutex
	subscribers []*subscriber // replaced, never changed in place, so publish needs no lock while it calls them
}

func (t *topics) publish(notices []notice) {
	if len(notices) == 0 {
		return
	}
	t.mu.Lock()
	subscribers := t.subscribers
	t.mu.Unlock()
	for _, n := range notices {
		for _, s := range subscribers {
			if s.topic == n.topic {
				s.fn(n.key)
			}
		}
	}
}
