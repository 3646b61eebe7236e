package addon

import (
	"cmp"
	"slices"

	"github.com/slipway-k8s/slipway/internal/kube/apply"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Summary is an add-on at a glance. One that EKS does not manage has only a name and objects.
type Summary struct {
	Name, Version, RoleARN string
	Status                 Status
	Issue                  Issue
	Objects                []apply.Ref
}

// Summaries lists by name a cluster's add-ons, and those whose objects were left to the user.
func Summaries(tx *store.Tx, clusterID string) ([]Summary, error) {
	inv, err := inventoryOf(tx, clusterID)
	if err != nil {
		return nil, err
	}
	all, err := addons.All(tx, "WHERE cluster_id = $1", clusterID)
	if err != nil {
		return nil, err
	}
	var listed []Summary
	for _, a := range all {
		listed = append(listed, Summary{Name: a.Name, Version: a.Version, RoleARN: a.RoleARN, Status: a.Status, Issue: a.Issue})
	}
	for _, e := range inv {
		if e.Custody == retired {
			continue
		}
		i := slices.IndexFunc(listed, func(s Summary) bool { return s.Name == e.Addon })
		if i < 0 {
			i, listed = len(listed), append(listed, Summary{Name: e.Addon})
		}
		listed[i].Objects = append(listed[i].Objects, e.ref())
	}
	slices.SortFunc(listed, func(a, b Summary) int { return cmp.Compare(a.Name, b.Name) })
	return listed, nil
}
