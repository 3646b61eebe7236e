package teardown

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/local"
)

const deleting = "DELETING"

// clusters lists each cluster after its node groups and Fargate profiles, which go first.
func (r region) clusters() (found []resource, err error) {
	var list struct{ Clusters []string }
	if err := r.read("eks:ListClusters", nil, &list); err != nil {
		return nil, err
	}
	for _, name := range list.Clusters {
		groups, err := r.nodegroups(name)
		if err != nil {
			return nil, err
		}
		profiles, err := r.fargateProfiles(name)
		if err != nil {
			return nil, err
		}
		cluster, err := r.cluster(name)
		if err != nil {
			return nil, err
		}
		if len(groups)+len(profiles) > 0 {
			cluster.remove = nil
		}
		found = slices.Concat(found, groups, profiles, []resource{cluster})
	}
	return found, nil
}

func (r region) cluster(name string) (resource, error) {
	var out struct {
		Cluster struct {
			Status             string
			DeletionProtection bool
			Health             struct{ Issues []struct{ Message string } }
		}
	}
	ref := local.Input{"name": name}
	err := r.read("eks:DescribeCluster", ref, &out)
	res := resource{title: "cluster " + name}
	switch c := out.Cluster; {
	case c.Status == deleting:
		for _, issue := range c.Health.Issues {
			res.title += " (" + issue.Message + ")"
		}
	case c.DeletionProtection && c.Status != "FAILED":
		res.remove = []request{r.request("eks:UpdateClusterConfig", local.Input{"name": name, "deletionProtection": false})}
	default:
		res.remove = []request{r.request("eks:DeleteCluster", ref)}
	}
	return res, err
}

func (r region) nodegroups(cluster string) (found []resource, err error) {
	var list struct{ Nodegroups []string }
	if err := r.read("eks:ListNodegroups", local.Input{"clusterName": cluster}, &list); err != nil {
		return nil, err
	}
	for _, name := range list.Nodegroups {
		var out struct{ Nodegroup struct{ Status string } }
		ref := local.Input{"clusterName": cluster, "nodegroupName": name}
		if err := r.read("eks:DescribeNodegroup", ref, &out); err != nil {
			return nil, err
		}
		found = append(found, unless(out.Nodegroup.Status == deleting, "node group "+cluster+"/"+name, r.request("eks:DeleteNodegroup", ref)))
	}
	return found, nil
}

func (r region) fargateProfiles(cluster string) (found []resource, err error) {
	var list struct{ FargateProfileNames []string }
	if err := r.read("eks:ListFargateProfiles", local.Input{"clusterName": cluster}, &list); err != nil {
		return nil, err
	}
	for _, name := range list.FargateProfileNames {
		var out struct{ FargateProfile struct{ Status string } }
		ref := local.Input{"clusterName": cluster, "fargateProfileName": name}
		if err := r.read("eks:DescribeFargateProfile", ref, &out); err != nil {
			return nil, err
		}
		found = append(found, unless(out.FargateProfile.Status == deleting, "Fargate profile "+cluster+"/"+name, r.request("eks:DeleteFargateProfile", ref)))
	}
	return found, nil
}

// unless is a resource that the requests remove, unless it is going already.
func unless(going bool, title string, remove ...request) resource {
	if going {
		remove = nil
	}
	return resource{title, remove}
}
