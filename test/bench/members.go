package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/test/harness"
)

// writeInterval is also the least that a gap between writes can be.
const writeInterval = 50 * time.Millisecond

func init() {
	benchmarks["members"] = benchMembers
	benchmarks["members-upgrade"] = benchMembersUpgrade
}

// benchMembers breaks each of the three in turn, so one of them is etcd's leader. Each writer keeps
// one connection, to a member chosen at random, and the worst of them counts.
func benchMembers(t harness.T) {
	c := harness.Start(t, harness.ThreeMembers).CreateCluster("three")
	var paused, terminated, replaced, saved, restored samples
	for _, id := range c.AwaitMembers(3) {
		paused = append(paused, longestGap(c, func() {
			c.Slipway("machine", "pause", id)
			time.Sleep(5 * time.Second)
			c.Slipway("machine", "resume", id)
		}))
		c.AwaitMembers(3)
	}
	for _, id := range c.AwaitMembers(3) {
		terminated = append(terminated, longestGap(c, func() {
			replaced.time(func() {
				c.Slipway("machine", "terminate", id)
				poll(t, "three healthy members", func() bool {
					time.Sleep(200 * time.Millisecond) // each look probes all three
					members := c.Overview().Members
					return len(members) == 3 && !slices.ContainsFunc(members, func(m operator.Member) bool { return !m.Healthy || m.ID == id })
				})
			})
		}))
	}
	saved.time(func() { c.Slipway("snapshot", "save", c.Name) })
	restored.time(func() { c.Slipway("snapshot", "restore", c.Name, "--yes") })
	report("Longest gap between writes when a member is terminated", terminated)
	report("Longest gap between writes when a member is paused", paused)
	report("Terminating a member to three healthy ones", replaced)
	report("snapshot save", saved)
	report("snapshot restore, to three healthy members", restored)
}

func longestGap(c *harness.Cluster, fault func()) (gap time.Duration) {
	var writers []*harness.Writer
	for range 4 {
		w := c.StartWriter(2 * writeInterval)
		w.AwaitWrite()
		writers = append(writers, w)
	}
	fault()
	for _, w := range writers {
		gap = max(gap, w.Stop().LongestGap)
	}
	return gap
}

func benchMembersUpgrade(t harness.T) {
	s := harness.Start(t, harness.ThreeMembers)
	var created, upgraded samples
	var c *harness.Cluster
	created.time(func() { c = s.CreateCluster("three", harness.AtVersion(fromMinor)) })
	writer := c.StartWriter(writeInterval)
	upgraded.time(func() { c.BeginUpgrade(toMinor).Await(types.UpdateStatusSuccessful) })
	writes := writer.Stop()
	report("A VPC, a role and a three-member cluster to ACTIVE", created)
	report("Three-member upgrade to Successful", upgraded)
	report("  writes acknowledged; retried once; failed again", fmt.Sprintf("%d; %d; %d", len(writes.Acknowledged), writes.Retried, len(writes.Failed)))
	report("  longest gap between writes", rounded(writes.LongestGap))
}
