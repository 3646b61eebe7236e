package capacity

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/machine/cgroup"
)

func admit(free Free) error {
	return NewGate(func(int) (Free, error) { return free, nil }).Admit(context.Background())
}

func TestRefusalNamesTheLimit(t *testing.T) {
	if err := admit(perMachine); err != nil {
		t.Errorf("exactly enough was refused: %v", err)
	}
	for text, free := range map[string]Free{
		"100 MiB of memory are free within the host's memory, and a machine needs 400": {Memory: 100 << 20, PIDs: 256, Inotify: 12},
		"7 PIDs are free within kernel.pid_max":                                        {Memory: 400 << 20, PIDs: 7, Inotify: 12},
		"3 inotify instances are free within fs.inotify.max_user_instances":            {Memory: 400 << 20, PIDs: 256, Inotify: 3},
	} {
		if err := admit(free); err == nil || !strings.Contains(err.Error(), text) || !strings.HasPrefix(err.Error(), fleet.NoCapacity) {
			t.Errorf("%+v: got %v, want a refusal with %q", free, err, text)
		}
	}
}

func TestMachinesThatBootTogetherDoNotShareTheSameRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var memory, admitted atomic.Int64
		memory.Store(1300 << 20)
		gate := NewGate(func(int) (Free, error) { return Free{Memory: memory.Load(), PIDs: 1 << 20, Inotify: 1 << 20}, nil })
		var boots sync.WaitGroup
		for range 50 {
			boots.Go(func() {
				if gate.Admit(t.Context()) == nil {
					admitted.Add(1)
					time.Sleep(growthTime / 2)
					memory.Add(-200 << 20)
				}
			})
		}
		synctest.Wait()
		if n := admitted.Load(); n != 3 {
			t.Errorf("%d machines began to boot at once, want 3", n)
		}
		boots.Wait()
		if n := admitted.Load(); n != 5 {
			t.Errorf("%d machines of 200 MiB were admitted, want the 5 that found 400 MiB free", n)
		}
	})
}

func TestTheTightestCgroupAboveTheMachinesIsTheLimit(t *testing.T) {
	for limit, files := range map[string]map[string]string{
		"memory.max":                  {"memory.max": "1073741824", "memory.current": "1073741824", "memory.stat": "anon 1\ninactive_file 104857600\nactive_file 104857600"},
		"slice/memory.limit_in_bytes": {"slice/memory.limit_in_bytes": "314572800", "slice/memory.usage_in_bytes": "209715200", "slice/memory.stat": "inactive_file 9\ntotal_inactive_file 104857600"},
		"slice/pids.max":              {"slice/unit/pids.max": "max", "slice/pids.max": "300", "slice/pids.current": "100", "pids.max": "9000", "pids.current": "100"},
	} {
		mount := t.TempDir()
		base := filepath.Join(mount, "slice", "unit")
		if err := os.MkdirAll(base, 0o755); err != nil {
			t.Fatal(err)
		}
		for name, content := range files {
			if err := os.WriteFile(filepath.Join(mount, name), []byte(content+"\n"), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		short := Free{Memory: 1 << 40, PIDs: 1 << 20, Inotify: 12}.within(cgroup.Layout{{Mount: mount, Base: base}}).Lacks(1)
		path := filepath.Join(mount, limit)
		if short == nil || !strings.HasPrefix(short.Problem, "200 ") || !strings.Contains(short.Problem, path) || !strings.Contains(short.Fix, path) {
			t.Errorf("got %+v, want 200 free within %s", short, path)
		}
	}
}
