package node

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/netip"
	"strings"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"
)

type requestSpec = certificatesv1.CertificateSigningRequestSpec

// ServingRequest is a kubelet's request for its serving certificate, after a change that may be nil.
func ServingRequest(t *testing.T, w Worker, change func(*requestSpec, *x509.CertificateRequest)) requestSpec {
	t.Helper()
	spec := requestSpec{
		SignerName: certificatesv1.KubeletServingSignerName, Username: userPrefix + w.NodeName, Groups: []string{nodesGroup},
		Usages: []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageServerAuth},
	}
	template := x509.CertificateRequest{
		Subject:  pkix.Name{CommonName: spec.Username, Organization: []string{nodesGroup}},
		DNSNames: []string{w.NodeName}, IPAddresses: []net.IP{w.Address.AsSlice()},
	}
	if change != nil {
		change(&spec, &template)
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, &template, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		t.Fatal(err)
	}
	if spec.Request == nil {
		spec.Request = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
	}
	return spec
}

func TestVerdict(t *testing.T) {
	live := []Worker{{NodeName: "one", Address: netip.MustParseAddr("10.0.0.1")}, {NodeName: "two", Address: netip.MustParseAddr("10.0.0.2")}}
	type csr = x509.CertificateRequest
	asClient := func(s *requestSpec) {
		s.SignerName, s.Usages = certificatesv1.KubeAPIServerClientKubeletSignerName, []certificatesv1.KeyUsage{certificatesv1.UsageClientAuth}
	}
	for name, test := range map[string]struct {
		change func(*requestSpec, *csr)
		denial string
	}{
		"its serving certificate":   {nil, ""},
		"its client certificate":    {func(s *requestSpec, r *csr) { asClient(s); r.DNSNames, r.IPAddresses = nil, nil }, ""},
		"a client with a host name": {func(s *requestSpec, _ *csr) { asClient(s) }, `the name "one"`},
		"a terminated instance":     {func(s *requestSpec, _ *csr) { s.Username = userPrefix + "three" }, "not a running worker"},
		"a user named like a node":  {func(s *requestSpec, _ *csr) { s.Groups = nil }, "not in the group"},
		"another node's subject":    {func(_ *requestSpec, r *csr) { r.Subject.CommonName = userPrefix + "two" }, "the subject"},
		"a second group":            {func(_ *requestSpec, r *csr) { r.Subject.Organization = []string{nodesGroup, "system:masters"} }, "the subject"},
		"the API server's name":     {func(_ *requestSpec, r *csr) { r.DNSNames = append(r.DNSNames, "kubernetes") }, `the name "kubernetes"`},
		"another node's address":    {func(_ *requestSpec, r *csr) { r.IPAddresses = []net.IP{{10, 0, 0, 2}} }, "the address 10.0.0.2"},
		"an e-mail address":         {func(_ *requestSpec, r *csr) { r.EmailAddresses = []string{"a@example.com"} }, "e-mail"},
		"both usages":               {func(s *requestSpec, _ *csr) { s.Usages = append(s.Usages, certificatesv1.UsageClientAuth) }, `"client auth"`},
		"text that is no request":   {func(s *requestSpec, _ *csr) { s.Request = []byte("hello") }, "not PEM"},
	} {
		got := verdict(ServingRequest(t, live[0], test.change), live)
		if approved := got.Type == certificatesv1.CertificateApproved; approved != (test.denial == "") || !strings.Contains(got.Message, test.denial) {
			t.Errorf("%s: %s (%s), want the denial %q", name, got.Type, got.Message, test.denial)
		}
	}
}

func TestOtherRequestsAreLeftToAdministrators(t *testing.T) {
	own := certificatesv1.CertificateSigningRequest{Spec: requestSpec{SignerName: certificatesv1.KubeletServingSignerName, Username: userPrefix + "one"}}
	byUser, otherSigner, decided := own, own, own
	byUser.Spec.Username, otherSigner.Spec.SignerName = "alice", "example.com/signer"
	decided.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{Type: certificatesv1.CertificateDenied}}
	if !awaitsVerdict(&own) || awaitsVerdict(&byUser) || awaitsVerdict(&otherSigner) || awaitsVerdict(&decided) {
		t.Error("only a node's undecided request to a kubelet signer awaits a verdict")
	}
}
