package dualport_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/server/dualport"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func listen(t *testing.T, config *tls.Config, pause time.Duration) (server net.Listener, client net.Conn) {
	server = dualport.New(check.Must(net.Listen("tcp", "127.0.0.1:0")), config, pause)
	client = check.Must(net.Dial("tcp", server.Addr().String()))
	t.Cleanup(func() { _, _ = server.Close(), client.Close() })
	return server, client
}

func TestOnlyBytesThatCameInTimeAreReadPastTheDeadline(t *testing.T) {
	server, client := listen(t, &tls.Config{}, time.Minute)
	check.Must(io.WriteString(client, "came "))
	conn := check.Must(server.Accept())
	defer conn.Close()
	dualport.Follow(conn, http.StateActive)
	readRest := func() string {
		got, err := io.ReadAll(conn)
		check.Equal(t, errors.Is(err, os.ErrDeadlineExceeded), true)
		return string(got)
	}

	check.Must(io.WriteString(client, "in time"))
	got := ""
	for tries := 0; len(got) < len("came in time") && tries < 500; tries++ { // a busy kernel delivers late
		time.Sleep(10 * time.Millisecond)
		check.OK(t, conn.SetReadDeadline(time.Now().Add(-time.Second)))
		got += readRest()
	}
	check.Equal(t, got, "came in time")

	check.Must(io.WriteString(client, "too late"))
	time.Sleep(10 * time.Millisecond)
	check.Equal(t, readRest(), "")
}

func TestAHandshakeThatTricklesIsCutOff(t *testing.T) {
	_, client := listen(t, &tls.Config{}, 50*time.Millisecond)
	_, err := io.WriteString(client, "\x16\x03\x01\x01\x00") // a record of 256 bytes
	for sent := 0; err == nil; sent++ {
		if sent == 255 {
			t.Fatal("the server took a byte every 20 ms to the end")
		}
		time.Sleep(20 * time.Millisecond)
		_, err = io.WriteString(client, "a")
	}
}

func TestAHandshakeIsNotChargedForTheServersTime(t *testing.T) {
	const pause = time.Second
	identity := httptest.NewTLSServer(nil)
	defer identity.Close()
	slow := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		time.Sleep(pause + 100*time.Millisecond)
		return &identity.TLS.Certificates[0], nil
	}}
	server, client := listen(t, slow, pause)
	go func() {
		if conn, err := server.Accept(); err == nil {
			_, _ = io.WriteString(conn, "served")
			_ = conn.Close()
		}
	}()

	secure := tls.Client(client, trusting(identity))
	got, err := io.ReadAll(secure)
	check.OK(t, err)
	check.Equal(t, string(got), "served")
	check.Equal(t, secure.ConnectionState().NegotiatedProtocol, "http/1.1")
}

func TestOnlyHeadersAreHurried(t *testing.T) {
	const pause = 500 * time.Millisecond
	identity := httptest.NewTLSServer(nil)
	defer identity.Close()
	listener, client := listen(t, identity.TLS, pause)
	longPoll := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-r.Context().Done():
		case <-time.After(pause + 100*time.Millisecond):
			w.WriteHeader(http.StatusAccepted)
		}
	})
	server := &http.Server{Handler: longPoll, ReadHeaderTimeout: pause, IdleTimeout: time.Minute, ConnState: dualport.Follow}
	go server.Serve(listener) //nolint:errcheck // it ends with the listener

	secure := tls.Client(client, trusting(identity))
	check.OK(t, secure.Handshake())
	for range 2 {
		time.Sleep(pause + 100*time.Millisecond)
		check.Must(io.WriteString(secure, "HEAD / HTTP/1.1\r\nHost: a\r\n\r\n"))
		response, err := http.ReadResponse(bufio.NewReader(secure), &http.Request{Method: http.MethodHead})
		check.OK(t, err)
		check.OK(t, response.Body.Close())
		check.Equal(t, response.StatusCode, http.StatusAccepted)
	}
}

func TestARequestThatCameEarlyGetsOnlyOnePause(t *testing.T) {
	const pause = 500 * time.Millisecond
	listener, client := listen(t, &tls.Config{}, pause)
	server := &http.Server{Handler: http.NotFoundHandler(), ReadHeaderTimeout: pause, IdleTimeout: time.Minute, ConnState: dualport.Follow}
	go server.Serve(listener) //nolint:errcheck // it ends with the listener

	check.Must(io.WriteString(client, "HEAD / HTTP/1.1\r\nHost: a\r\n\r\nHEAD / HTTP/1.1\r\n"))
	replies := bufio.NewReader(client)
	first, err := http.ReadResponse(replies, &http.Request{Method: http.MethodHead})
	check.OK(t, err)
	check.OK(t, first.Body.Close())
	for _, piece := range []string{"Host: a\r\n", "Accept: a\r\n", "\r\n"} {
		time.Sleep(pause * 9 / 20)
		_, _ = io.WriteString(client, piece) // the server may have hung up
	}
	if reply, _ := replies.ReadString('\n'); strings.Contains(reply, "404") {
		t.Error("headers that took longer than the pause were served")
	}
}

func trusting(identity *httptest.Server) *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(identity.Certificate())
	return &tls.Config{RootCAs: roots, ServerName: "example.com", NextProtos: []string{"h2", "http/1.1"}}
}
