package machine_test

import (
	"context"
	"crypto/rand"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/machine"
	"github.com/slipway-k8s/slipway/internal/host/machine/machinetest"
	"github.com/slipway-k8s/slipway/internal/host/network"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { machinetest.Main(m) }

var (
	must       = check.OK
	eventually = machinetest.Eventually
	address    = netip.MustParseAddr("10.0.0.4")
)

// rig is one machine in a data directory and a VPC of its own.
type rig struct {
	*machine.Driver
	t        *testing.T
	id       string
	dataDir  string
	router   *network.Router
	favoured bool
}

func newRig(t *testing.T) *rig {
	// The name has all that overlayfs and the mount table treat as syntax.
	r := &rig{t: t, id: "i-" + rand.Text(), dataDir: filepath.Join(t.TempDir(), "data, with: syntax")}
	r.Driver = machine.NewDriver(r.dataDir, "installation-a")
	var err error
	r.router, err = network.New()
	must(t, err)
	t.Cleanup(func() {
		_ = r.Destroy(context.Background(), r.id) // some tests leave an obstacle on purpose
		r.router.Close()
	})
	return r
}

func serving(files ...fleet.File) fleet.Spec {
	return fleet.Spec{Hostname: "node-a", Files: files, Programs: []fleet.Program{machinetest.Server("web", 80)}}
}

func (r *rig) tryBoot(spec fleet.Spec, layers ...string) (*machine.Instance, error) {
	base, err := machinetest.Base(r.t.Context())
	must(r.t, err)
	return r.Boot(r.t.Context(), r.id, machine.Boot{
		Spec: spec, Base: base, Layers: layers, Router: r.router.Namespace(), Favoured: r.favoured,
		Labels: machine.Labels{Network: "vpc-1", Credential: "secret"},
		Connect: func(namespace *os.File) error {
			return r.router.Connect(fleet.Machine{ID: r.id, Address: address}, namespace)
		},
	})
}

func (r *rig) boot(spec fleet.Spec, layers ...string) *machine.Instance {
	r.t.Helper()
	instance, err := r.tryBoot(spec, layers...)
	must(r.t, err)
	r.t.Cleanup(instance.Close)
	return instance
}

// try waits for the server on a port to listen, and asks it.
func (r *rig) try(port uint16, question, argument string) (text string, err error) {
	r.t.Helper()
	eventually(r.t, "the machine listens", func() bool {
		conn, dialErr := r.router.Dial(r.t.Context(), "tcp", netip.AddrPortFrom(address, port))
		if dialErr == nil {
			text, err = machinetest.Ask(conn, question, argument)
		}
		return dialErr == nil
	})
	return text, err
}

func (r *rig) askPort(port uint16, question, argument string) string {
	r.t.Helper()
	text, err := r.try(port, question, argument)
	must(r.t, err)
	return text
}

func (r *rig) ask(question, argument string) string {
	r.t.Helper()
	return r.askPort(80, question, argument)
}

func (r *rig) program(name string) fleet.ProgramStatus {
	r.t.Helper()
	programs, err := r.Programs(r.id)
	must(r.t, err)
	for _, p := range programs {
		if p.Name == name {
			return p
		}
	}
	r.t.Fatalf("no program %s in %v", name, programs)
	return fleet.ProgramStatus{}
}

// path returns a place in the machine's directory on the host.
func (r *rig) path(name string) string { return filepath.Join(r.dataDir, "machines", r.id, name) }

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}
