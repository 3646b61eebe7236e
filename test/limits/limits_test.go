//go:build slow

package limits

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/host/machine/cgroup"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/test/harness"
)

const (
	memoryCap = 256 * mebibyte
	senders   = 8
	// hoarders together offer twice the cap.
	hoarders = 2 * memoryCap / mebibyte
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestBadInputIsRefusedUnderAMemoryCapWhileOthersAreServed(t *testing.T) {
	group := cappedGroup(t)
	s := harness.Start(t, Forward)
	harness.Check(t, group.Add(s.Process().PID()))
	served := keepCalling(t, s)

	var slow sync.WaitGroup
	defer slow.Wait()
	for _, in := range Slow(t, s) {
		slow.Go(func() {
			before, began := served.Load(), time.Now()
			sendAtOnce(t, s, in, senders, in.Check)
			if took := time.Since(began); took < in.Patience {
				t.Errorf("%s: refused after only %s", in.Name, took)
			}
			if in.Patience > 0 && served.Load() == before {
				t.Errorf("%s: nobody else was served meanwhile", in.Name)
			}
		})
	}
	for _, in := range Oversized(t, s) {
		sendAtOnce(t, s, in, senders, in.Check)
		if s.Process().Ended() {
			t.Fatalf("%s ended the server: %v", in.Name, s.Process().Wait().Code)
		}
	}

	hoard := Hoard()
	var turnedAway atomic.Int32
	sendAtOnce(t, s, hoard, hoarders, func(answer string) error {
		if strings.HasPrefix(answer, "503") {
			turnedAway.Add(1)
			return nil
		}
		return hoard.Check(answer)
	})
	if turnedAway.Load() == 0 {
		t.Error("no large body was turned away")
	}
	whole := Input{Name: "a large body, once the others have gone", Refusal: "Authentication Token", Bytes: append(hoard.Bytes, 'a')}
	sendAtOnce(t, s, whole, senders, whole.Check)
}

func sendAtOnce(t *testing.T, s *harness.Server, in Input, n int, check func(answer string) error) {
	var all sync.WaitGroup
	var once sync.Once
	for range n {
		all.Go(func() {
			answer, err := in.Send(s)
			if err = errors.Join(err, check(answer)); err != nil {
				once.Do(func() { t.Error(err) })
			}
		})
	}
	all.Wait()
}

// keepCalling reads and writes as an ordinary client until the test ends, and counts the answers.
func keepCalling(t *testing.T, s *harness.Server) *atomic.Int64 {
	var served atomic.Int64
	var calling sync.WaitGroup
	t.Cleanup(calling.Wait)
	client := s.STS()
	calling.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(50 * time.Millisecond) {
			_, readErr := client.GetCallerIdentity(context.Background(), nil)
			_, writeErr := client.GetSessionToken(context.Background(), nil)
			if err := errors.Join(readErr, writeErr); err != nil {
				t.Errorf("an ordinary client: %v", err)
				return
			}
			served.Add(1)
		}
	})
	return &served
}

// cappedGroup makes a cgroup in which the kernel kills a process that goes past memoryCap.
func cappedGroup(t *testing.T) cgroup.Group {
	layout, err := cgroup.Detect()
	harness.Check(t, err)
	group := layout.Group(fmt.Sprint("slipway-limits-", os.Getpid()), "server")
	harness.Check(t, group.Create())
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
		defer cancel()
		harness.Check(t, group.Remove(ctx))
	})
	set := func(name string, value int) (found bool) {
		for _, dir := range group {
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				harness.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(strconv.Itoa(value)), 0))
				found = true
			}
		}
		return found
	}
	if !set("memory.max", memoryCap) && !set("memory.limit_in_bytes", memoryCap) {
		t.Fatalf("none of %v can cap memory", group)
	}
	set("memory.swap.max", 0)
	set("memory.swappiness", 0)
	return group
}
