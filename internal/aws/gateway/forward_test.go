package gateway_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/eks/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func hashOf(body string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(body))) }

// forwarding is a gateway that sends dynamodb and s3 to an emulator, which describes what reaches it.
type forwarding struct {
	*gatewaytest.Server
	t        *testing.T
	emulator *httptest.Server
	arrived  atomic.Int32
	spool    string
}

func startForwarding(t *testing.T) *forwarding {
	f := &forwarding{Server: gatewaytest.New(t), t: t, spool: t.TempDir()}
	f.emulator = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.arrived.Add(1)
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, f.emulator.URL+"/there", http.StatusTemporaryRedirect)
		}
		_, _ = fmt.Fprintln(w, r.Host+r.RequestURI, r.Header.Get("X-Amz-Target"), hashOf(string(body)))
	}))
	t.Cleanup(f.emulator.Close)
	forwards, err := gateway.ParseForwards([]string{"dynamodb=" + f.emulator.URL, "s3=" + f.emulator.URL + "/"})
	if err != nil {
		t.Fatal(err)
	}
	g, err := gateway.New(gateway.Config{DB: f.DB, Now: f.Clock.Now, Identities: identities{}, Journal: f.Journal, Log: f.Log, Forwards: forwards, SpoolDir: f.spool})
	if err != nil {
		t.Fatal(err)
	}
	gatewaytest.Go(t, f.Journal.Run)
	front := httptest.NewServer(g)
	t.Cleanup(front.Close)
	f.URL = front.URL
	return f
}

// call is a request as an SDK signs it.
type call struct {
	service, path, body string
	payload             string // what is signed in the body's place
	key, secret         string
	presigned           bool
	age                 time.Duration
}

func (f *forwarding) send(c call) (status int, reply string) {
	ctx, keys := f.t.Context(), aws.Credentials{AccessKeyID: c.key, SecretAccessKey: c.secret}
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = c.service == "s3" })
	r, err := http.NewRequestWithContext(ctx, http.MethodPut, f.URL+c.path, strings.NewReader(c.body))
	if err != nil {
		f.t.Fatal(err)
	}
	if c.service != "s3" {
		r.Header.Set("X-Amz-Target", "DynamoDB_20120810.PutItem")
	} else if !c.presigned {
		r.Header.Set("X-Amz-Content-Sha256", c.payload)
	}
	if c.presigned {
		var signed string
		if signed, _, err = signer.PresignHTTP(ctx, keys, r, c.payload, c.service, "us-east-1", time.Now()); err == nil {
			r.URL, err = r.URL.Parse(signed)
		}
	} else {
		err = signer.SignHTTP(ctx, keys, r, c.payload, c.service, "us-east-1", time.Now().Add(-c.age))
	}
	if err != nil {
		f.t.Fatal(err)
	}
	resp, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		f.t.Fatal(err)
	}
	defer resp.Body.Close() //nolint:errcheck // read only
	if policy := resp.Header.Get("Content-Security-Policy"); resp.StatusCode < http.StatusBadRequest && policy != "sandbox" {
		f.t.Errorf("an emulator's reply has the policy %q", policy)
	}
	text, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(text)
}

func TestForwardedCallsArriveUnchanged(t *testing.T) {
	f, large := startForwarding(t), strings.Repeat("x", 3*gateway.MaxBody)
	for _, c := range []call{
		{service: "dynamodb", path: "/", body: "{}", payload: hashOf("{}")},
		{service: "dynamodb", path: "/", body: large, payload: hashOf(large)},
		{service: "s3", path: "/bucket/a%20b//../c?partNumber=1", body: large, payload: hashOf(large)},
		{service: "s3", path: "/bucket/empty", payload: hashOf("")},
		{service: "s3", path: "/bucket/key", body: large, payload: "UNSIGNED-PAYLOAD"},
		{service: "s3", path: "/bucket/key", body: large, payload: "STREAMING-UNSIGNED-PAYLOAD-TRAILER"},
		{service: "s3", path: "/bucket/key?X-Amz-Expires=60", body: large, payload: "UNSIGNED-PAYLOAD", presigned: true},
	} {
		c.key, c.secret = "nobody", "hunter2"
		status, reply := f.send(c)
		path, _, _ := strings.Cut(c.path, "?X-Amz")
		if status != http.StatusOK || !strings.HasPrefix("http://"+reply, f.URL+path) || !strings.Contains(reply, hashOf(c.body)) {
			t.Errorf("%s %s with %s: got %d %s", c.service, c.path, c.payload, status, reply)
		}
	}
	if left, err := os.ReadDir(f.spool); len(left) > 0 || err != nil {
		t.Errorf("%v are left: %v", left, err)
	}
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		n := storetest.Load(t, f.DB, func(tx *store.Tx) (int, error) {
			return store.Value[int](tx, "SELECT COUNT(*) FROM journal WHERE service = 'dynamodb' AND operation = 'PutItem' AND caller_arn = 'nobody'")
		})
		if n == 2 {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("the journal has %d of the 2 calls", n)
		}
	}
}

func TestARefusedCallNeverReachesTheEmulator(t *testing.T) {
	f := startForwarding(t)
	for want, c := range map[string]call{
		"InvalidSignatureException":   {service: "dynamodb", payload: hashOf("other"), key: "admin", secret: "hunter2"},
		"UnrecognizedClientException": {service: "dynamodb", payload: hashOf("body"), key: "stranger", secret: "hunter2"},
		"Signature expired":           {service: "dynamodb", payload: hashOf("body"), key: "admin", secret: "hunter2", age: time.Hour},
		"<Error><Code>":               {service: "s3", payload: "UNSIGNED-PAYLOAD", key: "admin", secret: "wrong"},
		"x-amz-content-sha256":        {service: "s3", payload: hashOf("other"), key: "admin", secret: "hunter2"},
		"--forward":                   {service: "sqs", payload: hashOf("body"), key: "admin", secret: "hunter2"},
	} {
		c.path, c.body = "/", "body"
		if status, reply := f.send(c); status < http.StatusBadRequest || !strings.Contains(reply, want) {
			t.Errorf("got %d %s, want %s", status, reply, want)
		}
	}
	if n := f.arrived.Load(); n > 0 {
		t.Errorf("%d calls arrived", n)
	}
}

func TestAnEmulatorThatRedirectsOrIsGone(t *testing.T) {
	f, c := startForwarding(t), call{service: "dynamodb", path: "/moved", payload: hashOf(""), key: "admin", secret: "hunter2"}
	if status, _ := f.send(c); status != http.StatusTemporaryRedirect || f.arrived.Load() != 1 {
		t.Errorf("got %d after %d calls", status, f.arrived.Load())
	}
	f.emulator.Close()
	if status, reply := f.send(c); status != http.StatusBadGateway || !strings.Contains(reply, f.emulator.URL) {
		t.Errorf("got %d %s", status, reply)
	}
}

func TestForwardsThatAreRefusedAtTheStart(t *testing.T) {
	for pairs, want := range map[string]string{
		"dynamodb": "SERVICE=URL", "=http://a.test": "SERVICE=URL", "s3=a.test:9000": "must be http", "s3=http://a.test/path": "nothing else",
		"s3=http://u:p@a.test": "nothing else", "s3=http://a.test s3=http://b.test": "twice", "eks=http://a.test": "serves itself",
	} {
		forwards, err := gateway.ParseForwards(strings.Fields(pairs))
		if err == nil {
			_, err = gateway.New(gateway.Config{Forwards: forwards, Services: []api.Service{{Name: "eks", Schema: schemas.AWSWesleyFrontend}}})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", pairs, err, want)
		}
	}
}

func TestAStreamedBodyThatBreaksOffIsNotTheEmulatorsFault(t *testing.T) {
	f := startForwarding(t)
	r := check.Must(http.NewRequest(http.MethodPut, f.URL+"/bucket/key", strings.NewReader("whole")))
	r.Header.Set("X-Amz-Content-Sha256", "UNSIGNED-PAYLOAD")
	keys := aws.Credentials{AccessKeyID: "admin", SecretAccessKey: "hunter2"}
	check.OK(t, v4.NewSigner().SignHTTP(t.Context(), keys, r, "UNSIGNED-PAYLOAD", "s3", "us-east-1", time.Now()))
	var whole bytes.Buffer
	check.OK(t, r.Write(&whole))

	conn := check.Must(net.Dial("tcp", r.URL.Host))
	defer conn.Close()
	check.Must(conn.Write(whole.Bytes()[:whole.Len()-1]))
	check.OK(t, conn.(*net.TCPConn).CloseWrite())
	if reply := string(check.Must(io.ReadAll(conn))); !strings.Contains(reply, "<Code>RequestTimeout</Code>") {
		t.Errorf("got %s", reply)
	}
}
