package access

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/service/eks/access/accesspolicy"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestRosterSaysWhichWaysInCount(t *testing.T) {
	r := newRig(t, cluster.APIAndConfigMap)
	dev, ops := r.role("dev"), r.role("ops")
	r.admit(dev, "developers")
	r.grant(dev, accesspolicy.View, "team-a")
	r.kube.setAWSAuth(map[string]string{
		"mapRoles": fmt.Sprintf("- {rolearn: %q, username: a}\n- {rolearn: %q, username: b}\n- {rolearn: %[2]q, username: c}", dev, ops),
		"mapUsers": "{",
	})
	list := func() (got []string) {
		roster, err := r.service.Roster(t.Context(), r.cluster)
		check.OK(t, err)
		for _, h := range roster.Holders {
			got = append(got, fmt.Sprint(h.Principal[strings.LastIndex(h.Principal, ":")+1:], "|", h.Through, "|", len(h.Grants), "|", h.Void))
		}
		return append(got, fmt.Sprint(len(roster.Faults), " broken"))
	}
	wantList(t, list(), "role/dev|Access entry|1|", "root|Access entry|1|",
		"role/dev|aws-auth|0|The principal's access entry comes first.", "role/ops|aws-auth|0|A later mapping of the same ARN wins.", "role/ops|aws-auth|0|", "1 broken")
	r.setMode(cluster.API)
	wantList(t, list(), "role/dev|Access entry|1|", "root|Access entry|1|", "0 broken")
}
