package network

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/host/component"
	"github.com/slipway-k8s/slipway/internal/host/network/ruleset"
)

// The two ends of the link between a router and pasta.
var (
	egressAddress = netip.MustParseAddr("169.254.2.2")
	egressGateway = netip.MustParseAddr("169.254.2.1")
)

// namespaceFile exists only in pasta's own mount namespace. pasta drops the right to open
// another process's descriptors, and its AppArmor profile admits this directory.
const namespaceFile = "/run/netns/vpc"

// Egress gives the router a default route, through a pasta that turns packets into the host's own
// socket calls. It returns when pasta has ended, which it does with ctx or with this process.
// The router's rules decide which packets take the route.
func (r *Router) Egress(ctx context.Context, vpc netip.Prefix) error {
	pasta, err := component.Pasta.Find()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, pasta, pastaArguments()...)
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setsid: true}

	routed := make(chan error, 1)
	go func() {
		err := r.routeOut(ctx, vpc)
		if err != nil {
			cancel()
		}
		routed <- err
	}()
	err = onSpentThread(func() error {
		if err := r.mountNamespaceFile(); err != nil {
			return err
		}
		return cmd.Run() // the death signal follows this thread, so it waits here
	})
	cancel()
	return errors.Join(<-routed, fmt.Errorf("pasta ended (%w): %s", cmp.Or(err, errors.New("exit status 0")), lastComplaint(output.String())))
}

func pastaArguments() []string {
	return []string{
		"--foreground", "--quiet", "--runas", "0", "--netns", namespaceFile, "--no-netns-quit", "--ns-ifname", ruleset.EgressLink,
		// Left to itself, pasta copies the interface of the host's default route, and fails on a host without one.
		"--ipv4-only", "--interface", "lo", "--mac-addr", "02:00:00:00:00:01", "--no-dhcp",
		"--address", egressAddress.String(), "--netmask", "30", "--gateway", egressGateway.String(),
		// Each of these defaults would join the VPC to the host's loopback.
		"--no-map-gw", "--tcp-ports", "none", "--udp-ports", "none", "--tcp-ns", "none", "--udp-ns", "none",
	}
}

// lastComplaint passes over what pasta says of a host without syslog.
func lastComplaint(output string) (last string) {
	for line := range strings.Lines(output) {
		if line = strings.TrimSpace(line); line != "" && !strings.Contains(line, "syslog") {
			last = line
		}
	}
	return last
}

func (r *Router) mountNamespaceFile() error {
	if err := ownMounts(); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", "/run", "tmpfs", 0, ""); err != nil {
		return os.NewSyscallError("mount", err)
	}
	if err := errors.Join(os.Mkdir("/run/netns", 0o700), os.WriteFile(namespaceFile, nil, 0o600)); err != nil {
		return err
	}
	return withFD(r.namespace, func(fd int) error {
		return os.NewSyscallError("mount", unix.Mount(fmt.Sprintf("/proc/thread-self/fd/%d", fd), namespaceFile, "", unix.MS_BIND, ""))
	})
}

// routeOut waits for pasta's link. It returns nil if ctx ends first.
func (r *Router) routeOut(ctx context.Context, vpc netip.Prefix) error {
	return inside(r.namespace, func() error {
		link, err := netlink.LinkByName(ruleset.EgressLink)
		for ; err != nil; link, err = netlink.LinkByName(ruleset.EgressLink) {
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(5 * time.Millisecond):
			}
		}
		if err := errors.Join(netlink.AddrReplace(link, &netlink.Addr{IPNet: single(egressAddress)}), netlink.LinkSetUp(link)); err != nil {
			return err
		}
		return addRoutes([]netlink.Route{
			// An address of the VPC that no machine has must not be looked for outside.
			{Type: unix.RTN_UNREACHABLE, Dst: &net.IPNet{IP: vpc.Addr().AsSlice(), Mask: net.CIDRMask(vpc.Bits(), 32)}},
			{LinkIndex: link.Attrs().Index, Dst: single(egressGateway), Scope: netlink.SCOPE_LINK},
			{LinkIndex: link.Attrs().Index, Gw: egressGateway.AsSlice()},
		})
	})
}
