package cgroup

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestMachinesKeepTheServersLimitsButLeaveItsUnit(t *testing.T) {
	for line, want := range map[string]string{
		"4:memory:/system.slice/slipway.service\n":       "memory [memory] /system.slice/slipway.service",
		"2:cpu,cpuacct:/a:b\n":                           "cpu [cpu cpuacct] /a:b",
		"1:name=systemd:/system.slice/slipway.service\n": "systemd [name=systemd] /",
		"0::/system.slice/slipway.service\n":             "unified [] /",
	} {
		name, options, below := parseMembership(line)
		if got := fmt.Sprintf("%s %v %s", name, options, below); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestDelegateEnablesOnlyWhatIsAvailableAndMissing(t *testing.T) {
	dir := t.TempDir()
	control := filepath.Join(dir, "cgroup.subtree_control")
	for path, content := range map[string]string{
		filepath.Join(dir, "cgroup.controllers"): "cpuset cpu io memory pids rdma misc\n",
		control:                                  "memory pids\n",
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := delegate(dir); err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(words(control)), "[+cpuset +cpu +io]"; got != want {
		t.Errorf("wrote %s, want %s", got, want)
	}
}

func TestCheckNamesMissingControllers(t *testing.T) {
	err := Layout{{Mount: t.TempDir(), Options: []string{"cpu", "cpuacct", "cpuset", "devices", "pids"}}}.Check()
	if want := "these cgroup controllers are not available: freezer, memory"; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
