// Package privilege gets a command root, and lets root act for the user who asked.
package privilege

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// User is whoever typed the command, even after it has become root.
type User struct {
	UID int      `json:"uid"`
	GID int      `json:"gid"`
	Env []string `json:"env"` // KEY=value; the last of a key counts
}

// Current is the user of this process or, if they put sudo before the command, the one behind it.
func Current() User {
	u := User{UID: os.Geteuid(), GID: os.Getegid(), Env: os.Environ()}
	uid, uidErr := strconv.Atoi(os.Getenv("SUDO_UID"))
	gid, gidErr := strconv.Atoi(os.Getenv("SUDO_GID"))
	if u.UID != 0 || uidErr != nil || gidErr != nil || uid == 0 {
		return u
	}
	// A HOME other than root's was chosen by the user, or kept for them.
	home := u.Home()
	if home == homeOf(0) {
		home = homeOf(uid)
	}
	if home == "" {
		return u
	}
	return User{UID: uid, GID: gid, Env: u.Env}.With("HOME", home)
}

// Getenv returns one of the user's variables.
func (u User) Getenv(key string) string {
	for _, pair := range slices.Backward(u.Env) {
		if value, ok := strings.CutPrefix(pair, key+"="); ok {
			return value
		}
	}
	return ""
}

// With returns the user with one variable set.
func (u User) With(key, value string) User {
	u.Env = append(slices.Clip(u.Env), key+"="+value)
	return u
}

// Home is the user's home directory, or "" if they have none.
func (u User) Home() string {
	if home := u.Getenv("HOME"); home != "" {
		return home
	}
	return homeOf(u.UID)
}

func homeOf(uid int) string {
	entry, err := user.LookupId(strconv.Itoa(uid))
	if err != nil {
		return ""
	}
	return entry.HomeDir
}

// Do runs fn with the user's rights to files and none of root's. What fn makes belongs to the
// user, and no link of theirs can lead it to a file that they could not have touched themselves.
// The rights belong to one thread, so fn must not hand its work to other goroutines.
func (u User) Do(fn func() error) error {
	if u.UID == os.Geteuid() {
		return fn()
	}
	groups, err := unix.Getgroups()
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	if err = setFileIdentity(u.UID, u.GID, nil); err == nil {
		err = fn()
	}
	if restoreErr := setFileIdentity(os.Geteuid(), os.Getegid(), groups); restoreErr != nil {
		return errors.Join(err, restoreErr) // the thread stays locked, so nothing else runs on it
	}
	runtime.UnlockOSThread()
	return err
}

func setFileIdentity(uid, gid int, groups []int) error {
	if err := errors.Join(unix.Setgroups(groups), unix.Setfsgid(gid), unix.Setfsuid(uid)); err != nil {
		return fmt.Errorf("acting as user %d: %w", uid, err)
	}
	// setfsuid reports no failure. An impossible id makes it return the current one.
	if current, _ := unix.SetfsuidRetUid(-1); current != uid {
		return fmt.Errorf("acting as user %d: the kernel refused", uid)
	}
	return nil
}
