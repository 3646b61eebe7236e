package server

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/agent"
	"github.com/slipway-k8s/slipway/internal/host/machine/capacity"
	"github.com/slipway-k8s/slipway/internal/kube/worker"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
)

// tunnelPort is the UDP port of --advertise unless that gives one.
const tunnelPort = 4567

// splitAdvertised takes an address or a name, with or without a port.
func splitAdvertised(text string) (host string, port uint16, err error) {
	host, number, err := net.SplitHostPort(text)
	if err != nil {
		host, number = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"), strconv.Itoa(tunnelPort)
	}
	n, err := strconv.ParseUint(number, 10, 16)
	address, notAddress := netip.ParseAddr(host)
	if err != nil || n == 0 || notAddress != nil && !hostPattern.MatchString(strings.ToLower(host)) {
		return "", 0, fmt.Errorf("--advertise takes an address or a host name, with an optional UDP port, not %q", text)
	}
	if address.IsUnspecified() || address.IsMulticast() || address.Zone() != "" {
		return "", 0, fmt.Errorf("--advertise is where the other hosts reach this one, which cannot be %s", host)
	}
	return host, uint16(n), nil
}

// advertised resolves --advertise. It is zero without that flag.
func (c Config) advertised(ctx context.Context) (netip.AddrPort, error) {
	if c.Advertise == "" {
		return netip.AddrPort{}, nil
	}
	if c.Database == "" {
		return netip.AddrPort{}, errors.New("--advertise needs the --database that the hosts share")
	}
	host, port, err := splitAdvertised(c.Advertise)
	if err != nil {
		return netip.AddrPort{}, err
	}
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("--advertise: %w", err)
	}
	return netip.AddrPortFrom(addresses[0].Unmap(), port), nil
}

// describeHost fills in what this host says of itself, apart from its key.
func (c Config) describeHost(ctx context.Context) (h fleet.Host, err error) {
	if h.Advertised, err = c.advertised(ctx); err != nil {
		return h, err
	}
	if c.HostName != "" && !hostPattern.MatchString(strings.ToLower(c.HostName)) {
		return h, fmt.Errorf("--host-name takes letters, digits, dots and hyphens, not %q", c.HostName)
	}
	own, err1 := os.Hostname()
	size, err2 := worker.MeasureHost()
	free, err3 := capacity.FreeMemory()
	h.Name = cmp.Or(c.HostName, own)
	h.Capacity = fleet.Capacity{MilliCPU: size.MilliCPU, MemoryMiB: size.MemoryMiB, FreeMiB: free >> 20}
	return h, errors.Join(err1, err2, err3)
}

// pair ties the data directory to its database. With --advertise, a new directory joins what the database holds.
func (s *server) pair(ctx context.Context) (err error) {
	i, pair := &s.installation, s.dir.Pair
	if i.host.Advertised.IsValid() {
		pair = s.dir.Join
	}
	if i.id, err = pair(ctx, s.db); err != nil {
		return err
	}
	if i.hostKey, err = s.dir.HostKey(); err != nil {
		return err
	}
	i.host.Key, i.host.Listening = hex.EncodeToString(i.hostKey.PublicKey().Bytes()), i.localAddress()
	return nil
}

// join loads the installation and enters this host in it, in one transaction.
func (s *server) join(ctx context.Context) error {
	i := &s.installation
	asked := i.host
	return s.db.Write(ctx, func(tx *store.Tx) (err error) {
		others, err := s.otherHosts(tx)
		if err = cmp.Or(err, checkPeers(asked, others)); err != nil {
			return err
		}
		if err := s.loadInstallation(tx); err != nil {
			return err
		}
		if i.host, err = fleet.Join(tx, asked); err != nil {
			return err
		}
		i.hostName = i.host.Name
		s.holder = reconcile.NewHolder(s.db, i.hostName, leaseDuration)
		return s.holder.BeatOnce(tx)
	})
}

func (s *server) otherHosts(tx *store.Tx) ([]fleet.Host, error) {
	all, err := fleet.AllHosts(tx)
	return slices.DeleteFunc(all, func(h fleet.Host) bool { return h.Key == s.installation.host.Key }), err
}

// checkPeers says why a host cannot work with the others.
func checkPeers(self fleet.Host, others []fleet.Host) error {
	for _, other := range others {
		switch {
		case !self.Advertised.IsValid():
			return fmt.Errorf("this installation has other hosts, such as %s, so the server needs --advertise with this host's address", other.Name)
		case !other.Advertised.IsValid():
			return fmt.Errorf("host %s was started without --advertise, so no other can reach it; restart its server with that flag first", other.Name)
		case other.Advertised == self.Advertised && other.State == fleet.HostLive:
			return fmt.Errorf("host %s already advertises %s", other.Name, other.Advertised)
		case other.Listening.Port() != self.Listening.Port() && other.State == fleet.HostLive:
			return fmt.Errorf("host %s serves on port %d, and every host must use the same in --listen", other.Name, other.Listening.Port())
		}
	}
	return nil
}

// checkAlone refuses a change of a setting that running servers have read.
func (s *server) checkAlone(tx *store.Tx, flag string) error {
	others, err := s.otherHosts(tx)
	if i := slices.IndexFunc(others, func(h fleet.Host) bool { return h.State == fleet.HostLive }); i >= 0 {
		return fmt.Errorf("%s cannot change while another server runs, as that of host %s does", flag, others[i].Name)
	}
	return err
}

// peerCalls are what one server asks of the others.
type peerCalls struct {
	awaitImages agent.Call[[]string, struct{}]
	settle      agent.Call[struct{}, struct{}]
}

// wirePeers ties this host to the others. It is the last step that can fail, as the tunnel outlives the server.
func (s *server) wirePeers(ctx context.Context) error {
	if err := s.images.Share(ctx, s.db); err != nil {
		return fmt.Errorf("sharing the loaded images: %w", err)
	}
	s.loops = append(s.loops, func(ctx context.Context) { s.images.Follow(ctx, s.Log) })
	s.peers.awaitImages = agent.Offer(s.agent, "await-images", func(ctx context.Context, workers []string) (struct{}, error) {
		if err := s.images.CatchUp(ctx); err != nil {
			return struct{}{}, err
		}
		return struct{}{}, s.images.AwaitNodes(ctx, workers)
	})
	s.peers.settle = agent.Offer(s.agent, "settle-denials", func(ctx context.Context, _ struct{}) (struct{}, error) {
		return struct{}{}, errors.Join(s.access.SettleDenials(ctx), s.journal.Flush(ctx))
	})
	return s.agent.OpenTunnel()
}
