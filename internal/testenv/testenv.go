// Package testenv runs a package's tests in a network namespace that has no route out.
package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"
)

// Region is the Region that tests use.
const Region = "us-east-1"

const insideVariable = "SLIPWAYTEST_ISOLATED"

var cleanups []func()

// Main is a package's whole TestMain.
func Main(m *testing.M) {
	Enter()
	Exit(m.Run())
}

// Enter returns only in a copy of the test process that has a network namespace of its own.
// The original waits for that copy and exits as it did.
func Enter() {
	if os.Getenv(insideVariable) == "" {
		os.Exit(runIsolated())
	}
	lo, err := netlink.LinkByName("lo")
	if err == nil {
		err = netlink.LinkSetUp(lo)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bringing up the tests' loopback:", err)
		os.Exit(1)
	}
}

// AtExit registers the clean-up of something that several tests share.
func AtExit(fn func()) { cleanups = append(cleanups, fn) }

// Exit runs the clean-ups, newest first, and ends the process.
func Exit(code int) {
	for i := len(cleanups) - 1; i >= 0; i-- {
		cleanups[i]()
	}
	os.Exit(code)
}

func runIsolated() int {
	runtime.LockOSThread() // the death signal follows the thread that started the child
	self, err := os.Executable()
	if err == nil {
		cmd := exec.Command(self, os.Args[1:]...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdin, os.Stdout, os.Stderr, environment()
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
		err = cmd.Run()
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return max(exit.ExitCode(), 1)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "these tests need root for a network namespace of their own; `make test` uses sudo:", err)
		return 1
	}
	return 0
}

// environment leaves out whatever could point a client at the user's real account or cluster.
func environment() []string {
	env := []string{
		insideVariable + "=1",
		"AWS_REGION=" + Region,
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"SLIPWAY_SOURCES=conda,build",
	}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		ours := strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "SLIPWAY_") || name == "KUBECONFIG"
		if !ours && !strings.HasSuffix(name, "_PROXY") {
			env = append(env, variable)
		}
	}
	return env
}
