//go:build modules

package modules

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/test/harness"
)

// clientOnly lists the arguments that steer the provider and that no AWS reply holds.
// An import cannot learn them on AWS either, so its plan records them.
var clientOnly = []string{"preserve", "resolve_conflicts_on_create", "resolve_conflicts_on_update", "timeouts"}

// checkImports forgets one resource of each EKS type, and imports them all again.
func checkImports(t *testing.T, c *harness.Cluster, tf *harness.Tofu) {
	const viewPolicy = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"
	viewer := tf.Output("viewer")
	ids := map[string]string{
		clusterAddress:     c.Name,
		nodegroupAddress:   c.Name + ":" + tf.Output("nodegroup"),
		corednsAddress:     c.Name + ":coredns",
		associationAddress: c.Name + "," + tf.Output("association"),

		`module.eks.module.fargate_profile["serverless"].aws_eks_fargate_profile.this[0]`: c.Name + ":serverless",
		`module.eks.aws_eks_access_entry.this["viewer"]`:                                  c.Name + ":" + viewer,
		`module.eks.aws_eks_access_policy_association.this["viewer_view"]`:                c.Name + "#" + viewer + "#" + viewPolicy,
	}
	var blocks strings.Builder
	for address, id := range ids {
		fmt.Fprintf(&blocks, "import {\n  to = %s\n  id = %q\n}\n", address, id)
	}
	tf.Command(slices.AppendSeq([]string{"state", "rm"}, maps.Keys(ids))...).Must()
	harness.Check(t, os.WriteFile(filepath.Join(tf.Dir, "imports.tf"), []byte(blocks.String()), 0o600))

	tf.Plan("import.plan")
	imported := 0
	for _, r := range savedChanges(t, tf, "import.plan") {
		if r.Change.Importing == nil {
			continue
		}
		imported++
		for name, after := range r.Change.After {
			if before := r.Change.Before[name]; string(before) != string(after) && !slices.Contains(clientOnly, name) {
				t.Errorf("%s is imported with %s = %s, and configured with %s", r.Address, name, before, after)
			}
		}
	}
	if imported != len(ids) {
		t.Errorf("the plan imports %d resources, want %d", imported, len(ids))
	}
	tf.Apply("import.plan")
	tf.RequireEmptyPlan()
}

type resourceChange struct {
	Address string
	Change  struct {
		Importing     *struct{}
		Before, After map[string]json.RawMessage
	}
}

func savedChanges(t *testing.T, tf *harness.Tofu, file string) []resourceChange {
	t.Helper()
	var plan struct {
		Changes []resourceChange `json:"resource_changes"`
	}
	harness.Check(t, json.Unmarshal([]byte(tf.Command("show", "-json", file).Must()), &plan))
	return plan.Changes
}
