package dualport_test

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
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

func TestBytesThatCameInTimeAreReadPastTheDeadline(t *testing.T) {
	server, client := listen(t, &tls.Config{}, time.Minute)
	check.Must(io.WriteString(client, "in time"))
	conn := check.Must(server.Accept())
	defer conn.Close()

	check.OK(t, conn.SetReadDeadline(time.Now().Add(-time.Second)))
	got, err := io.ReadAll(conn)
	check.Equal(t, string(got), "in time")
	check.Equal(t, errors.Is(err, os.ErrDeadlineExceeded), true)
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

	config := identity.Client().Transport.(*http.Transport).TLSClientConfig
	config.ServerName, config.NextProtos = "example.com", []string{"h2", "http/1.1"}
	secure := tls.Client(client, config)
	got, err := io.ReadAll(secure)
	check.OK(t, err)
	check.Equal(t, string(got), "served")
	check.Equal(t, secure.ConnectionState().NegotiatedProtocol, "http/1.1")
}
