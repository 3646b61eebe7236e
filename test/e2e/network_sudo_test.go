package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/test/harness"
)

func TestVPCExecRunsAsTheOrdinaryUserWhoAsked(t *testing.T) {
	s := harness.Start(t)
	vpc := s.Network("10.0.0.0/16").VPC
	harness.Check(t, filepath.WalkDir(s.Home, func(path string, _ os.DirEntry, _ error) error { return os.Chown(path, ordinaryUID, ordinaryUID) }))
	slipway := filepath.Join(s.Dir, "slipway")
	s.Command("/bin/cp", harness.Program(t, "slipway"), slipway).Must()
	privateMounts(t)
	addUserWithSudo(t, s)

	cmd := s.Command(slipway, "vpc", "exec", vpc, "--", "sh", "-c", `id -u; echo "$OWN"; cat - /etc/resolv.conf; exit 3`)
	result := asOrdinaryUser(cmd).WithEnv("OWN=variable").WithStdin("input\n").Try()
	want := fmt.Sprintf("%d\nvariable\ninput\nnameserver 169.254.1.1\n", ordinaryUID)
	if result.Code != 3 || result.Stdout != want || !strings.Contains(result.Stderr, "under sudo") {
		t.Errorf("got %+v, want status 3 and the output %q", result, want)
	}
}
