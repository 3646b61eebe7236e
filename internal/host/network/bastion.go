package network

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strconv"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/network/ruleset"
)

const maxBastions = 250

// Bastion is a network namespace in a VPC for the host's own commands. Its address is link-local,
// so it takes none from a subnet and keeps nothing from being deleted.
type Bastion struct {
	router    *Router
	namespace *os.File
	link      string
}

// NewBastion plugs a new namespace into the VPC. The given addresses are its own, as its loopback's are.
func (r *Router) NewBastion(own []netip.Addr) (*Bastion, error) {
	namespace, err := newNamespace()
	if err != nil {
		return nil, fmt.Errorf("making a network namespace: %w", err)
	}
	b := &Bastion{router: r, namespace: namespace}
	if err := errors.Join(b.plug(), inside(namespace, func() error { return addOwn(own) })); err != nil {
		b.Close()
		return nil, fmt.Errorf("making a bastion: %w", err)
	}
	return b, nil
}

// plug lets the kernel settle who has an address: each goes with one name of a link, which it refuses to give twice.
func (b *Bastion) plug() error {
	for n := byte(1); n <= maxBastions; n++ {
		name := ruleset.BastionPrefix + strconv.Itoa(int(n))
		err := b.router.plug(name, fleet.Machine{Address: netip.AddrFrom4([4]byte{169, 254, 3, n})}, b.namespace)
		if !errors.Is(err, unix.EEXIST) {
			b.link = name
			return err
		}
	}
	return fmt.Errorf("the VPC already has %d", maxBastions)
}

func addOwn(addresses []netip.Addr) error {
	for _, address := range addresses {
		if address.Is4() && address.IsGlobalUnicast() {
			if err := netlink.AddrReplace(loopback(), &netlink.Addr{IPNet: single(address)}); err != nil {
				return err
			}
		}
	}
	return nil
}

// Path is where another root process of this host can open the namespace, until Close.
func (b *Bastion) Path() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), b.namespace.Fd()) }

// Listen accepts TCP connections to a port of any of the bastion's addresses.
func (b *Bastion) Listen(port uint16) (l net.Listener, err error) {
	err = inside(b.namespace, func() error {
		l, err = net.Listen("tcp4", ":"+strconv.Itoa(int(port)))
		return err
	})
	return l, err
}

// Close cuts the namespace off, even if a process is left in it.
func (b *Bastion) Close() {
	if b.link != "" {
		// If this fails, the link goes with the namespace.
		_ = inside(b.router.namespace, func() error { return removeLink(b.link) })
	}
	_ = b.namespace.Close()
}

// RunInBastion runs a command in the namespace at a Bastion's Path, with the VPC's resolver
// and otherwise the host's files. It calls started once the command has a process.
func RunInBastion(path string, cmd *exec.Cmd, started func()) error {
	namespace, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("entering the VPC, which needs the server on this host: %w", err)
	}
	defer namespace.Close() //nolint:errcheck // only a handle
	return onSpentThread(func() error {
		if err := errors.Join(setns(namespace), useGatewayResolver()); err != nil {
			return fmt.Errorf("entering the VPC: %w", err)
		}
		if err := cmd.Start(); err != nil {
			return err
		}
		started()
		return cmd.Wait()
	})
}

// useGatewayResolver covers resolv.conf, which often names a resolver on the host's loopback.
func useGatewayResolver() error {
	if err := ownMounts(); err != nil {
		return err
	}
	file, err := os.CreateTemp("", "slipway-resolv-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // the mount keeps its content
	_, err = fmt.Fprintf(file, "nameserver %s\n", fleet.Gateway)
	if err := errors.Join(err, file.Chmod(0o644), file.Close()); err != nil {
		return err
	}
	// Without the file a resolver asks the loopback, and fails there as it does on the host.
	if err := unix.Mount(file.Name(), "/etc/resolv.conf", "", unix.MS_BIND, ""); !errors.Is(err, unix.ENOENT) {
		return os.NewSyscallError("mount", err)
	}
	return nil
}
