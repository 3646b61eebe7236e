package console

import (
	"cmp"
	"slices"
)

// Cluster is a cluster with its machines.
type Cluster struct {
	ID, Name, Account, Region string
	Version, Endpoint, VPC    string
	Executor                  string // the host that runs its reconcilers
	State                     State
	Issue                     string
	Tags                      map[string]string
	Members                   []Member
	Nodes                     []Node
	Nodegroups                []Nodegroup

	// Observe sets these.
	Observed    bool   // whether the pods are known
	Silence     string // why they are not, if they should be
	Unscheduled []Pod
}

// Member is a machine of a control plane.
type Member struct {
	ID, Zone, Host, Address string
	State                   State
	Problem                 string
}

// Node is a worker, or a Node that has outlived its worker and so has no ID.
type Node struct {
	ID, Name, Zone                   string
	Nodegroup, InstanceType, Version string
	State                            State
	Problem                          string
	Pods                             []Pod
}

// Nodegroup is a managed node group.
type Nodegroup struct {
	Name, Release     string
	State             State
	Min, Max, Desired int
	Rolling           bool
	Issues            []string
}

// Zone is the part of a cluster that is in one availability zone. Its name is empty for what is in none yet.
type Zone struct {
	Name    string
	Members []Member
	Nodes   []Node
}

// Zones sorts the machines into their zones, in an order that does not change as they do.
func (c Cluster) Zones() []Zone {
	var zones []Zone
	in := func(name string) *Zone {
		i := slices.IndexFunc(zones, func(z Zone) bool { return z.Name == name })
		if i < 0 {
			i, zones = len(zones), append(zones, Zone{Name: name})
		}
		return &zones[i]
	}
	for _, m := range c.Members {
		z := in(m.Zone)
		z.Members = append(z.Members, m)
	}
	// By length first, ip-10-0-0-5 comes before ip-10-0-0-21.
	byName := func(a, b Node) int { return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name)) }
	for _, n := range slices.SortedFunc(slices.Values(c.Nodes), byName) {
		z := in(n.Zone)
		z.Nodes = append(z.Nodes, n)
	}
	slices.SortFunc(zones, func(a, b Zone) int { return cmp.Compare(cmp.Or(a.Name, "~"), cmp.Or(b.Name, "~")) })
	return zones
}

// Pods lists every pod, in the order of SortPods.
func (c Cluster) Pods() []Pod {
	all := slices.Clone(c.Unscheduled)
	for _, n := range c.Nodes {
		all = append(all, n.Pods...)
	}
	SortPods(all)
	return all
}

// Rolling reports whether a node group has a rollout under way.
func (c Cluster) Rolling() bool {
	return slices.ContainsFunc(c.Nodegroups, func(g Nodegroup) bool { return g.Rolling })
}

// Path is the address of the cluster's first page.
func (c Cluster) Path() string { return Prefix + "clusters/" + c.ID }
