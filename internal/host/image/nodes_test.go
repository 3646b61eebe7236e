package image

import (
	"context"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/internal/host/image/nodesync"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

// fakeCtr logs what changes an image, lists what it pulled, and cannot pull "broken".
const fakeCtr = `#!/bin/sh
cd "$(dirname "$0")"
shift 5
for name; do :; done
case "$1 $name" in
list*) cat pulled 2>/dev/null || true ;;
pull*broken*) echo "ctr: cannot unpack" >&2; exit 1 ;;
pull*) echo "$name" >> pulled; echo "pull $name" >> log ;;
*) echo "$*" >> log ;;
esac
`

// cluster is a server whose store can be swapped, as by a restart. A node's token is its id.
type cluster struct {
	t      *testing.T
	store  atomic.Pointer[Store]
	server *httptest.Server
}

func newCluster(t *testing.T, s *Store) *cluster {
	c := &cluster{t: t}
	c.store.Store(s)
	c.server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s := c.store.Load(); s != nil && r.URL.Path == nodesync.Path {
			s.ServeNode(w, r, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
			return
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	t.Cleanup(c.server.Close)
	return c
}

type node struct{ nodesync.Node }

func (c *cluster) start(id string) node {
	dir := c.t.TempDir()
	write := func(name string, content []byte) string {
		orPanic(os.WriteFile(filepath.Join(dir, name), content, 0o700))
		return filepath.Join(dir, name)
	}
	n := nodesync.Node{
		ServerURL:      c.server.URL,
		ServerCAPath:   write("ca", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.server.Certificate().Raw})),
		CredentialPath: write("token", []byte(id+"\n")),
		Ctr:            write("ctr", []byte(fakeCtr)),
		ReadyPath:      filepath.Join(dir, "run", "ready"),
		Socket:         filepath.Join(dir, "s"),
	}
	socket := check.Must(net.Listen("unix", n.Socket))
	ended := make(chan error)
	go func() { ended <- n.Run(c.t.Context()) }()
	c.t.Cleanup(func() {
		orPanic(<-ended)
		orPanic(socket.Close())
	})
	return node{n}
}

func (c *cluster) await(ids ...string) error {
	ctx, cancel := context.WithTimeout(c.t.Context(), 20*time.Second)
	defer cancel()
	return c.store.Load().AwaitNodes(ctx, ids)
}

func (n node) ready() bool {
	_, err := os.Stat(n.ReadyPath)
	return err == nil
}

// wantCommands checks what ctr was told since the last call.
func (n node) wantCommands(t *testing.T, want ...string) {
	t.Helper()
	log := filepath.Join(filepath.Dir(n.Ctr), "log")
	text, _ := os.ReadFile(log)
	orPanic(os.RemoveAll(log))
	if diff := cmp.Diff(strings.Join(want, "\n"), strings.TrimSpace(string(text))); diff != "" {
		t.Error(diff)
	}
}

func TestPresentAndFutureNodesGetEveryName(t *testing.T) {
	const app = "docker.io/library/app"
	s, img := check.Must(Open(newOptions(t))), newImage(runtime.GOARCH)
	c := newCluster(t, s)
	present := c.start("present")
	orPanic(c.await("present"))
	if !present.ready() {
		t.Error("a node with nothing to pull is not ready")
	}

	index, manifest := app+"@"+load(t, s, ociLayout(t, "app:v1", newIndex(img)).tar())[0].Digest, app+"@"+check.Must(img.Digest()).String()
	future := c.start("future")
	orPanic(c.await("present", "future"))
	for _, n := range []node{present, future} {
		n.wantCommands(t, "pull "+index, "pull "+manifest, "tag "+index+" "+app+":v1")
	}

	load(t, s, ociLayout(t, "app:v1", img).tar())
	orPanic(c.await("present"))
	present.wantCommands(t, "tag "+manifest+" "+app+":v1", "label "+index+" io.cri-containerd.pinned= slipway.loaded=")
}

func TestNodeOutlastsTheServer(t *testing.T) {
	opts := newOptions(t)
	s := check.Must(Open(opts))
	load(t, s, ociLayout(t, "app:v1", newImage(runtime.GOARCH)).tar())
	c := newCluster(t, nil)
	n := c.start("node")
	time.Sleep(100 * time.Millisecond) // long enough for a request to fail
	if n.ready() {
		t.Error("the node was ready before it had heard from the server")
	}
	c.store.Store(s)
	orPanic(c.await("node"))
	orPanic(os.Remove(filepath.Join(filepath.Dir(n.Ctr), "log")))

	c.store.Store(check.Must(Open(opts)))
	c.server.CloseClientConnections()
	orPanic(c.await("node"))
	n.wantCommands(t)
}

func TestAFailedPullIsReportedAndKeepsNoNodeOut(t *testing.T) {
	s := check.Must(Open(newOptions(t)))
	load(t, s, ociLayout(t, "broken:v1", newImage(runtime.GOARCH)).tar())
	good := "docker.io/library/good@" + load(t, s, ociLayout(t, "good:v1", newImage(runtime.GOARCH)).tar())[0].Digest
	c := newCluster(t, s)
	n := c.start("node")
	check.ErrorSays(t, c.await("node"), "node: docker.io/library/broken:v1: ctr images pull: exit status 1: ctr: cannot unpack")
	n.wantCommands(t, "pull "+good, "tag "+good+" docker.io/library/good:v1")
	if !n.ready() {
		t.Error("the node is not ready")
	}
}

func TestAwaitNodesNamesWhoIsSilent(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	check.ErrorSays(t, check.Must(Open(newOptions(t))).AwaitNodes(ctx, []string{"i-1", "i-2"}), "waiting for i-1, i-2")
}
