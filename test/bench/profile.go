package main

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// program names a process by its file, and one of Slipway's own by its command too.
func (p process) program() string {
	words := strings.Fields(p.command)
	if len(words) == 0 {
		return "ended"
	}
	name := filepath.Base(words[0])
	if len(words) > 2 && words[1] == "internal" {
		return name + " " + words[2]
	}
	return name
}

// busiest lists the programs that took most of the CPU between two readings, with their shares of one core.
// A program's share includes the children that it waited for, such as a shim's runc and kube-proxy's nft.
func busiest(before, after []process, wall time.Duration) string {
	const listed = 8
	spent := map[string]time.Duration{}
	for _, p := range after {
		spent[p.program()] += p.cpu
	}
	for _, p := range before {
		spent[p.program()] -= p.cpu
	}
	share := func(cpu time.Duration) float64 { return 100 * cpu.Seconds() / wall.Seconds() }
	programs := slices.SortedFunc(maps.Keys(spent), func(a, b string) int { return cmp.Compare(spent[b], spent[a]) })
	var shares []string
	for _, name := range programs[:min(listed, len(programs))] {
		shares = append(shares, fmt.Sprintf("%s %.1f", name, share(spent[name])))
	}
	return fmt.Sprintf("%.0f%%: %s", share(total(after).cpu-total(before).cpu), strings.Join(shares, ", "))
}
