// Package limits holds the inputs that a server must refuse for their size, depth or slowness,
// for the test that sends them under a memory cap and the benchmark that times them.
package limits

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/test/harness"
)

// Closed stands for the answer of a server that hangs up without one.
const Closed = "(closed)"

// Input is the bytes of one bad request.
type Input struct {
	Name    string
	Refusal string // part of the answer
	Bytes   []byte
	// Trickle follows Bytes, a byte at a time and too slowly to end. Without it, an unfinished request falls silent.
	Trickle bool
	// Patience is how long the server is documented to wait for it, if more than a second.
	Patience time.Duration

	tls   *tls.Config // if it is sent over TLS
	later bool        // than a first, good request on its connection
}

// giveUp tells a refusal on a busy host from one at the next longer limit, which is 10 s.
const giveUp = 9 * time.Second

// Send sends the input on a connection of its own, and returns the answer's status and body.
func (in Input) Send(s *harness.Server) (string, error) {
	conn, err := in.connect(s)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	// A server that refuses early stops reading, so only its answer counts.
	go func() {
		for _, err := conn.Write(in.Bytes); in.Trickle && err == nil; _, err = conn.Write([]byte("a")) {
			time.Sleep(200 * time.Millisecond)
		}
	}()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return "", fmt.Errorf("%s: the server neither answers nor hangs up", in.Name)
	} else if err != nil {
		return Closed, nil //nolint:nilerr // hanging up is an answer
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // the server may hang up on what it has not read
	if response.Close {
		if _, err := conn.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
			return "", fmt.Errorf("%s: the server answers, and then waits for the rest", in.Name)
		}
	}
	return response.Status + " " + string(body), nil
}

func (in Input) connect(s *harness.Server) (net.Conn, error) {
	conn, err := net.Dial("tcp", s.Listen)
	if err != nil {
		return nil, err
	}
	err = conn.SetDeadline(time.Now().Add(in.Patience + giveUp))
	if in.tls != nil && err == nil {
		secure := tls.Client(conn, in.tls)
		conn, err = secure, secure.Handshake()
	}
	if in.later && err == nil {
		if _, err = io.WriteString(conn, "HEAD /healthz HTTP/1.1\r\nHost: a\r\n\r\n"); err == nil {
			_, err = http.ReadResponse(bufio.NewReader(conn), &http.Request{Method: http.MethodHead}) //nolint:bodyclose // it has none
		}
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// Check returns nil if the answer is the input's refusal.
func (in Input) Check(answer string) error {
	if !strings.Contains(answer, in.Refusal) {
		return fmt.Errorf("%s: got %.300q, want %q", in.Name, answer, in.Refusal)
	}
	return nil
}

// signer writes requests as the root user.
type signer struct {
	t harness.T
	*harness.Server
}

// request returns a whole signed request. Each header is a name and then a value.
func (s signer) request(service, method, path, body string, headers ...string) []byte {
	r, err := http.NewRequest(method, "http://"+s.Listen+path, strings.NewReader(body))
	harness.Check(s.t, err)
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(body)))
	r.Header.Set("X-Amz-Content-Sha256", hash)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	harness.Check(s.t, v4.NewSigner().SignHTTP(context.Background(), s.Keys(), r, hash, service, testenv.Region, time.Now()))
	var whole bytes.Buffer
	harness.Check(s.t, r.Write(&whole))
	return whole.Bytes()
}

// succeed sends a request that makes something for the inputs to act on.
func (s signer) succeed(request []byte) {
	in := Input{Name: "preparing", Refusal: "200 OK", Bytes: request}
	answer, err := in.Send(s.Server)
	harness.Check(s.t, errors.Join(err, in.Check(answer)))
}
