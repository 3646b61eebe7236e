package ipam

import (
	"flag"
	"net/netip"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

var subnet = netip.MustParsePrefix("10.0.0.0/28")

func hosts(numbers ...byte) (addresses []netip.Addr) {
	for _, n := range numbers {
		addresses = append(addresses, netip.AddrFrom4([4]byte{10, 0, 0, n}))
	}
	return addresses
}

func TestAllocate(t *testing.T) {
	for name, c := range map[string]struct {
		used, want []netip.Addr
		last       netip.Addr
	}{
		"starts after the reserved addresses": {want: hosts(4, 5)},
		"lets freed addresses rest":           {last: hosts(9)[0], want: hosts(10, 11)},
		"skips a gap that is too small":       {used: hosts(5), want: hosts(6, 7)},
		"wraps round for a whole run":         {used: hosts(13), last: hosts(13)[0], want: hosts(4, 5)},
		"gathers what is left":                {used: hosts(5, 6, 7, 8, 10, 11, 12, 13), last: hosts(8)[0], want: hosts(9, 14, 4)},
	} {
		if got, _ := Allocate(subnet, c.used, c.last, len(c.want)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestNoAddressIsReservedOrHandedOutTwice(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	usable := hosts(4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14)
	rapid.Check(t, func(t *rapid.T) {
		used := rapid.SliceOfDistinct(rapid.SampledFrom(usable), rapid.ID).Draw(t, "used")
		n := rapid.IntRange(1, 12).Draw(t, "n")
		got, ok := Allocate(subnet, used, rapid.SampledFrom(usable).Draw(t, "last"), n)
		if ok != (len(used)+n <= len(usable)) || ok && len(got) != n {
			t.Fatalf("got %v, %v", got, ok)
		}
		for _, a := range got {
			if slices.Contains(used, a) || !slices.Contains(usable, a) {
				t.Fatalf("handed out %s", a)
			}
			used = append(used, a)
		}
	})
}
