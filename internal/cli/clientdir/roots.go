package clientdir

import (
	"os"
	"path/filepath"
	"strings"
)

// rootFiles are where the distributions keep their bundle of trusted roots.
var rootFiles = []string{
	"/etc/ssl/certs/ca-certificates.crt", // Debian, Ubuntu, Arch
	"/etc/pki/tls/certs/ca-bundle.crt",   // Fedora, RHEL, Amazon Linux
	"/etc/ssl/ca-bundle.pem",             // openSUSE
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
	"/etc/ssl/cert.pem", // Alpine
}

// systemRoots returns what the user trusted before. SSL_CERT_FILE replaces the roots instead of
// adding to them, so a bundle of our CA alone would break every other HTTPS call in their shell.
func (d Dir) systemRoots() []byte {
	files := rootFiles
	// After `slipway env` the variable names a bundle of ours, which would grow with each start.
	if own := d.User.Getenv("SSL_CERT_FILE"); !strings.HasPrefix(own, filepath.Dir(d.Path)+"/") {
		files = append([]string{own}, files...)
	}
	for _, file := range files {
		if roots, err := os.ReadFile(file); err == nil {
			return append(roots, '\n')
		}
	}
	return nil
}
