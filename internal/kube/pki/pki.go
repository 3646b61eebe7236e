// Package pki makes certificate authorities, certificates and signing keys, as PEM.
// Certificates use ECDSA, whose keys are quick to make, and follow real time.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"time"
)

const (
	lifetime = 10 * 365 * 24 * time.Hour
	// backdating lets a client whose clock is behind accept a new certificate.
	backdating = time.Hour
)

// Pair is a certificate and its private key.
type Pair struct{ Cert, Key []byte }

// Authority is a pair that signs others.
type Authority Pair

// Request describes a certificate.
type Request struct {
	CommonName     string
	Organizations  []string // Kubernetes reads them as groups
	DNSNames       []string
	Addresses      []netip.Addr
	Server, Client bool
}

// AddHost adds a name or an address, whichever host is.
func (r *Request) AddHost(host string) {
	if address, err := netip.ParseAddr(host); err == nil {
		r.Addresses = append(r.Addresses, address)
	} else {
		r.DNSNames = append(r.DNSNames, host)
	}
}

// NewAuthority makes a self-signed authority.
func NewAuthority(commonName string) (Authority, error) {
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: commonName},
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign | x509.KeyUsageDigitalSignature,
		IsCA:     true,
	}
	pair, err := sign(template, template, nil)
	return Authority(pair), err
}

// Issue makes a key and signs its certificate.
func (a Authority) Issue(r Request) (Pair, error) {
	signer, err := tls.X509KeyPair(a.Cert, a.Key)
	if err != nil {
		return Pair{}, fmt.Errorf("reading the authority: %w", err)
	}
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: r.CommonName, Organization: r.Organizations},
		KeyUsage: x509.KeyUsageDigitalSignature,
		DNSNames: r.DNSNames,
	}
	for _, address := range r.Addresses {
		template.IPAddresses = append(template.IPAddresses, address.AsSlice())
	}
	if r.Server {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	if r.Client {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageClientAuth)
	}
	return sign(template, signer.Leaf, signer.PrivateKey)
}

// sign makes a key for the template. With no parentKey, that key signs its own certificate.
func sign(template, parent *x509.Certificate, parentKey crypto.PrivateKey) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	if parentKey == nil {
		parentKey = key
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-backdating), time.Now().Add(lifetime)
	template.BasicConstraintsValid = true
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	if err != nil {
		return Pair{}, err
	}
	keyPEM, err := encodeKey(key)
	return Pair{Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), Key: keyPEM}, err
}

// NewSigningKey makes a key for service account tokens. It is RSA because AWS's are RS256.
func NewSigningKey() ([]byte, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	return encodeKey(key)
}

// PublicKey returns the public half of a key that this package made.
func PublicKey(keyPEM []byte) (crypto.PublicKey, error) {
	block, _ := pem.Decode(keyPEM)
	if block == nil {
		return nil, errors.New("the key is not PEM")
	}
	key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	if err != nil {
		return nil, err
	}
	signer, ok := key.(crypto.Signer)
	if !ok {
		return nil, fmt.Errorf("a %T cannot sign", key)
	}
	return signer.Public(), nil
}

func encodeKey(key crypto.PrivateKey) ([]byte, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}
