package agent

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

func TestAHostIsLostOnlyWhenNothingOfItAnswers(t *testing.T) {
	for seen, want := range map[evidence]fleet.HostState{
		{fleet.HostLive, false, time.Second, time.Hour}:  fleet.HostLive,
		{fleet.HostLive, true, time.Hour, time.Hour}:     fleet.HostSilent, // nobody has probed its machines yet
		{fleet.HostSilent, true, time.Hour, time.Second}: fleet.HostSilent,
		{fleet.HostSilent, true, time.Second, time.Hour}: fleet.HostSilent,
		{fleet.HostSilent, true, lostAfter, lostAfter}:   fleet.HostLost,
		{fleet.HostLost, false, 0, 0}:                    fleet.HostLost,
	} {
		if got := seen.verdict(); got != want {
			t.Errorf("%+v is %s, want %s", seen, got, want)
		}
	}
}

func TestASharedAddressLeadsToTheMachineThatShouldRun(t *testing.T) {
	at := func(last byte) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, 0, last}) }
	hosts := []fleet.Host{{Name: "here", Number: 1}, {Name: "b", Number: 2}, {Name: "c", Number: 3}}
	span := planSpan(7, "here", hosts, []fleet.Machine{
		{Host: "b", Address: at(1), Desired: fleet.Stop}, {Host: "here", Address: at(1), Desired: fleet.Run},
		{Host: "c", Address: at(2), PodAddresses: []netip.Addr{at(3)}, Desired: fleet.Run}, {Host: "b", Address: at(2), Desired: fleet.Destroy},
		{Host: "b", Address: at(4), Desired: fleet.Destroy},
	})
	if got, want := fmt.Sprint(span), "{7 [2 3] map[10.0.0.2:3 10.0.0.3:3 10.0.0.4:2]}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
