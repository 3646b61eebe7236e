// Package ipam chooses IPv4 addresses within a subnet.
package ipam

import (
	"net/netip"
	"slices"
)

// AWS keeps a subnet's first four addresses and its last.
const (
	reservedAtStart = 4
	reserved        = reservedAtStart + 1
)

// Capacity is how many addresses a subnet of /28 or larger can hand out.
func Capacity(subnet netip.Prefix) int { return 1<<(32-subnet.Bits()) - reserved }

// Allocate chooses n addresses that are not used, or reports that there are too few.
//
// It prefers one unbroken run. The search starts after last, the address that was chosen most
// recently, and wraps round, so a freed address rests for as long as possible while peers
// forget their connections to it.
func Allocate(subnet netip.Prefix, used []netip.Addr, last netip.Addr, n int) ([]netip.Addr, bool) {
	free := freeAddresses(subnet, used)
	if len(free) < n {
		return nil, false
	}
	next, _ := slices.BinarySearchFunc(free, last.Next(), netip.Addr.Compare)
	if run := firstRun(free[next:], n); run != nil {
		return run, true
	}
	if run := firstRun(free, n); run != nil {
		return run, true
	}
	return slices.Clone(slices.Concat(free[next:], free[:next])[:n]), true
}

func freeAddresses(subnet netip.Prefix, used []netip.Addr) []netip.Addr {
	taken := make(map[netip.Addr]bool, len(used))
	for _, a := range used {
		taken[a] = true
	}
	a := subnet.Addr()
	for range reservedAtStart {
		a = a.Next()
	}
	free := make([]netip.Addr, 0, Capacity(subnet))
	for range Capacity(subnet) {
		if !taken[a] {
			free = append(free, a)
		}
		a = a.Next()
	}
	return free
}

func firstRun(sorted []netip.Addr, n int) []netip.Addr {
	start := 0
	for i := range sorted {
		if i > 0 && sorted[i-1].Next() != sorted[i] {
			start = i
		}
		if i+1-start == n {
			return slices.Clone(sorted[start : i+1])
		}
	}
	return nil
}
