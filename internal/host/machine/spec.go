package machine

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/machine/guest"
)

const applyTimeout = time.Minute

// Apply puts a running machine's files and programs in line with spec. It returns once the files
// are written and the programs that must restart have ended, and is cheap if nothing changed.
func (d *Driver) Apply(ctx context.Context, id string, spec fleet.Spec) error {
	want, err := guestSpec(id, spec)
	if err != nil {
		return err
	}
	r, init, err := d.running(id)
	if err != nil {
		return err
	}
	defer init.close()
	if r.dir.inForce(want) {
		return nil
	}
	if r.Cgroup.Frozen() {
		return errors.New("the machine is paused, so it cannot take its new spec")
	}
	if err := errors.Join(r.dir.writeSpec(want), init.signal(unix.SIGHUP)); err != nil {
		return err
	}
	return r.dir.awaitSpec(ctx, init, want.Digest)
}

// inForce also looks at the spec file, where an interrupted Apply may have left another spec.
func (dir directory) inForce(want guest.Spec) bool {
	var written guest.Spec
	status, err := dir.readStatus()
	return err == nil && status.Digest == want.Digest && status.Error == "" &&
		dir.readJSON(guest.SpecPath, &written) == nil && written.Digest == want.Digest
}

func (dir directory) awaitSpec(ctx context.Context, init *process, digest string) error {
	ctx, cancel := context.WithTimeout(ctx, applyTimeout)
	defer cancel()
	ended := init.watch()
	for pause := time.Millisecond; ; pause = min(pause+time.Millisecond, 10*time.Millisecond) {
		select {
		case <-ended:
			return ErrNotRunning
		case <-ctx.Done():
			return fmt.Errorf("waiting for the machine to take its new spec: %w", ctx.Err())
		case <-time.After(pause):
		}
		status, err := dir.readStatus()
		switch {
		case err != nil:
			return err
		case status.Digest != digest:
		case status.Error != "":
			return errors.New(status.Error)
		default:
			return nil
		}
	}
}

// guestSpec checks a spec and adds the files that every machine needs.
func guestSpec(id string, spec fleet.Spec) (guest.Spec, error) {
	if err := validate(spec); err != nil {
		return guest.Spec{}, err
	}
	out := guest.Spec{Version: guest.Version}
	for _, f := range spec.Files {
		out.Files = append(out.Files, guest.File{Path: f.Path, Mode: uint32(f.Mode.Perm()), Content: f.Content})
	}
	for _, f := range defaultFiles(id, spec.Hostname) {
		if !slices.ContainsFunc(spec.Files, func(own fleet.File) bool { return own.Path == f.Path }) {
			out.Files = append(out.Files, f)
		}
	}
	for _, p := range spec.Programs {
		out.Programs = append(out.Programs, guest.Program(p))
	}
	data, err := json.Marshal(out)
	out.Digest = fmt.Sprintf("%x", sha256.Sum256(data))
	return out, err
}

func defaultFiles(id, hostname string) []guest.File {
	machineID := machineUUID(id)
	return []guest.File{
		{Path: "/etc/machine-id", Mode: 0o444, Content: fmt.Appendf(nil, "%x\n", machineID[:])},
		{Path: "/etc/hostname", Mode: 0o644, Content: fmt.Appendf(nil, "%s\n", hostname)},
		{Path: "/etc/hosts", Mode: 0o644, Content: fmt.Appendf(nil, "127.0.0.1\tlocalhost\n127.0.1.1\t%s\n", hostname)},
		{Path: "/etc/resolv.conf", Mode: 0o644, Content: fmt.Appendf(nil, "nameserver %s\n", fleet.Gateway)},
	}
}

func machineUUID(id string) uuid.UUID { return uuid.NewSHA1(uuid.NameSpaceOID, []byte(id)) }

func validate(spec fleet.Spec) error {
	if len(spec.Hostname) > 64 || !plainName.MatchString(spec.Hostname) {
		return fmt.Errorf("the host name %q is not 1 to 64 letters, digits, dots and hyphens", spec.Hostname)
	}
	paths := map[string]bool{}
	for _, f := range spec.Files {
		if !path.IsAbs(f.Path) || path.Clean(f.Path) != f.Path {
			return fmt.Errorf("the file path %q is not absolute and clean", f.Path)
		}
		if paths[f.Path] {
			return fmt.Errorf("the spec has two files at %s", f.Path)
		}
		paths[f.Path] = true
	}
	names := map[string]bool{}
	for _, p := range spec.Programs {
		if err := validateProgram(p); err != nil {
			return fmt.Errorf("program %q: %w", p.Name, err)
		}
		if names[p.Name] {
			return fmt.Errorf("the spec has two programs named %s", p.Name)
		}
		names[p.Name] = true
	}
	return nil
}

func validateProgram(p fleet.Program) error {
	if !plainName.MatchString(p.Name) {
		return errors.New("its name cannot be that of a log file")
	}
	if len(p.Args) == 0 || !path.IsAbs(p.Args[0]) {
		return errors.New("its first argument is not an absolute path")
	}
	if u, err := url.Parse(p.WaitForURL); p.WaitForURL != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https") {
		return fmt.Errorf("it waits for %q, which is not an HTTP URL", p.WaitForURL)
	}
	return nil
}
