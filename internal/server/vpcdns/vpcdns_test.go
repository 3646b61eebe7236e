package vpcdns_test

import (
	"context"
	"net"
	"net/netip"
	"testing"

	"github.com/miekg/dns"

	"github.com/slipway-k8s/slipway/internal/server/vpcdns"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// serve starts a resolver that knows one name.
func serve(t *testing.T, name, address string, upstreams ...string) string {
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	udp, err := net.ListenPacket("udp", tcp.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = tcp.Close(), udp.Close() })
	go vpcdns.Resolver{
		Upstreams: func() []string { return upstreams },
		Lookup: func(_ context.Context, asked string) ([]netip.Addr, error) {
			if asked != name {
				return nil, nil
			}
			return []netip.Addr{netip.MustParseAddr(address)}, nil
		},
	}.Serve(t.Context(), udp, tcp)
	return tcp.Addr().String()
}

func TestOwnNamesAreAnsweredAndOthersPassedOn(t *testing.T) {
	outside := serve(t, "example.test", "192.0.2.1")
	online, offline := serve(t, "node.internal", "10.0.0.5", outside), serve(t, "node.internal", "10.0.0.5")
	for _, network := range []string{"udp", "tcp"} {
		for _, c := range []struct {
			server, name string
			kind         uint16
			want         string
		}{
			{online, "Node.Internal.", dns.TypeA, "10.0.0.5"},
			{online, "node.internal.", dns.TypeAAAA, "NOERROR"},
			{online, "example.test.", dns.TypeA, "192.0.2.1"},
			{online, "absent.test.", dns.TypeA, "NXDOMAIN"},
			{offline, "example.test.", dns.TypeA, "NXDOMAIN"},
			{serve(t, "", "", "127.0.0.1:1"), "example.test.", dns.TypeA, "SERVFAIL"},
		} {
			reply, _, err := (&dns.Client{Net: network}).Exchange(new(dns.Msg).SetQuestion(c.name, c.kind), c.server)
			if err != nil {
				t.Fatal(err)
			}
			got := dns.RcodeToString[reply.Rcode]
			if len(reply.Answer) > 0 {
				got = reply.Answer[0].(*dns.A).A.String()
			}
			if got != c.want {
				t.Errorf("%s over %s: got %s, want %s", c.name, network, got, c.want)
			}
		}
	}
}
