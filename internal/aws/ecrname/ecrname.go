// Package ecrname reads and writes the names under which ECR's registries are known.
package ecrname

import (
	"regexp"
	"strings"
)

// HostPattern matches every registry's host, in the syntax of the kubelet's credential providers.
const HostPattern = "*.dkr.ecr.*.amazonaws.com"

// The user names of a registry login.
const (
	// User goes with the password from GetAuthorizationToken.
	User = "AWS"
	// RefusedUser is sent by a node that got no password. In its place goes the reason, which the
	// registry repeats in its refusal: that is the only way for it to reach the pod's events.
	RefusedUser = "refused"
)

// Registry is one account's registry in one Region.
type Registry struct{ Account, Region string }

var host = regexp.MustCompile(`^(\d{12})\.dkr\.ecr\.([a-z0-9-]{1,32})\.amazonaws\.com$`)

// Host is the registry's name on AWS.
func (r Registry) Host() string { return r.Account + ".dkr.ecr." + r.Region + ".amazonaws.com" }

// ParseHost is the reverse of Host.
func ParseHost(name string) (Registry, bool) {
	m := host.FindStringSubmatch(name)
	if m == nil {
		return Registry{}, false
	}
	return Registry{m[1], m[2]}, true
}

// Cut splits a path that starts with a registry's host. It returns any other path whole.
func Cut(path string) (r Registry, rest string, found bool) {
	first, rest, _ := strings.Cut(path, "/")
	if r, found = ParseHost(first); !found {
		return Registry{}, path, false
	}
	return r, rest, true
}
