package etcd_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/host/component"
	"github.com/slipway-k8s/slipway/internal/host/etcd"
	"github.com/slipway-k8s/slipway/internal/host/etcd/firststart"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// rig runs real etcd processes, each on a loopback address of its own.
type rig struct {
	t         *testing.T
	bin, dir  string
	cert, key []byte
}

func (r rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func newRig(t *testing.T) rig {
	r := rig{t: t, dir: t.TempDir()}
	cache, err := component.Open(component.Options{Offline: true})
	r.check(err)
	layer, err := cache.Ensure(t.Context(), pinned.EtcdRelease)
	r.check(err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	r.check(err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	r.check(err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	r.check(err)
	r.bin, r.cert, r.key = layer+pinned.BinDir, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
	r.check(os.WriteFile(r.dir+"/cert", r.cert, 0o600))
	r.check(os.WriteFile(r.dir+"/key", r.key, 0o600))
	return r
}

func peer(address string) string { return "http://" + address + ":2380" }

func (r rig) start(address string, args ...string) (client *etcd.Client, stop func()) {
	cmd := exec.Command(r.bin+"/etcd", append([]string{
		"--name=" + address, "--data-dir=" + filepath.Join(r.dir, address), "--log-level=panic",
		"--listen-peer-urls=" + peer(address), "--initial-advertise-peer-urls=" + peer(address),
		"--listen-client-urls=https://" + address + ":2379", "--advertise-client-urls=https://" + address + ":2379",
		"--client-cert-auth", "--trusted-ca-file=" + r.dir + "/cert", "--cert-file=" + r.dir + "/cert", "--key-file=" + r.dir + "/key",
	}, args...)...)
	r.check(cmd.Start())
	stop = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	r.t.Cleanup(stop)
	client, err := etcd.NewClient(r.cert, r.cert, r.key, func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address+":2379")
	})
	r.check(err)
	return client, stop
}

func (r rig) eventually(do func(context.Context) error) {
	r.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if err := do(r.t.Context()); err == nil || time.Now().After(deadline) {
			r.check(err)
			return
		}
	}
}

func (r rig) file() *os.File {
	f, err := os.CreateTemp(r.dir, "")
	r.check(err)
	r.check(os.Remove(f.Name()))
	r.t.Cleanup(func() { _ = f.Close() })
	return f
}

func TestMembershipChangesAreSafeToRepeat(t *testing.T) {
	const a, b, stray = "127.0.0.2", "127.0.0.3", "127.0.0.9"
	r := newRig(t)
	first, _ := r.start(a, "--initial-cluster="+a+"="+peer(a))
	for _, address := range []string{stray, b, b} {
		r.eventually(func(ctx context.Context) error { return first.AddLearner(ctx, peer(address)) })
	}
	if first.Promote(t.Context(), peer(b)) == nil || first.Promote(t.Context(), peer(stray)) == nil {
		t.Fatal("a learner that never ran was promoted")
	}
	second, _ := r.start(b, "--initial-cluster="+a+"="+peer(a)+","+b+"="+peer(b), "--initial-cluster-state=existing")
	for range 2 {
		r.eventually(func(ctx context.Context) error { return first.Promote(ctx, peer(b)) })
	}
	for range 2 {
		r.eventually(func(ctx context.Context) error { return second.Remove(ctx, peer(a)) })
	}
	if second.Promote(t.Context(), peer(a)) == nil {
		t.Error("the removed member is still one")
	}
}

func TestASalvagedDiskIsRestoredAtAHigherRevision(t *testing.T) {
	const a, b, c, bump = "127.0.0.4", "127.0.0.5", "127.0.0.6", 1000
	r := newRig(t)
	tool := etcd.Tool(r.bin + "/etcdutl")
	first, stop := r.start(a, "--initial-cluster="+a+"="+peer(a))
	var saved *os.File
	r.eventually(func(ctx context.Context) error { saved = r.file(); return first.Snapshot(ctx, saved) })
	r.check(etcd.CheckSum(saved))
	r.check(tool.Restore(t.Context(), saved, filepath.Join(r.dir, c), c, peer(c), bump))
	stop()

	database, err := os.Open(filepath.Join(r.dir, c) + etcd.DatabaseFile)
	r.check(err)
	salvaged := r.file()
	r.check(etcd.Seal(salvaged, database))
	r.check(database.Close())
	r.check(tool.Restore(t.Context(), salvaged, filepath.Join(r.dir, b), b, peer(b), bump))
	second, _ := r.start(b)
	r.eventually(func(ctx context.Context) error { saved = r.file(); return second.Snapshot(ctx, saved) })
	if revision, err := tool.Inspect(t.Context(), saved); err != nil || revision < 2*bump {
		t.Errorf("the revision is %d, %v", revision, err)
	}

	_, err = saved.WriteAt([]byte("damage"), 9000)
	r.check(err)
	if etcd.CheckSum(saved) == nil {
		t.Error("a damaged snapshot passes")
	}
}

// Real etcd cannot be made to hold its election during one particular read.
func TestASnapshotWaitsOutAnElection(t *testing.T) {
	r := newRig(t)
	var elected atomic.Bool
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reply := `{"result": {"blob": "ZGF0YQ=="}}`
		if !elected.Swap(true) {
			w.WriteHeader(http.StatusServiceUnavailable)
			reply = `{"code": 14, "message": "etcdserver: leader changed"}`
		}
		_, _ = io.WriteString(w, reply)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{check.Must(tls.X509KeyPair(r.cert, r.key))}}
	server.StartTLS()
	defer server.Close()
	client := check.Must(etcd.NewClient(r.cert, r.cert, r.key, func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}))
	var saved strings.Builder
	check.OK(t, client.Snapshot(t.Context(), &saved))
	check.Equal(t, saved.String(), "data")
}

func TestAFirstStartThatWasCutShortIsForgotten(t *testing.T) {
	const a = "127.0.0.7"
	r := newRig(t)
	dir := filepath.Join(r.dir, a)
	run := func() {
		r.check(firststart.Forget(dir))
		client, stop := r.start(a, "--initial-cluster="+a+"="+peer(a))
		r.eventually(func(ctx context.Context) error { return client.Snapshot(ctx, io.Discard) })
		stop()
	}
	run()
	r.check(firststart.Forget(dir))
	path := check.Must(filepath.Glob(dir + "/member/wal/*.wal"))[0] // a log with entries is still there

	log, end := check.Must(os.ReadFile(path)), 0
	for range 3 {
		end += 8 + (int(log[end])+7)&^7
	}
	clear(log[end:])
	r.check(os.WriteFile(path, log, 0o600))
	r.check(os.Remove(dir + etcd.DatabaseFile))
	run()
}
