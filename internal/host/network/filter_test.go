package network

import (
	"context"
	"flag"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"pgregory.net/rapid"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/fleet/topology"
	"github.com/slipway-k8s/slipway/internal/host/network/ruleset"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

var (
	addr, prefix = netip.MustParseAddr, netip.MustParsePrefix

	vpcBlock   = prefix("10.0.0.0/16")
	probePorts = []int{80, 443}
	// outside is on the loopback of the tests' own namespace, which stands for the host.
	outside = addr("198.51.100.7")
)

// lab is a router with three machines in two subnets. Everything in it accepts connections to probePorts.
type lab struct {
	*Router
	nics       []topology.Interface
	namespaces map[netip.Addr]*os.File
}

func listenAt(t *testing.T, address netip.Addr) error {
	if err := netlink.AddrReplace(loopback(), &netlink.Addr{IPNet: single(address)}); err != nil {
		return err
	}
	for _, port := range probePorts {
		l, err := net.Listen("tcp4", net.JoinHostPort(address.String(), strconv.Itoa(port)))
		if err != nil {
			return err
		}
		t.Cleanup(func() { _ = l.Close() })
		go func() {
			for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
				_ = conn.Close()
			}
		}()
	}
	return nil
}

func newLab(t *testing.T) *lab {
	l := &lab{Router: newRouter(t), namespaces: map[netip.Addr]*os.File{}, nics: []topology.Interface{
		{ID: "a", SubnetID: "0", Address: addr("10.0.0.4"), Secondary: []netip.Addr{addr("10.0.0.5")}},
		{ID: "b", SubnetID: "0", Address: addr("10.0.0.6")},
		{ID: "c", SubnetID: "1", Address: addr("10.0.1.4"), Secondary: []netip.Addr{addr("10.0.1.5")}},
	}}
	for _, nic := range l.nics {
		namespace, err := newNamespace()
		check.OK(t, err)
		t.Cleanup(func() { _ = namespace.Close() })
		check.OK(t, l.Connect(fleet.Machine{ID: nic.ID, Address: nic.Address, PodAddresses: nic.Secondary}, namespace))
		for _, address := range nic.Addresses() {
			l.namespaces[address] = namespace
			check.OK(t, inside(namespace, func() error { return listenAt(t, address) }))
		}
	}
	check.OK(t, listenAt(t, outside))
	ended := make(chan error, 1)
	go func() { ended <- l.Egress(t.Context(), vpcBlock) }()
	t.Cleanup(func() { <-ended })
	for inside(l.namespace, func() error { _, err := netlink.RouteGet(outside.AsSlice()); return err }) != nil {
		select {
		case err := <-ended:
			close(ended)
			t.Fatal(err)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return l
}

// connects is patient only if the connection is expected to work, so a slow host cannot fail a test.
func (l *lab) connects(f topology.Flow, expected bool) bool {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: f.From.AsSlice()}, Timeout: 4 * time.Millisecond}
	if expected {
		dialer.Timeout = 20 * time.Second
	}
	return inside(l.namespaces[f.From], func() error {
		conn, err := dialer.Dial("tcp4", net.JoinHostPort(f.To.String(), strconv.Itoa(f.Port)))
		if err == nil {
			_ = conn.Close()
		}
		return err
	}) == nil
}

// open is a network that allows all, with a public subnet 0 and a subnet 1 behind a NAT gateway in subnet 2.
func (l *lab) open() topology.Network {
	all, everywhere := topology.Ports{Protocol: topology.AnyProtocol}, prefix("0.0.0.0/0")
	n := topology.Network{VPC: topology.VPC{ID: "vpc", CIDR: vpcBlock, InternetGateway: "igw"}}
	for _, nic := range l.nics {
		nic.GroupIDs, nic.PublicAddress = []string{"0"}, addr("198.18.0.1")
		n.Interfaces = append(n.Interfaces, nic)
	}
	n.Interfaces = append(n.Interfaces, topology.Interface{ID: "nat", SubnetID: "2", Address: addr("10.0.2.4"), PublicAddress: addr("198.18.0.2")})
	for _, id := range []string{"0", "1", "2"} {
		n.Subnets = append(n.Subnets, topology.Subnet{ID: id, CIDR: prefix("10.0." + id + ".0/24"), ACLID: id, RouteTableID: id})
		n.Routes = append(n.Routes, topology.Route{TableID: id, Destination: everywhere, Target: "igw"})
		for _, egress := range []bool{false, true} {
			n.Entries = append(n.Entries, topology.Entry{ACLID: id, Egress: egress, Number: 100, Allow: true, CIDR: everywhere, Ports: all})
		}
	}
	n.Routes[1].Target, n.Routes[1].NATInterface = "nat", "nat"
	n.Rules = []topology.Rule{{GroupID: "0", CIDR: everywhere, Ports: all}, {GroupID: "0", Egress: true, CIDR: everywhere, Ports: all}}
	return n
}

func pick[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

// draw disturbs the open network in every part.
func (l *lab) draw(t *rapid.T) topology.Network {
	n := l.open()
	block := func() netip.Prefix {
		return prefix(pick(t, "block", "0.0.0.0/0", "10.0.0.0/16", "10.0.0.0/24", "10.0.1.0/24", "10.0.0.5/32", "198.51.100.0/24"))
	}
	// No range divides the ephemeral ports, for which a verdict would depend on the kernel's choice.
	ports := func() topology.Ports {
		return pick(t, "ports", []topology.Ports{
			{Protocol: topology.AnyProtocol}, {Protocol: topology.TCP, From: 80, To: 80}, {Protocol: topology.TCP, From: 81, To: 443},
			{Protocol: topology.TCP, From: 1024, To: 65535}, {Protocol: topology.UDP, From: 0, To: 65535}, {Protocol: 50, From: -1, To: -1},
			{Protocol: topology.ICMP, From: 8, To: -1}, {Protocol: topology.ICMP, From: 3, To: 4}, {Protocol: topology.ICMP, From: -1, To: -1},
		}...)
	}
	for i := range l.nics {
		n.Interfaces[i].GroupIDs = pick(t, "groups", []string{"0"}, []string{"1"}, []string{"2"}, []string{"1", "2"}, []string{"0", "2"})
	}
	for i := range n.Interfaces {
		n.Interfaces[i].PublicAddress = pick(t, "public", n.Interfaces[i].PublicAddress, n.Interfaces[i].PublicAddress, netip.Addr{})
	}
	for range pick(t, "rules", 12, 6, 20) {
		r := topology.Rule{GroupID: pick(t, "group", "1", "2"), Egress: pick(t, "egress", false, true), Ports: ports()}
		if r.PeerGroupID = pick(t, "peer", "", "", "0", "1", "2", "unused"); r.PeerGroupID == "" {
			r.CIDR = block()
		}
		n.Rules = append(n.Rules, r)
	}
	n.Entries = n.Entries[pick(t, "ACL sides without a default", 0, 0, 0, 1):]
	for range pick(t, "entries", 3, 0, 8) {
		e := topology.Entry{ACLID: pick(t, "acl", "0", "1", "2"), Egress: pick(t, "egress", false, true), Allow: pick(t, "allow", false, true), CIDR: block(), Ports: ports()}
		n.Entries = append([]topology.Entry{e}, n.Entries...)
	}
	for _, id := range []string{"0", "1", "2"} {
		if r := pick(t, "route", []topology.Route{{}, {}, {}, {Target: "igw"}, {Target: "gone"}, {Target: "nat", NATInterface: "nat"}}...); r.Target != "" {
			r.TableID, r.Destination = id, prefix("198.51.100.0/24")
			n.Routes = append(n.Routes, r)
		}
	}
	n.InternetGateway = pick(t, "gateway", "igw", "igw", "igw", "igw", "")
	n.APIServers = []topology.APIServer{{Members: []netip.AddrPort{netip.MustParseAddrPort("10.0.0.6:443")}, Access: topology.Access{
		PrivateOff: pick(t, "private off", false, true), PublicCIDRs: pick(t, "cidrs", nil, []netip.Prefix{prefix("198.18.0.2/32")}),
	}}}
	return n
}

func TestTheKernelAgreesWithEveryVerdict(t *testing.T) {
	check.OK(t, flag.Set("rapid.seed", "1"))
	check.OK(t, flag.Set("rapid.checks", "30"))
	check.OK(t, flag.Set("rapid.nofailfile", "true"))
	l, seen := newLab(t), map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		n := l.draw(t)
		if err := l.Filter(context.Background(), ruleset.Compile(n)); err != nil {
			t.Fatal(err)
		}
		inVPC := []netip.Addr{addr("10.0.0.4"), addr("10.0.0.5"), addr("10.0.0.6"), addr("10.0.1.4"), addr("10.0.1.5")}
		for _, from := range inVPC {
			for _, to := range append(inVPC, outside) {
				for _, port := range probePorts {
					f := topology.Flow{From: from, To: to, Protocol: topology.TCP, Port: port}
					v := n.Judge(f)
					if got := l.connects(f, v.Allowed()); got != v.Allowed() {
						t.Fatalf("%v connects: %t, against the verdict %+v\n%s", f, got, v, ruleset.Compile(n))
					}
					seen[fmt.Sprint("outside: ", to == outside, ", allowed: ", v.Allowed())]++
				}
			}
		}
	})
	if t.Log(seen); len(seen) != 4 {
		t.Errorf("the networks drawn gave only %v", seen)
	}
}

func TestNothingLeavesForTheHostItselfOrForTheVPCsOwnBlock(t *testing.T) {
	l := newLab(t)
	check.OK(t, l.Filter(t.Context(), ruleset.Compile(l.open())))
	linkLocal, ownBlock := addr("169.254.77.1"), addr("10.0.9.9")
	for _, address := range []netip.Addr{linkLocal, ownBlock, addr("127.0.0.1")} {
		check.OK(t, listenAt(t, address))
	}
	from := l.nics[0].Address
	if !l.connects(topology.Flow{From: from, To: outside, Port: 80}, true) {
		t.Fatal("the way out does not work at all")
	}
	for _, to := range []netip.Addr{linkLocal, ownBlock, egressGateway} {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		_, serverErr := l.Dial(ctx, "tcp", netip.AddrPortFrom(to, 80))
		cancel()
		machineErr := inside(l.namespaces[from], func() error {
			_, err := net.DialTimeout("tcp4", to.String()+":80", 200*time.Millisecond)
			return err
		})
		if serverErr == nil || machineErr == nil {
			t.Errorf("dialling %s: the server got %v and a machine %v; want two errors", to, serverErr, machineErr)
		}
	}
}

func TestRevokingStopsNewConnectionsAndKeepsOpenOnes(t *testing.T) {
	l := newLab(t)
	n := l.open()
	check.OK(t, l.Filter(t.Context(), ruleset.Compile(n)))
	var client, server net.PacketConn
	for address, conn := range map[string]*net.PacketConn{"10.0.0.4": &client, "10.0.1.4": &server} {
		check.OK(t, inside(l.namespaces[addr(address)], func() (err error) {
			*conn, err = net.ListenPacket("udp4", address+":9")
			return err
		}))
		t.Cleanup(func() { _ = (*conn).Close() })
	}
	exchange := func() {
		send(t, client, server, "question")
		wantNext(t, server, "question from 10.0.0.4")
		send(t, server, client, "answer")
		wantNext(t, client, "answer from 10.0.1.4")
	}
	exchange()
	n.Rules = nil
	check.OK(t, l.Filter(t.Context(), ruleset.Compile(n)))
	exchange()
	if l.connects(topology.Flow{From: addr("10.0.0.4"), To: addr("10.0.1.4"), Port: 80}, false) {
		t.Error("a new connection got through without a rule")
	}
	conn, err := l.Dial(t.Context(), "tcp", netip.MustParseAddrPort("10.0.1.4:80"))
	check.OK(t, err)
	check.OK(t, conn.Close())
}
