package doctor

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/machine/guest"
	"github.com/slipway-k8s/slipway/internal/host/network"
)

func kernelFeatures(opts Options) []Finding {
	features := []struct {
		name, module string
		try          func() error
	}{
		{"overlayfs", "overlay", func() error { return tryOverlay(nearest(opts.DataDir)) }},
		{"veth", "veth", tryVeth},
		{"nftables", "nf_tables", tryNftables},
	}
	root := checkRoot().OK
	var findings []Finding
	for _, f := range features {
		fix := "run `sudo modprobe " + f.module + "`, after installing the modules of this kernel if need be"
		if root {
			err := f.try()
			if errors.Is(err, guest.ErrUnfitDisk) {
				fix = otherDataDir
			}
			findings = append(findings, judge(f.name, err, fix))
		} else if have, known := hasModule(f.module); have {
			findings = append(findings, judge(f.name, nil, ""))
		} else if known {
			findings = append(findings, judge(f.name, fmt.Errorf("this kernel has no %s", f.name), fix))
		}
	}
	return findings
}

// hasModule reports whether a module is loaded, built in or installed, and whether that can be told.
func hasModule(name string) (have, known bool) {
	if _, err := os.Stat("/sys/module/" + name); err == nil {
		return true, true
	}
	for _, index := range []string{"modules.builtin", "modules.dep"} {
		list, err := os.ReadFile(filepath.Join("/lib/modules", kernelRelease(), index))
		if err != nil {
			return false, false
		}
		if strings.Contains(string(list), "/"+name+".ko") {
			return true, true
		}
	}
	return false, true
}

func tryOverlay(parent string) (err error) {
	dir, err := os.MkdirTemp(parent, ".slipway-doctor-")
	if err != nil {
		return fmt.Errorf("%w: %w", guest.ErrUnfitDisk, err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	for _, name := range []string{"lower", guest.UpperDir, guest.WorkDir, guest.RootDir} {
		if err := os.Mkdir(filepath.Join(dir, name), 0o700); err != nil {
			return err
		}
	}
	return withPrivateMounts(func() error {
		if err := os.Chdir(dir); err != nil {
			return err
		}
		defer unix.Unmount(guest.RootDir, 0) //nolint:errcheck // it goes with the thread in any case
		return guest.MountOverlay([]string{"lower"})
	})
}

// withPrivateMounts runs fn on a thread with mounts and a working directory of its own, which ends afterwards.
func withPrivateMounts(fn func() error) error {
	result := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			// The main thread never ends, and /proc/self shows its mounts. Holding it makes the
			// next goroutine take another.
			defer runtime.UnlockOSThread()
			result <- withPrivateMounts(fn)
			return
		}
		err := unix.Unshare(unix.CLONE_NEWNS)
		if err == nil {
			err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
		}
		if err != nil {
			result <- fmt.Errorf("making a mount namespace: %w", err)
			return
		}
		result <- fn()
	}()
	return <-result
}

// tryVeth connects one throwaway namespace to another.
func tryVeth() error {
	router, err := network.New()
	if err != nil {
		return err
	}
	defer router.Close()
	peer, err := network.New()
	if err != nil {
		return err
	}
	defer peer.Close()
	m := fleet.Machine{ID: "doctor", Network: "a trial network", Address: netip.MustParseAddr("192.0.2.1")}
	return router.Connect(m, peer.Namespace())
}

// tryNftables asks for the ruleset's generation, which changes nothing.
func tryNftables() error {
	req := nl.NewNetlinkRequest(unix.NFNL_SUBSYS_NFTABLES<<8|unix.NFT_MSG_GETGEN, 0)
	req.AddData(&nl.Nfgenmsg{Version: unix.NFNETLINK_V0})
	if _, err := req.Execute(unix.NETLINK_NETFILTER, 0); err != nil {
		return fmt.Errorf("the kernel's nftables does not answer: %w", err)
	}
	return nil
}
