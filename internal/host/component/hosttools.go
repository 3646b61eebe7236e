package component

import (
	"context"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// HostTool is a program that Slipway takes from the host.
type HostTool struct {
	Name    string
	Package string // what provides it, in words that fit after "install"
}

// The tools that the server runs for VPCs. Without Pasta, workloads cannot reach the outside.
var (
	NFT   = HostTool{"nft", "the nftables package"}
	Pasta = HostTool{"pasta", "the passt package"}
)

// HostTools lists what the host must have, which the base layer also holds.
func HostTools() []HostTool {
	const mount = "the mount package (Debian, Ubuntu) or util-linux"
	return []HostTool{{"mount", mount}, {"umount", mount}, NFT}
}

// VolumeTools lists what the base layer holds if the host has it. Without them, volumes cannot be formatted or grown.
func VolumeTools() []HostTool {
	const ext4, xfs = "the e2fsprogs package", "the xfsprogs package"
	return []HostTool{{"mke2fs", ext4}, {"e2fsck", ext4}, {"resize2fs", ext4}, {"mkfs.xfs", xfs}, {"xfs_growfs", xfs}}
}

// Find looks in the system's directories, which an ordinary user's PATH may lack, and then on PATH.
// Its error says what to install.
func (t HostTool) Find() (string, error) {
	dirs := append([]string{"/usr/sbin", "/usr/bin", "/sbin", "/bin"}, filepath.SplitList(os.Getenv("PATH"))...)
	if path, ok := findProgram(t.Name, dirs); ok {
		return path, nil
	}
	return "", fmt.Errorf("machines need the host's %s, which is missing; install %s", t.Name, t.Package)
}

// linkage is what a program needs from the host in order to start.
type linkage struct {
	loader    string            // empty for a static program
	libraries map[string]string // from soname to the host's path
}

// linkageOf asks the program's own loader, as ldd does.
func linkageOf(ctx context.Context, program string) (linkage, error) {
	loader, err := loaderOf(program)
	if err != nil || loader == "" {
		return linkage{}, err
	}
	cmd := exec.CommandContext(ctx, loader, "--list", program)
	cmd.Env = []string{} // a preloaded library is not one that the program needs
	out, err := cmd.CombinedOutput()
	if err != nil {
		return linkage{}, fmt.Errorf("listing the libraries of %s: %w: %s", program, err, strings.TrimSpace(string(out)))
	}
	l := linkage{loader: loader, libraries: map[string]string{}}
	for _, m := range libraryLine.FindAllStringSubmatch(string(out), -1) {
		l.libraries[filepath.Base(m[1])] = m[2]
	}
	return l, nil
}

var libraryLine = regexp.MustCompile(`(?m)^\s*(\S+) => (/.*) \(0x[0-9a-f]+\)$`)

func loaderOf(program string) (string, error) {
	f, err := elf.Open(program)
	if err != nil {
		return "", fmt.Errorf("%s cannot be copied into machines, as it is no ELF program: %w", program, err)
	}
	defer f.Close() //nolint:errcheck // read only
	for _, p := range f.Progs {
		if p.Type == elf.PT_INTERP {
			path, err := io.ReadAll(p.Open())
			return strings.TrimRight(string(path), "\x00"), err
		}
	}
	return "", nil
}
