package clientdir

import (
	"path/filepath"
	"strings"

	"github.com/slipway-k8s/slipway/internal/kube/pki"
)

// systemRoots returns what the user trusted before. SSL_CERT_FILE replaces the roots instead of
// adding to them, so a bundle of our CA alone would break every other HTTPS call in their shell.
func (d Dir) systemRoots() []byte {
	// After `slipway env` the variable names a bundle of ours, which would grow with each start.
	if own := d.User.Getenv("SSL_CERT_FILE"); !strings.HasPrefix(own, filepath.Dir(d.Path)+"/") {
		return pki.HostRoots(own)
	}
	return pki.HostRoots()
}
