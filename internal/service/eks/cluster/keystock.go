package cluster

import (
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/kube/pki"
)

// restockPause keeps the making of the next key out of the way of the cluster that took the last.
const restockPause = 2 * time.Second

// keyStock holds the next cluster's signing key, as an RSA key takes a tenth of a second to make.
type keyStock struct {
	mu   sync.Mutex
	next func() ([]byte, error) // nil unless a key is made or being made
}

func (k *keyStock) prepare() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.next == nil {
		k.next = sync.OnceValues(pki.NewSigningKey)
		go k.next() //nolint:errcheck // whoever takes the key gets the error
	}
}

// take returns a key that nobody else is given.
func (k *keyStock) take() ([]byte, error) {
	k.mu.Lock()
	next := k.next
	k.next = nil
	k.mu.Unlock()
	if next == nil {
		return pki.NewSigningKey()
	}
	time.AfterFunc(restockPause, k.prepare)
	return next()
}
