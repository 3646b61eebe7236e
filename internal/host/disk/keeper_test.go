package disk

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const diskBytes = 1 << 30

type anyMachine struct{}

func (anyMachine) AddDevice(string, string, uint64) error { return nil }
func (anyMachine) RemoveDevice(string, string) error      { return nil }

// site has the hosts a and b, each with a machine of its own name, and one disk.
type site struct {
	t     *testing.T
	db    *store.DB
	id    string
	hosts map[string]*Keeper
}

func newSite(t *testing.T) *site {
	s := &site{t: t, db: storetest.Open(t, fleet.Schema), id: "vol-" + rand.Text(), hosts: map[string]*Keeper{}}
	for i, name := range []string{"a", "b"} {
		k := &Keeper{DB: s.db, Host: name, Dir: t.TempDir(), Machines: anyMachine{}}
		k.ReadOn = func(ctx context.Context, host string, at Place) (Piece, error) { return s.hosts[host].Read(ctx, at) }
		s.hosts[name] = k
		t.Cleanup(func() { s.must(ReleaseAll(k.Dir)) })
		storetest.Write(t, s.db, func(tx *store.Tx) error {
			_, err := fleet.Join(tx, fleet.Host{Name: name, Key: name})
			m := fleet.Machine{ID: name, Kind: fleet.Worker, Network: "vpc", Address: netip.AddrFrom4([4]byte{10, 0, 0, byte(i + 1)})}
			return errors.Join(err, fleet.CreateMachine(tx, m, fleet.Spec{}), fleet.SetDisk(tx, fleet.Disk{ID: s.id, Bytes: diskBytes}))
		})
	}
	return s
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) disk() fleet.Disk {
	return storetest.Load(s.t, s.db, func(tx *store.Tx) (fleet.Disk, error) { return fleet.GetDisk(tx, s.id) })
}

func (s *site) want(edit func(*fleet.Disk)) {
	d := s.disk()
	edit(&d)
	storetest.Write(s.t, s.db, func(tx *store.Tx) error { return fleet.SetDisk(tx, d) })
}

// settle runs each host until it has nothing to do at once.
func (s *site) settle() (err error) {
	for _, name := range []string{"a", "b", "a"} {
		var failure error
		for again := atOnce; failure == nil && (again == atOnce || again == changingPoll); {
			again, failure = s.hosts[name].reconcile(s.t.Context(), s.id)
		}
		err = errors.Join(err, failure)
	}
	return err
}

func (s *site) attach(machine string) error {
	s.want(func(d *fleet.Disk) { d.MachineID, d.Device = machine, "sdf" })
	return s.settle()
}

func (s *site) detach() error {
	s.want(func(d *fleet.Disk) { d.Detaching = true })
	return s.settle()
}

func (s *site) device(host string) loop {
	device, err := findLoop(s.hosts[host].path(s.id))
	s.must(err)
	return device
}

func (s *site) write(host string, offset int64, data []byte) {
	s.must(s.device(host).use(unix.O_WRONLY, func(fd int) error {
		_, err := unix.Pwrite(fd, data, offset)
		return err
	}))
}

func (s *site) holds(host string, offset int64, want []byte) {
	s.t.Helper()
	got := make([]byte, len(want))
	s.must(s.device(host).use(unix.O_RDONLY, func(fd int) error {
		_, err := unix.Pread(fd, got, offset)
		return err
	}))
	if !bytes.Equal(got, want) {
		s.t.Errorf("at %d, %s has %.20q, want %.20q", offset, host, got, want)
	}
}

// shows compares the disk's host, machine and device, and each host's number of files.
func (s *site) shows(want string) {
	s.t.Helper()
	a, err1 := os.ReadDir(s.hosts["a"].Dir)
	b, err2 := os.ReadDir(s.hosts["b"].Dir)
	s.must(errors.Join(err1, err2))
	d := s.disk()
	if got := fmt.Sprintf("host=%s machine=%s GiB=%d files=%d,%d", d.Host, d.MachineID, d.DeviceBytes>>30, len(a), len(b)); got != want {
		s.t.Errorf("got %s (%s), want %s", got, d.Problem, want)
	}
}

func (s *site) complains(err error, words string) {
	s.t.Helper()
	if problem := s.disk().Problem; err == nil || !strings.Contains(problem, words) {
		s.t.Errorf("got %v and the problem %q, want %q", err, problem, words)
	}
}

func TestADiskFollowsItsMachinesFromHostToHost(t *testing.T) {
	s := newSite(t)
	s.must(s.attach("a"))
	s.shows("host=a machine=a GiB=1 files=1,0")
	long := bytes.Repeat([]byte(rand.Text()), maxPiece/10)
	s.write("a", 5000, long)
	s.write("a", diskBytes-4, []byte("last"))
	s.must(s.detach())

	s.must(s.attach("b"))
	s.shows("host=b machine=b GiB=1 files=0,1")
	s.holds("b", 5000, long)
	var file unix.Stat_t
	if s.must(unix.Stat(s.hosts["b"].path(s.id), &file)); file.Blocks*512 > diskBytes/10 {
		t.Errorf("the copy takes %d bytes", file.Blocks*512)
	}
	s.write("b", 0, []byte("newer"))
	s.must(s.detach())

	s.must(s.attach("a"))
	s.shows("host=a machine=a GiB=1 files=1,0")
	s.holds("a", 0, []byte("newer"))
	s.holds("a", diskBytes-4, []byte("last"))
}

func TestAMoveThatIsCutShortLeavesTheDiskWhereItWas(t *testing.T) {
	s := newSite(t)
	s.must(s.attach("a"))
	s.write("a", 0, []byte("kept"))
	s.must(s.detach())
	read := s.hosts["b"].ReadOn

	s.hosts["b"].ReadOn = func(ctx context.Context, host string, at Place) (Piece, error) {
		if at.Offset > 0 {
			return Piece{}, errors.New("no answer")
		}
		return read(ctx, host, at)
	}
	s.complains(s.attach("b"), "from host a: no answer")
	s.shows("host=a machine=b GiB=0 files=1,0")

	s.hosts["b"].ReadOn = func(ctx context.Context, host string, at Place) (Piece, error) {
		piece, err := read(ctx, host, at)
		if len(piece.Data) == 0 {
			s.want(func(d *fleet.Disk) { d.Detaching = true })
		}
		return piece, err
	}
	s.must(s.settle())
	s.shows("host=a machine= GiB=0 files=1,0")
	s.must(s.attach("a"))
	s.holds("a", 0, []byte("kept"))
}

func TestAMissingFileIsNeverMadeAnew(t *testing.T) {
	s := newSite(t)
	path, aside := s.hosts["a"].path(s.id), t.TempDir()+"/aside"
	s.must(s.attach("a"))
	s.write("a", 0, []byte("kept"))
	s.must(errors.Join(s.detach(), os.Rename(path, aside)))
	s.complains(s.settle(), "is missing")
	for _, machine := range []string{"b", "a"} {
		s.complains(s.attach(machine), "is missing")
		s.shows("host=a machine=" + machine + " GiB=0 files=0,0")
		s.complains(s.detach(), "is missing")
	}

	s.must(errors.Join(os.Rename(aside, path), s.settle()))
	if problem := s.disk().Problem; problem != "" {
		t.Errorf("the file is back, and the problem is %q", problem)
	}
	s.must(s.attach("a"))
	s.holds("a", 0, []byte("kept"))

	s.must(os.Remove(path))
	s.complains(s.settle(), "was deleted")
	s.shows("host=a machine=a GiB=0 files=0,0")
	s.must(ReleaseAll(s.hosts["a"].Dir))
	if device := s.device("a"); device != "" {
		t.Errorf("%s is left", device)
	}
}

func TestAnOpenDeviceIsNotGivenToAnotherDisk(t *testing.T) {
	s := newSite(t)
	s.must(s.attach("a"))
	s.want(func(d *fleet.Disk) { d.Detaching = true })
	s.must(s.device("a").use(unix.O_RDWR, func(int) error {
		_, err := s.hosts["a"].reconcile(t.Context(), s.id)
		s.shows("host=a machine=a GiB=1 files=1,0")
		return err
	}))
	s.must(s.settle())
	s.shows("host=a machine= GiB=0 files=1,0")
}

func TestDisksThatAreAttachedTogetherAllGetADevice(t *testing.T) {
	k := newSite(t).hosts["a"]
	var attaching sync.WaitGroup
	for range 6 {
		d := fleet.Disk{ID: "vol-" + rand.Text(), Bytes: diskBytes}
		if err := os.WriteFile(k.path(d.ID), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		attaching.Go(func() {
			if _, err := k.attach(d); err != nil {
				t.Error(err)
			}
		})
	}
	attaching.Wait()
}

func TestTheDisksOfARemovedHostShowTheLossAndCanBeDeleted(t *testing.T) {
	s := newSite(t)
	s.must(s.attach("a"))
	storetest.Write(t, s.db, func(tx *store.Tx) error { return errors.Join(fleet.MarkLost(tx, "a"), fleet.RemoveHost(tx, "a")) })
	if d := s.disk(); d.MachineID != "" || !strings.Contains(d.Problem, "host a, which has been removed") {
		t.Errorf("the disk is %+v", d)
	}
	s.want(func(d *fleet.Disk) { d.Deleting = true })
	if left := storetest.Load(t, s.db, func(tx *store.Tx) ([]string, error) { return fleet.DisksOn(tx, "a") }); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}
