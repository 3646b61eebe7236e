package pki

import "os"

// rootFiles are where the distributions keep their bundle of trusted roots.
var rootFiles = []string{
	"/etc/ssl/certs/ca-certificates.crt", // Debian, Ubuntu, Arch
	"/etc/pki/tls/certs/ca-bundle.crt",   // Fedora, RHEL, Amazon Linux
	"/etc/ssl/ca-bundle.pem",             // openSUSE
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
	"/etc/ssl/cert.pem", // Alpine
}

// HostRoots returns the first of the preferred files that can be read, and otherwise the host's
// own trusted roots. More PEM can be appended to it.
func HostRoots(preferred ...string) []byte {
	for _, file := range append(preferred, rootFiles...) {
		if roots, err := os.ReadFile(file); err == nil {
			return append(roots, '\n')
		}
	}
	return nil
}
