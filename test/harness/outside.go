package harness

import "github.com/vishvananda/netlink"

// OutsideAddress stands for the internet, which pods reach if their server is not offline.
const OutsideAddress = "198.51.100.7"

// HoldOutsideAddress puts OutsideAddress on the loopback of the tests' own network namespace until the test ends.
func HoldOutsideAddress(t T) {
	t.Helper()
	requireIsolation(t)
	lo, err := netlink.LinkByName("lo")
	Check(t, err)
	address, err := netlink.ParseAddr(OutsideAddress + "/32")
	Check(t, err)
	Check(t, netlink.AddrReplace(lo, address))
	t.Cleanup(func() { Check(t, netlink.AddrDel(lo, address)) })
}
