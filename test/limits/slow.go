package limits

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/test/harness"
)

// Forward is the flag of `slipway serve` that Slow needs. No request gets as far as that address.
const Forward = "--forward=dynamodb=http://127.0.0.1:1"

// Slow returns requests that never end. It makes the bucket that some of them name.
func Slow(t harness.T, server *harness.Server) []Input {
	s := signer{t, server}
	s.succeed(s.request("s3", http.MethodPut, "/slow", ""))
	unfinished := func(service, method, path string) []byte {
		request := s.request(service, method, path, strings.Repeat("a", 2000))
		return request[:len(request)-1000]
	}
	call, upload := unfinished("eks", http.MethodPost, "/clusters"), unfinished("s3", http.MethodPut, "/slow/a")
	forged := bytes.Replace(upload, []byte("/slow/a"), []byte("/slow/b"), 1)
	unproved := regexp.MustCompile("X-Amz-Content-Sha256: .*\n").ReplaceAll(unfinished("dynamodb", http.MethodPost, "/"), nil)
	headers := []byte("GET / HTTP/1.1\r\nHost: a")
	bodiless := func(line, more string) []byte {
		return []byte(line + "\r\nHost: a\r\nContent-Length: 9\r\n" + more + "\r\n")
	}
	const chunked = "POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n"
	secure := trusting(t, server)
	return []Input{
		{Name: "half a TLS handshake", Refusal: Closed, Bytes: []byte("\x16\x03\x01")},
		{Name: "a TLS handshake that trickles", Refusal: Closed, Bytes: []byte("\x16\x03\x01\x20\x00"), Trickle: true},
		{Name: "headers that stop", Refusal: Closed, Bytes: headers},
		{Name: "headers that stop, over TLS", Refusal: Closed, Bytes: headers, tls: secure},
		{Name: "headers that trickle", Refusal: Closed, Bytes: headers, Trickle: true},
		{Name: "a second request that stops at its third byte", Refusal: Closed, Bytes: []byte("GET"), later: true},
		{Name: "a second request that trickles, over TLS", Refusal: Closed, Bytes: headers, Trickle: true, later: true, tls: secure},
		{Name: "a body that stops", Refusal: "408", Bytes: call},
		{Name: "a body that trickles", Refusal: "408", Bytes: call, Trickle: true},
		{Name: "a body that trickles, over TLS", Refusal: "408", Bytes: call, Trickle: true, tls: secure},
		{Name: "a body that nothing reads", Refusal: "401", Bytes: bodiless("POST /v2/ HTTP/1.1", "")},
		{Name: "a body after OPTIONS *", Refusal: "200", Bytes: bodiless("OPTIONS * HTTP/1.1", "")},
		{Name: "a body after an unknown Expect", Refusal: "417", Bytes: bodiless("POST / HTTP/1.1", "Expect: more\r\n")},
		{Name: "a body after the opening line of HTTP/2", Refusal: "408", Bytes: bodiless("PRI * HTTP/2.0", "")},
		{Name: "a chunk that trickles", Refusal: "408", Bytes: []byte(chunked + "ffff\r\n"), Trickle: true},
		{Name: "a chunk's size that trickles", Refusal: "408", Bytes: []byte(chunked), Trickle: true},
		{Name: "an upload with a wrong signature that trickles", Refusal: "SignatureDoesNotMatch", Bytes: forged, Trickle: true},
		{Name: "a forward that trickles before its signature is checked", Refusal: "408", Bytes: unproved, Trickle: true},
		{Name: "an authorized upload that stops", Refusal: "RequestTimeout", Bytes: upload, Patience: 20 * time.Second},
		{Name: "an unused connection", Refusal: Closed, Patience: 10 * time.Second},
		{Name: "an unused connection, over TLS", Refusal: Closed, Patience: 10 * time.Second, tls: secure},
	}
}

func trusting(t harness.T, s *harness.Server) *tls.Config {
	bundle, err := os.ReadFile(s.Getenv("AWS_CA_BUNDLE"))
	harness.Check(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	return &tls.Config{RootCAs: roots, ServerName: "localhost", NextProtos: []string{"h2", "http/1.1"}, MinVersion: tls.VersionTLS12}
}
