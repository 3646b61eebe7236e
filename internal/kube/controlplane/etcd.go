package controlplane

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

const etcdHealthURL = "http://127.0.0.1:2381"

// etcdSocket is for the member's own API server, which opens two connections for each kind of object.
// With TLS, their handshakes would take a tenth of its start.
const etcdSocket = "/run/etcd.sock"

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// etcd also takes clients on the member's address, where its host applies orders. Only the etcd authority's certificates open it.
func (m Member) etcd() fleet.Program {
	if !m.Replicated && m.Origin == Founded {
		m.Address, m.Peers = loopback, []Peer{{m.ID, loopback}} // it will never have a peer
	}
	peer := fleet.EtcdPeerURL(m.Address)
	p := program(Etcd,
		"--name="+m.ID,
		"--data-dir="+fleet.EtcdDataDir,
		fmt.Sprintf("--listen-client-urls=unix://%s,https://0.0.0.0:%d", etcdSocket, fleet.EtcdClientPort),
		fmt.Sprintf("--advertise-client-urls=https://127.0.0.1:%d", fleet.EtcdClientPort),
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
	case Founded:
		p.EtcdDir = fleet.EtcdDataDir
	case Joined:
		p.Args, p.EtcdDir = append(p.Args, "--initial-cluster-state=existing"), fleet.EtcdDataDir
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
