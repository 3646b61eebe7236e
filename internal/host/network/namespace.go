package network

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const ownNamespace = "/proc/thread-self/ns/net"

// inside runs fn in a network namespace. A socket that fn opens stays there for good.
func inside(namespace *os.File, fn func() error) error {
	return visit(func() error { return setns(namespace) }, fn)
}

// newNamespace makes a network namespace that lives for as long as something holds it open.
func newNamespace() (namespace *os.File, err error) {
	unshare := func() error { return os.NewSyscallError("unshare", unix.Unshare(unix.CLONE_NEWNET)) }
	err = visit(unshare, func() error {
		namespace, err = os.Open(ownNamespace)
		return err
	})
	return namespace, err
}

// visit runs fn on a thread that enter has moved to another namespace. A thread that cannot come
// back stays locked to its goroutine and so ends with it.
func visit(enter, fn func() error) error {
	result := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		home, err := os.Open(ownNamespace)
		if err != nil {
			runtime.UnlockOSThread()
			result <- err
			return
		}
		defer home.Close() //nolint:errcheck // only a handle
		if err = enter(); err == nil {
			err = fn()
		}
		if setns(home) == nil {
			runtime.UnlockOSThread()
		}
		result <- err
	}()
	return <-result
}

// onSpentThread runs fn on a thread that ends with it, so that fn may change the thread for good.
func onSpentThread(fn func() error) error {
	result := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			result <- fn()
			return
		}
		// The first thread never ends, and /proc/self shows its namespaces. While it is held here, the next is another.
		defer runtime.UnlockOSThread()
		result <- onSpentThread(fn)
	}()
	return <-result
}

// ownMounts keeps the current thread's later mounts, and its children's, from showing on the host.
func ownMounts() error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	return os.NewSyscallError("mount", unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""))
}

func setns(namespace *os.File) error {
	return withFD(namespace, func(fd int) error {
		return os.NewSyscallError("setns", unix.Setns(fd, unix.CLONE_NEWNET))
	})
}

// withFD keeps the descriptor from being closed, and its number reused, while fn runs.
func withFD(f *os.File, fn func(fd int) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var fnErr error
	if err := raw.Control(func(fd uintptr) { fnErr = fn(int(fd)) }); err != nil {
		return err
	}
	return fnErr
}

// configure brings up the current namespace's loopback and sets its sysctls. A new namespace
// copies the host's IPv4 settings, so each one that matters is set outright.
func configure(forward, checkSource bool) error {
	settings := []setting{{"ipv4/ip_forward", forward}}
	for _, scope := range []string{"all", "default"} {
		settings = append(settings,
			setting{"ipv6/conf/" + scope + "/disable_ipv6", true},
			setting{"ipv4/conf/" + scope + "/rp_filter", checkSource},
		)
		for _, name := range []string{"accept_local", "accept_redirects", "send_redirects", "arp_filter", "arp_ignore", "proxy_arp", "route_localnet"} {
			settings = append(settings, setting{"ipv4/conf/" + scope + "/" + name, false})
		}
	}
	for _, s := range settings {
		if err := s.apply(); err != nil {
			return err
		}
	}
	if err := netlink.LinkSetUp(loopback()); err != nil {
		return fmt.Errorf("bringing up the loopback: %w", err)
	}
	return nil
}

// loopback is the first interface of every namespace.
func loopback() netlink.Link {
	return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1, Name: "lo"}}
}

// setting is a switch under /proc/sys/net, which belongs to the namespace of the thread that opens it.
type setting struct {
	name string
	on   bool
}

func (s setting) apply() error {
	value := "0"
	if s.on {
		value = "1"
	}
	err := os.WriteFile("/proc/sys/net/"+s.name, []byte(value), 0)
	if errors.Is(err, fs.ErrNotExist) && strings.HasPrefix(s.name, "ipv6/") {
		return nil // the kernel has no IPv6 to turn off
	}
	return err
}
