//go:build faults

package faults

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/test/harness"
)

// stage is what faults act on. A fault picks its victim by a number, so one seed gives one plan although ids differ between runs.
type stage struct {
	site     *harness.Site
	executor *harness.Host
	members  []member // by host, then id
}

type member struct {
	id   string
	host *harness.Host
}

// host is the executor's for half of all numbers.
func (s stage) host(pick int) *harness.Host {
	if pick%2 == 0 {
		return s.executor
	}
	return s.site.Hosts[pick/2%len(s.site.Hosts)]
}

// fault breaks something, and returns how to mend it, or nil if Slipway must do that.
type fault struct {
	name   string
	weight int
	inject func(s stage, pick int) (mend func())
}

func onMember(name string, weight int, inject, mend func(h *harness.Host, id string)) fault {
	return fault{name, weight, func(s stage, pick int) func() {
		m := s.members[pick%len(s.members)]
		if inject(m.host, m.id); mend == nil {
			return nil
		}
		return func() { mend(m.host, m.id) }
	}}
}

func onHost(name string, weight int, inject, mend func(*harness.Host)) fault {
	return fault{name, weight, func(s stage, pick int) func() {
		h := s.host(pick)
		if inject(h); mend == nil {
			return nil
		}
		return func() { mend(h) }
	}}
}

func onDatabase(name string, inject, mend func(*harness.Database)) fault {
	return fault{name, 1, func(s stage, _ int) func() {
		inject(s.site.Database)
		return func() { mend(s.site.Database) }
	}}
}

// A round has at most one fault of each layer. They are injected in this order and mended in the
// reverse, as terminating needs a server and a server needs the database.
var layers = [][]fault{
	{
		onMember("pause a member", 5, (*harness.Host).PauseMachine, (*harness.Host).ResumeMachine),
		onMember("kill a member", 2, (*harness.Host).KillMachine, nil),
		onMember("terminate a member", 1, func(h *harness.Host, id string) { h.Slipway("machine", "terminate", id) }, nil),
		onHost("kill a tunnel", 2, (*harness.Host).KillTunnel, nil),
	},
	{
		onHost("kill a server", 3, (*harness.Host).Kill, (*harness.Host).Restart),
		onHost("pause a server", 3, (*harness.Host).PauseServer, (*harness.Host).ResumeServer),
		onHost("cut a server off the database", 2, (*harness.Host).CutOffDatabase, (*harness.Host).Reconnect),
		onHost("partition a host", 2, (*harness.Host).Partition, (*harness.Host).Reconnect),
		onHost("power a host off", 1, (*harness.Host).PowerOff, (*harness.Host).PowerOn),
	},
	{
		onDatabase("kill the database", (*harness.Database).Kill, (*harness.Database).Start),
		onDatabase("pause the database", (*harness.Database).Pause, (*harness.Database).Resume),
		onDatabase("partition the database", (*harness.Database).Partition, (*harness.Database).Reconnect),
	},
}

// pastLease is long enough for a silent server's lease to pass to another.
const pastLease = 13 * time.Second

type strike struct {
	fault
	pick int
}

// round is some faults that overlap, and how long they last.
type round struct {
	strikes []strike
	hold    time.Duration
}

// plan has exactly n faults. It begins by pausing the executor until it is deposed, so that the shortest run has a takeover.
func plan(seed uint64, n int) []round {
	random := rand.New(rand.NewPCG(seed, 0))
	rounds := []round{{[]strike{{layers[1][1], 0}}, pastLease}}
	for n--; n > 0; {
		r, spared := round{hold: time.Duration(300+random.IntN(2500)) * time.Millisecond}, random.IntN(2*len(layers))
		if random.IntN(8) == 0 {
			r.hold, spared = pastLease, len(layers)-1 // no lease moves while the database is away
		}
		for i, layer := range layers {
			var weighted []fault
			for _, f := range layer {
				weighted = append(weighted, slices.Repeat([]fault{f}, f.weight)...)
			}
			if i != spared && n > 0 {
				r.strikes = append(r.strikes, strike{weighted[random.IntN(len(weighted))], random.IntN(6)})
				n--
			}
		}
		rounds = append(rounds, r)
	}
	return rounds
}
