package spool_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/machine/spool"
)

// rig writes a log and reads it back.
type rig struct {
	t    *testing.T
	root *os.Root
	at   fleet.LogPosition
	read string
	lost bool
}

func newRig(t *testing.T) *rig {
	root, err := os.OpenRoot(t.TempDir())
	r := &rig{t: t, root: root}
	r.check(err)
	t.Cleanup(func() { r.check(root.Close()) })
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) write(text string) {
	f, err := os.OpenFile(filepath.Join(r.root.Name(), "a.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	r.check(err)
	_, err = f.WriteString(text)
	r.check(err)
	r.check(f.Close())
}

func (r *rig) step(limit int64) (more bool) {
	chunk, err := spool.Read(r.root, ".", "a", r.at, limit)
	r.check(err)
	r.at, r.read, r.lost = chunk.Next, r.read+string(chunk.Lines), r.lost || chunk.Lost
	return chunk.More
}

func (r *rig) drain() {
	for more := true; more; {
		more = r.step(64)
	}
}

func TestEachLineIsReadOnceAcrossRotations(t *testing.T) {
	for seed := range uint64(20) {
		r, random, written := newRig(t), rand.New(rand.NewPCG(seed, 0)), ""
		for i := range 100 {
			line := fmt.Sprintf("%d %s\n", i, strings.Repeat("x", random.IntN(300)))
			cut := random.IntN(len(line))
			r.write(line[:cut])
			if r.step(1 + random.Int64N(200)); r.read != "" && !strings.HasSuffix(r.read, "\n") {
				t.Fatalf("seed %d: read half of a line", seed)
			}
			r.write(line[cut:])
			if written += line; random.IntN(5) == 0 {
				r.check(r.root.Rename("a.log", fmt.Sprintf("a-%03d.log", i)))
			}
		}
		if r.drain(); r.read != written || r.lost {
			t.Fatalf("seed %d: read %d bytes of %d, lost %t", seed, len(r.read), len(written), r.lost)
		}
	}
}

func TestFallingOutOfTheSpoolIsReported(t *testing.T) {
	r := newRig(t)
	r.write("one\n")
	r.drain()
	for _, line := range []string{"two\n", "three\n"} {
		r.write(line)
		r.check(r.root.Rename("a.log", "a.log.1"))
	}
	r.write("four\n")
	if r.drain(); r.read != "one\nthree\nfour\n" || !r.lost {
		t.Errorf("read %q, lost %t", r.read, r.lost)
	}
}
