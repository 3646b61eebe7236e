// Package clientdir keeps what a client needs, in the user's own folder for each data directory.
package clientdir

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/cli/privilege"
	"github.com/slipway-k8s/slipway/internal/operator"
)

// ErrNoProfile reports that no server has left its profile in the folder.
var ErrNoProfile = errors.New("there is no profile")

// Dir is one folder. Its methods touch files with the user's rights alone, also when root calls them.
type Dir struct {
	Path string
	User privilege.User
}

// Profile is a server's profile with what the client must know of the host.
type Profile struct {
	operator.Profile
	CacheDir string `json:"cacheDir"`
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// For returns the user's folder for an absolute data directory. It touches nothing.
func For(u privilege.User, dataDir string) (Dir, error) {
	home := u.Home()
	if !filepath.IsAbs(home) {
		return Dir{}, errors.New("HOME is not set to an absolute path, so there is nowhere to keep the key and the kubeconfig")
	}
	sum := sha256.Sum256([]byte(dataDir))
	name := fmt.Sprintf("%.32s-%x", unsafeInName.ReplaceAllString(filepath.Base(dataDir), "_"), sum[:4])
	return Dir{Path: filepath.Join(home, ".config", "slipway", name), User: u}, nil
}

// Account is the folder, inside this one, of a further account's key and kubeconfig.
func (d Dir) Account(id string) Dir {
	return Dir{Path: filepath.Join(d.Path, "account-"+unsafeInName.ReplaceAllString(id, "_")), User: d.User}
}

// CABundle is the path of the system's roots followed by the server's CA.
func (d Dir) CABundle() string { return filepath.Join(d.Path, "ca-bundle.pem") }

func (d Dir) profile() string { return filepath.Join(d.Path, "profile.json") }

// Save writes the profile and the CA bundle.
func (d Dir) Save(p Profile) error {
	data, err := json.MarshalIndent(p, "", "  ")
	if err != nil {
		return err
	}
	err = d.User.Do(func() error {
		if err := os.MkdirAll(d.Path, 0o700); err != nil {
			return err
		}
		if err := WriteFile(d.CABundle(), append(d.systemRoots(), p.CACertificate...)); err != nil {
			return err
		}
		return WriteFile(d.profile(), data)
	})
	if err != nil {
		return fmt.Errorf("saving the server's address and key as user %d: %w", d.User.UID, err)
	}
	return nil
}

// Load reads the profile, or returns ErrNoProfile.
func (d Dir) Load() (Profile, error) {
	var p Profile
	err := d.User.Do(func() error {
		data, err := os.ReadFile(d.profile())
		if err != nil {
			return err
		}
		return json.Unmarshal(data, &p)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return p, ErrNoProfile
	}
	if err != nil {
		return p, fmt.Errorf("%s cannot be read (%w); `slipway up` writes it again", d.profile(), err)
	}
	return p, nil
}

// Remove deletes the folder.
func (d Dir) Remove() error { return d.User.Do(func() error { return os.RemoveAll(d.Path) }) }

// Exclusive runs fn while no other process does so for this folder, which must exist.
func (d Dir) Exclusive(fn func() error) error {
	var folder *os.File
	err := d.User.Do(func() (err error) {
		folder, err = os.Open(d.Path)
		return err
	})
	if err != nil {
		return err
	}
	defer folder.Close() //nolint:errcheck // closing ends the lock
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX); err != nil {
		return fmt.Errorf("locking %s: %w", d.Path, err)
	}
	return fn()
}

// WriteFile replaces a file, or a link in its place, with one that only its owner can read.
// A reader sees the old content or the new.
func WriteFile(path string, data []byte) error {
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}
