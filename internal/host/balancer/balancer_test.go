package balancer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/fleet/topology"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// loopRouter stands the address 127.9.0.N in for 10.0.0.N.
type loopRouter struct{}

func looped(addr netip.AddrPort) string {
	return fmt.Sprintf("127.9.0.%d:%d", addr.Addr().As4()[3], addr.Port())
}

func (loopRouter) ListenAt(addr netip.AddrPort) (net.Listener, error) {
	return net.Listen("tcp4", looped(addr))
}

func (loopRouter) DialFrom(ctx context.Context, _ netip.Addr, to netip.AddrPort) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp4", looped(to))
}

func inVPC(last byte) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, 0, last}) }

const targetPort = 9000

// publicView has the targets a and b, which admit the balancer's group. That admits everyone.
func publicView() View {
	everywhere, all := netip.MustParsePrefix("0.0.0.0/0"), topology.Ports{Protocol: topology.AnyProtocol}
	nic := func(last byte, group string) topology.Interface {
		return topology.Interface{ID: fmt.Sprint(last), SubnetID: "subnet", Address: inVPC(last), GroupIDs: []string{group}}
	}
	return View{
		Balancer: fleet.Balancer{
			Public: true, Loopback: netip.MustParseAddr("127.100.0.1"), Idle: time.Minute,
			Nodes: []fleet.BalancerNode{{Zone: "z", Address: inVPC(5)}}, Listeners: []fleet.Listener{{Port: 8000, TargetPort: targetPort}},
			Pools: []fleet.Pool{{
				Targets: []fleet.Target{{Machine: "a", Zone: "z"}, {Machine: "b", Zone: "z"}},
				Check:   fleet.HealthCheck{Port: targetPort, Interval: 20 * time.Millisecond, Timeout: time.Minute, Passes: 2, Failures: 2},
			}},
		},
		Machines: map[string]Machine{"a": {Address: inVPC(10)}, "b": {Address: inVPC(11)}},
		VPC: topology.Network{
			VPC:        topology.VPC{InternetGateway: "igw"},
			Subnets:    []topology.Subnet{{ID: "subnet"}},
			Interfaces: []topology.Interface{nic(5, "sg-lb"), nic(10, "sg-nodes"), nic(11, "sg-nodes")},
			Routes:     []topology.Route{{Destination: everywhere, Target: "igw"}},
			Entries:    []topology.Entry{{Allow: true, CIDR: everywhere, Ports: all}, {Egress: true, Allow: true, CIDR: everywhere, Ports: all}},
			Rules: []topology.Rule{
				{GroupID: "sg-lb", CIDR: everywhere, Ports: all}, {GroupID: "sg-nodes", PeerGroupID: "sg-lb", Ports: all},
				{GroupID: "sg-lb", Egress: true, CIDR: everywhere, Ports: all},
			},
		},
	}
}

// serveName answers each connection, once its client has finished, with a name and what the client sent.
func serveName(t *testing.T, name string, last byte) net.Listener {
	l, err := loopRouter{}.ListenAt(netip.AddrPortFrom(inVPC(last), targetPort))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go func() {
				sent, _ := io.ReadAll(conn)
				_, _ = conn.Write(append([]byte(name), sent...))
				_ = conn.Close()
			}()
		}
	}()
	return l
}

func run(t *testing.T, v View, states string) *Balancer {
	b := New(t.Context(), loopRouter{}, func() {})
	t.Cleanup(b.Close)
	follow(t, b, v, states)
	return b
}

func follow(t *testing.T, b *Balancer, v View, states string) {
	t.Helper()
	if _, err := b.Follow(v); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		var got []string
		for _, target := range b.Report().Targets {
			got = append(got, string(target.State))
		}
		if strings.Join(got, " ") == states {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("the targets are %+v, want %s", b.Report().Targets, states)
		}
	}
}

// ask joins the answers to two connections in a row. One that is refused or reset adds nothing.
func ask(address string) (answers string) {
	for range 2 {
		if conn, err := net.Dial("tcp4", address); err == nil {
			_ = conn.(*net.TCPConn).CloseWrite()
			answer, _ := io.ReadAll(conn)
			answers += string(answer)
			_ = conn.Close()
		}
	}
	return answers
}

func TestConnectionsGoInTurnToTheTargetsThatAnswer(t *testing.T) {
	a, v := serveName(t, "a", 10), publicView()
	serveName(t, "b", 11)
	b := run(t, v, "healthy healthy")
	if got := ask("127.0.0.1:8000"); got != "ab" && got != "ba" {
		t.Errorf("both targets are up, and the answers are %q", got)
	}
	_ = a.Close()
	if got := ask("127.100.0.1:8000"); got != "bb" {
		t.Errorf("one target has just gone, and the answers are %q", got)
	}
	follow(t, b, v, "unhealthy healthy")
}

func TestSecurityGroupsAndRoutesDecide(t *testing.T) {
	serveName(t, "a", 10)
	serveName(t, "a", 11)
	network := func(v *View, clients string) {
		v.Pools[0].KeepsClient, v.VPC.Interfaces[0].GroupIDs = true, nil
		v.VPC.Rules = append(v.VPC.Rules, topology.Rule{GroupID: "sg-nodes", CIDR: netip.MustParsePrefix(clients), Ports: topology.Ports{Protocol: topology.AnyProtocol}})
	}
	for name, c := range map[string]struct {
		edit            func(*View)
		states, answers string
	}{
		"the balancer's group admits nobody": {func(v *View) { v.VPC.Rules = v.VPC.Rules[1:] }, "healthy healthy", ""},
		"the balancer's group has no way on": {func(v *View) { v.VPC.Rules = v.VPC.Rules[:2] }, "unhealthy unhealthy", ""},
		"the targets' group admits nobody":   {func(v *View) { v.VPC.Rules[1].PeerGroupID = "sg-other" }, "unhealthy unhealthy", ""},
		"the subnet is private":              {func(v *View) { v.VPC.Routes = nil }, "healthy healthy", ""},
		"the ACL drops the replies":          {func(v *View) { v.VPC.Entries[1].Allow = false }, "healthy healthy", ""},
		"the targets admit only the VPC":     {func(v *View) { network(v, "10.0.0.0/16") }, "healthy healthy", ""},
		"the targets admit everyone":         {func(v *View) { network(v, "0.0.0.0/0") }, "healthy healthy", "aa"},
		"the checks fail":                    {func(v *View) { v.Pools[0].Check.Port++ }, "unhealthy unhealthy", ""},
		"the checks fail, and it fails open": {func(v *View) { v.Pools[0].Check.Port++; v.Pools[0].FailsOpen = true }, "unhealthy unhealthy", "aa"},
	} {
		t.Run(name, func(t *testing.T) {
			v := publicView()
			c.edit(&v)
			if run(t, v, c.states); ask("127.0.0.1:8000") != c.answers {
				t.Errorf("the answers are not %q", c.answers)
			}
		})
	}
}

func TestTheProxyProtocolNamesTheClient(t *testing.T) {
	serveName(t, "a", 10)
	for version, want := range map[fleet.ProxyHeader]string{
		fleet.ProxyV1: "aPROXY TCP4 203.0.113.1 10.0.0.5 ",
		fleet.ProxyV2: "a\r\n\r\n\x00\r\nQUIT\n\x21\x11\x00\x0c\xcb\x00\x71\x01\x0a\x00\x00\x05",
	} {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			v := publicView()
			v.Listeners[0].Header = version
			run(t, v, "healthy unhealthy")
			if got := ask("127.0.0.1:8000"); !strings.HasPrefix(got, want) {
				t.Errorf("the target got %q", got)
			}
		})
	}
}

func TestATakenPortLeavesTheBalancerAnAddress(t *testing.T) {
	serveName(t, "a", 10)
	squatter, err := net.Listen("tcp4", ":8000")
	if err != nil {
		t.Fatal(err)
	}
	v := publicView()
	b := New(t.Context(), elsewhereRouter{}, func() {})
	t.Cleanup(b.Close)
	follow(t, b, v, "healthy unhealthy")
	if e := b.Report().Entrances[0]; e.Address.Addr() != v.Loopback || !strings.Contains(e.Problem, "in use") || ask(e.Address.String()) != "aa" {
		t.Errorf("the entrance is %+v", e)
	}
	_ = squatter.Close()
	if follow(t, b, v, "healthy unhealthy"); ask("127.0.0.1:8000") != "aa" {
		t.Error("the balancer did not take the port once it was free")
	}
}

// elsewhereRouter's ports are not the host's, as a real router's are not.
type elsewhereRouter struct{ loopRouter }

func (r elsewhereRouter) ListenAt(addr netip.AddrPort) (net.Listener, error) {
	return r.loopRouter.ListenAt(netip.AddrPortFrom(addr.Addr(), 0))
}

func TestASilentConnectionEnds(t *testing.T) {
	serveName(t, "a", 10)
	v := publicView()
	v.Idle = 50 * time.Millisecond
	run(t, v, "healthy unhealthy")
	began := time.Now()
	conn, err := net.Dial("tcp4", "127.0.0.1:8000")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(began.Add(time.Minute))
	if _, err := io.ReadAll(conn); err != nil || time.Since(began) < v.Idle {
		t.Errorf("it ended after %s with %v", time.Since(began), err)
	}
}

func TestATargetsResetReachesTheClient(t *testing.T) {
	l, err := loopRouter{}.ListenAt(netip.AddrPortFrom(inVPC(10), targetPort))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			_, _ = conn.Read(make([]byte, 1))
			_, _ = conn.(*net.TCPConn).SetLinger(0), conn.Close()
		}
	}()
	run(t, publicView(), "healthy unhealthy")
	conn, err := net.Dial("tcp4", "127.0.0.1:8000")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_, _ = conn.Write([]byte("?"))
	if _, err := io.ReadAll(conn); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("the stream ended with %v", err)
	}
}

func TestThresholds(t *testing.T) {
	// A result is + or -, and a state is the first letter of healthy, or of bad or new.
	for results, want := range map[string]string{"+": "h", "--+": "nnh", "+--+---": "hhhhhhb", "+---+-++": "hhhbbbbh", "---+": "nnbh"} {
		h, got := health{state: fleet.Unchecked}, ""
		for _, result := range results {
			h = h.after(fleet.HealthCheck{Passes: 2, Failures: 3}, map[rune]error{'-': errors.New("no")}[result])
			got += map[fleet.TargetState]string{fleet.Unchecked: "n", fleet.Healthy: "h", fleet.Unhealthy: "b"}[h.state]
		}
		if got != want {
			t.Errorf("%s gives %s, want %s", results, got, want)
		}
	}
}
