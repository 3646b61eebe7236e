// Package vpcdns is a VPC's resolver. It answers the VPC's own names, and asks the host's
// resolvers about all others.
package vpcdns

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/miekg/dns"
)

const (
	ttl            = 5
	forwardTimeout = 2 * time.Second
)

// Resolver answers for one VPC.
type Resolver struct {
	// Lookup returns the addresses of one of the VPC's own names, given in lower case without its last dot.
	Lookup func(ctx context.Context, name string) ([]netip.Addr, error)
	// Upstreams lists the servers to ask about other names. With none, those names do not exist.
	Upstreams func() []string
}

// HostUpstreams lists the servers in the host's resolv.conf.
func HostUpstreams() []string {
	config, err := dns.ClientConfigFromFile("/etc/resolv.conf")
	if err != nil {
		return nil
	}
	servers := make([]string, len(config.Servers))
	for i, server := range config.Servers {
		servers[i] = net.JoinHostPort(server, config.Port)
	}
	return servers
}

// Serve answers until the caller closes both sockets.
func (r Resolver) Serve(ctx context.Context, udp net.PacketConn, tcp net.Listener) {
	handler := dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		_ = w.WriteMsg(r.answer(ctx, query, w.LocalAddr().Network())) // the client asks again
	})
	var servers sync.WaitGroup
	for _, server := range []*dns.Server{{PacketConn: udp, Handler: handler}, {Listener: tcp, Handler: handler}} {
		servers.Go(func() { _ = server.ActivateAndServe() }) // it ends only with its socket
	}
	servers.Wait()
}

func (r Resolver) answer(ctx context.Context, query *dns.Msg, network string) *dns.Msg {
	reply := new(dns.Msg).SetReply(query)
	reply.RecursionAvailable = true
	if len(query.Question) != 1 {
		return reply.SetRcode(query, dns.RcodeFormatError)
	}
	question := query.Question[0]
	addresses, err := r.Lookup(ctx, strings.ToLower(strings.TrimSuffix(question.Name, ".")))
	if err != nil {
		return reply.SetRcode(query, dns.RcodeServerFailure)
	}
	if len(addresses) == 0 {
		return r.forward(ctx, query, network, reply)
	}
	if question.Qtype == dns.TypeA {
		for _, address := range addresses {
			header := dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET, Ttl: ttl}
			reply.Answer = append(reply.Answer, &dns.A{Hdr: header, A: address.AsSlice()})
		}
	}
	return reply
}

func (r Resolver) forward(ctx context.Context, query *dns.Msg, network string, refusal *dns.Msg) *dns.Msg {
	code := dns.RcodeNameError
	for _, upstream := range r.Upstreams() {
		client := dns.Client{Net: network, Timeout: forwardTimeout}
		if reply, _, err := client.ExchangeContext(ctx, query, upstream); err == nil {
			reply.Compress = true // or it may no longer fit the client's datagram
			return reply
		}
		code = dns.RcodeServerFailure
	}
	return refusal.SetRcode(query, code)
}
