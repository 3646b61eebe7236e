//go:build slow

package e2e

import (
	"testing"

	"github.com/slipway-k8s/slipway/test/harness"
)

func TestThreeMembersEncryptTheirSecrets(t *testing.T) {
	testEncrypting(t, harness.Start(t, "--control-plane-members", "3").CreateCluster("demo"))
}
