package operator

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const token = "the-token"

// recorder notes each call, and answers with err.
type recorder struct {
	AccountRegistry
	ConsoleDoor
	FargatePatcher
	HostRegistry
	Networks
	SnapshotKeeper
	calls []string
	err   error
}

func (r *recorder) note(call ...any) error {
	r.calls = append(r.calls, strings.TrimSpace(fmt.Sprintln(call...)))
	return r.err
}

func (r *recorder) Status(context.Context) (Status, error) {
	return Status{Clusters: []Cluster{{Name: "demo"}}}, r.note("Status")
}
func (r *recorder) Machines(context.Context) ([]Machine, error) { return nil, r.note("Machines") }
func (r *recorder) MachineLogs(_ context.Context, id, program string) ([]ProgramLog, error) {
	return nil, r.note("MachineLogs", id, program)
}
func (r *recorder) ActOnMachine(_ context.Context, id string, action Action) error {
	return r.note("ActOnMachine", id, action)
}
func (r *recorder) AdvanceClock(_ context.Context, by time.Duration) (time.Time, error) {
	return time.Time{}, r.note("AdvanceClock", by)
}
func (r *recorder) LoadImages(_ context.Context, archive io.Reader) ([]Image, error) {
	start, _ := io.ReadAll(io.LimitReader(archive, 3))
	return nil, r.note("LoadImages", string(start))
}
func (r *recorder) Images(context.Context) ([]StoredImage, error) { return nil, r.note("Images") }
func (r *recorder) PruneImages(_ context.Context, unusedFor time.Duration) (Pruned, error) {
	return Pruned{}, r.note("PruneImages", unusedFor)
}
func (r *recorder) Quotas(context.Context) ([]Quota, error) { return nil, r.note("Quotas") }
func (r *recorder) SetQuota(_ context.Context, name string, value int) error {
	return r.note("SetQuota", name, value)
}
func (r *recorder) CreateAccount(_ context.Context, id string) (Keys, error) {
	return Keys{}, r.note("CreateAccount", id)
}
func (r *recorder) Why(_ context.Context, id string) (Denial, error) {
	return Denial{}, r.note("Why", id)
}

func connect(t *testing.T, handler http.Handler, presented string) (*Client, *httptest.Server) {
	t.Helper()
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	client, err := NewClient(Profile{TLSEndpoint: server.URL, CACertificate: string(ca), Token: presented})
	if err != nil {
		t.Fatal(err)
	}
	return client, server
}

func TestArgumentsArriveAsTheyWereGiven(t *testing.T) {
	backend, ctx := &recorder{}, t.Context()
	client, _ := connect(t, Handler(token, backend), token)
	const odd = "../a/b?c=d&e#f%"
	err := errors.Join(
		check.ErrorOf(client.Machines(ctx)),
		check.ErrorOf(client.MachineLogs(ctx, odd, "etcd")),
		client.ActOnMachine(ctx, odd, Pause),
		check.ErrorOf(client.AdvanceClock(ctx, 90*time.Minute)),
		check.ErrorOf(client.LoadImages(ctx, strings.NewReader("tar"))),
		check.ErrorOf(client.Images(ctx)),
		check.ErrorOf(client.PruneImages(ctx, time.Hour)),
		check.ErrorOf(client.Quotas(ctx)),
		client.SetQuota(ctx, odd, 7),
		check.ErrorOf(client.CreateAccount(ctx, odd)),
		check.ErrorOf(client.Why(ctx, "")),
	)
	want := []string{
		"Machines", "MachineLogs " + odd + " etcd", "ActOnMachine " + odd + " pause", "AdvanceClock 1h30m0s",
		"LoadImages tar", "Images", "PruneImages 1h0m0s", "Quotas", "SetQuota " + odd + " 7", "CreateAccount " + odd, "Why",
	}
	if diff := cmp.Diff(want, backend.calls); diff != "" || err != nil {
		t.Errorf("error %v, calls:\n%s", err, diff)
	}
}

func TestEmptyListsAreNotNull(t *testing.T) {
	client, _ := connect(t, Handler(token, &recorder{}), token)
	status, err := client.Status(t.Context())
	want := Status{Clusters: []Cluster{{Name: "demo", Members: []Member{}, Nodes: []Node{}}}}
	if diff := cmp.Diff(want, status); diff != "" || err != nil {
		t.Errorf("error %v, status:\n%s", err, diff)
	}
}

func TestOnlyTheTokenOverHTTPSOpensTheAPI(t *testing.T) {
	backend := &recorder{}
	for _, tokens := range [][2]string{{token, ""}, {token, token + "x"}, {"", ""}} {
		client, _ := connect(t, Handler(tokens[0], backend), tokens[1])
		if _, err := client.Status(t.Context()); err == nil || !strings.Contains(err.Error(), "does not accept") {
			t.Errorf("the token %q for %q: %v", tokens[1], tokens[0], err)
		}
	}
	plain, reply := httptest.NewRequest(http.MethodGet, "http://localhost"+Prefix+"status", nil), httptest.NewRecorder()
	plain.Header.Set("Authorization", "Bearer "+token)
	Handler(token, backend).ServeHTTP(reply, plain)
	if reply.Code != http.StatusForbidden || len(backend.calls) > 0 {
		t.Errorf("plain HTTP got %d, and the backend saw %v", reply.Code, backend.calls)
	}
}

func TestErrorsKeepTheirKind(t *testing.T) {
	backend := &recorder{err: fmt.Errorf("wrapped: %w", Refusal("no such thing"))}
	client, server := connect(t, Handler(token, backend), token)
	// The refusal comes long before the end of the upload.
	if _, err := client.LoadImages(t.Context(), strings.NewReader(strings.Repeat("x", 16<<20))); !errors.Is(err, Refusal("no such thing")) {
		t.Errorf("a refusal arrived as %#v", err)
	}
	if err := client.ActOnMachine(t.Context(), "id", "reboot"); !errors.As(err, new(Refusal)) || len(backend.calls) != 1 {
		t.Errorf("an unknown action gave %v after the calls %v", err, backend.calls)
	}
	backend.err = errors.New("disk full")
	if _, err := client.Status(t.Context()); errors.As(err, new(Refusal)) || fmt.Sprint(err) != "the server failed: disk full" {
		t.Errorf("a failure arrived as %#v", err)
	}
	server.Close()
	if _, err := client.Status(t.Context()); !errors.Is(err, ErrUnreachable) {
		t.Errorf("a stopped server gave %v", err)
	}
}

func (r *recorder) NodeImages(context.Context) ([]NodeImage, error) { return nil, r.note("NodeImages") }
func (r *recorder) RegisterNodeImage(_ context.Context, i NodeImage) (NodeImage, error) {
	return i, r.note("RegisterNodeImage", i.Name, i.Kubernetes, i.Architecture, i.Preloaded)
}
