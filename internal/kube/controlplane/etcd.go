package controlplane

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

const etcdHealthURL = "http://127.0.0.1:2381"

var etcdURL = fmt.Sprintf("https://127.0.0.1:%d", fleet.EtcdClientPort)

// etcd also takes clients on the member's address, where its host applies orders. Only the etcd authority's certificates open it.
func (m Member) etcd() fleet.Program {
	peer := fleet.EtcdPeerURL(m.Address)
	p := program(Etcd,
		"--name="+m.ID,
		"--data-dir="+fleet.EtcdDataDir,
		"--listen-client-urls="+etcdURL+",https://"+netip.AddrPortFrom(m.Address, fleet.EtcdClientPort).String(),
		"--advertise-client-urls="+etcdURL,
		"--listen-metrics-urls="+etcdHealthURL,
		"--listen-peer-urls="+peer,
		"--initial-advertise-peer-urls="+peer,
		"--initial-cluster="+m.initialCluster(),
		"--client-cert-auth", "--trusted-ca-file="+etcdCA.cert(), "--cert-file="+etcdServer.cert(), "--key-file="+etcdServer.key(),
		"--peer-client-cert-auth", "--peer-trusted-ca-file="+etcdCA.cert(), "--peer-cert-file="+etcdServer.cert(), "--peer-key-file="+etcdServer.key(),
		"--quota-backend-bytes=8589934592",
		"--log-level=warn",
	)
	if m.Replicated {
		// Half of etcd's defaults: a lost leader is replaced within a second.
		p.Args = append(p.Args, "--heartbeat-interval=50", "--election-timeout=500")
	} else {
		// A lone member has nobody to lose an election to, so it may hold one at once.
		p.Args = append(p.Args, "--heartbeat-interval=10", "--election-timeout=100")
	}
	switch m.Origin {
	case Joined:
		p.Args = append(p.Args, "--initial-cluster-state=existing")
	case Restored:
		p.WaitForPath = fleet.EtcdDataDir // or it would found an empty cluster
	}
	return p
}

func (m Member) initialCluster() string {
	entries := make([]string, len(m.Peers))
	for i, p := range m.Peers {
		entries[i] = p.ID + "=" + fleet.EtcdPeerURL(p.Address)
	}
	return strings.Join(entries, ",")
}
