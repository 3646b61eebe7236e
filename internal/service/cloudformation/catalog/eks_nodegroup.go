package catalog

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

type nodegroup struct {
	NodegroupName         string   `cfn:",name"`
	ClusterName, NodeRole string   `cfn:",required,createOnly"`
	Subnets               []string `cfn:",required,createOnly"`
	AmiType, CapacityType string   `cfn:",createOnly"`
	InstanceTypes         []string `cfn:",createOnly"`
	DiskSize              *int     `cfn:",createOnly"`
	RemoteAccess          *struct {
		Ec2SSHKey            string `cfn:"Ec2SshKey,required"`
		SourceSecurityGroups []string
	} `cfn:",createOnly"`

	Version, ReleaseVersion string
	LaunchTemplate          struct{ ID, Name, Version string }
	ForceUpdateEnabled      *bool `wire:"-"`

	ScalingConfig struct{ MinSize, MaxSize, DesiredSize *int }
	UpdateConfig  struct {
		MaxUnavailable, MaxUnavailablePercentage *int
		UpdateStrategy                           string
	}
	NodeRepairConfig repairConfig
	Labels           map[string]string
	Taints           []taint
	Tags             map[string]string `json:"-"`
}

type repairConfig struct {
	Enabled                                                             *bool
	MaxUnhealthyNodeThresholdCount, MaxUnhealthyNodeThresholdPercentage *int
	MaxParallelNodesRepairedCount, MaxParallelNodesRepairedPercentage   *int
}

type taint struct{ Key, Value, Effect string }

type nodegroupView struct {
	nodegroup
	eksState
	NodegroupArn string
}

func nodegroupNames(r *run) in {
	cluster, name, _ := strings.Cut(r.ID, "/")
	return in{"ClusterName": cluster, "NodegroupName": name}
}

func describeNodegroup(r *run) (nodegroupView, error) {
	return get[nodegroupView](r, "eks:DescribeNodegroup", nodegroupNames(r), "Nodegroup")
}

func nodegroupType() resource.Definition {
	subject := func(r *run) in {
		names := nodegroupNames(r)
		return in{"Name": names["ClusterName"], "NodegroupName": names["NodegroupName"]}
	}
	return resource.Declaration[nodegroup]{
		Name: "AWS::EKS::Nodegroup", Attributes: []string{"Arn", "Id", "ClusterName", "NodegroupName"}, MaxName: 63,
		Missing: []string{eksNotFound}, Busy: []string{eksInUse},
		Create: func(r *run, p nodegroup) (string, error) {
			p.Tags = r.Tags(p.Tags)
			return p.ClusterName + "/" + p.NodegroupName, r.Do("eks:CreateNodegroup", p)
		},
		AfterCreate: []resource.Step[nodegroup]{awaitActive[nodegroup](describeNodegroup, time.Hour)},
		Read: func(r *run, _ nodegroup) (resource.Found[nodegroup], error) {
			v, err := describeNodegroup(r)
			v.nodegroup.Tags = v.eksState.Tags
			return resource.Found[nodegroup]{Properties: v.nodegroup, UID: v.NodegroupArn, Attributes: resource.Attributes{
				"Arn": v.NodegroupArn, "Id": r.ID, "ClusterName": v.ClusterName, "NodegroupName": v.NodegroupName,
			}}, err
		},
		Update: func(r *run, old, p nodegroup) error {
			v, err := describeNodegroup(r)
			if err != nil {
				return err
			}
			return retagEKS(r, v.NodegroupArn, old.Tags, p.Tags)
		},
		AfterUpdate: []resource.Step[nodegroup]{
			eksUpdate("eks:UpdateNodegroupConfig", describeNodegroup, subject, nodegroupConfigChange),
			eksUpdate("eks:UpdateNodegroupVersion", describeNodegroup, subject, nodegroupVersionChange),
		},
		Delete:   func(r *run, _ nodegroup) error { return r.Do("eks:DeleteNodegroup", nodegroupNames(r)) },
		Deleting: watchDeletion(describeNodegroup),
		List: func(r *run, parent nodegroup) ([]string, error) {
			return inCluster(r, "eks:ListNodegroups", parent.ClusterName, "Nodegroups", func(name string) string { return parent.ClusterName + "/" + name })
		},
	}
}

func nodegroupConfigChange(r *run, live nodegroupView, old, p nodegroup) in {
	change := in{}
	if wanted(live.ScalingConfig, old.ScalingConfig, p.ScalingConfig) && !resource.Same(p.ScalingConfig, nodegroup{}.ScalingConfig) {
		change["ScalingConfig"] = p.ScalingConfig
	}
	if wanted(live.UpdateConfig, old.UpdateConfig, p.UpdateConfig) {
		if p.UpdateConfig.MaxUnavailablePercentage == nil {
			p.UpdateConfig.MaxUnavailable = new(or(p.UpdateConfig.MaxUnavailable, 1))
		}
		change["UpdateConfig"] = p.UpdateConfig
	}
	if wanted(live.NodeRepairConfig, old.NodeRepairConfig, p.NodeRepairConfig) {
		p.NodeRepairConfig.Enabled = new(or(p.NodeRepairConfig.Enabled, false))
		change["NodeRepairConfig"] = p.NodeRepairConfig
	}
	if wanted(live.Labels, old.Labels, p.Labels) {
		set, removed := resource.Changes(old.Labels, p.Labels)
		change["Labels"] = in{"AddOrUpdateLabels": set, "RemoveLabels": removed}
	}
	if !sameSet(old.Taints, p.Taints) && !sameSet(live.Taints, p.Taints) {
		removed := slices.DeleteFunc(without(old.Taints, p.Taints), func(t taint) bool {
			return slices.ContainsFunc(p.Taints, func(kept taint) bool { return kept.Key == t.Key && kept.Effect == t.Effect })
		})
		change["Taints"] = in{"AddOrUpdateTaints": without(p.Taints, old.Taints), "RemoveTaints": removed}
	}
	return naming(change, nodegroupNames(r))
}

func nodegroupVersionChange(r *run, live nodegroupView, old, p nodegroup) in {
	change := in{}
	if p.Version != "" && wanted(live.Version, old.Version, p.Version) {
		change["Version"] = p.Version
	}
	if p.ReleaseVersion != "" && wanted(live.ReleaseVersion, old.ReleaseVersion, p.ReleaseVersion) {
		change["ReleaseVersion"] = p.ReleaseVersion
	}
	t, has := p.LaunchTemplate, live.LaunchTemplate
	if t != old.LaunchTemplate && (t.Version != has.Version || t.ID != has.ID && t.Name != has.Name) {
		if t.ID != "" {
			t.Name = ""
		}
		change["LaunchTemplate"] = t
	}
	names := nodegroupNames(r)
	names["Force"] = p.ForceUpdateEnabled
	return naming(change, names)
}

// naming completes a change, and is nil if there is none.
func naming(change, names in) in {
	if len(change) == 0 {
		return nil
	}
	maps.Copy(change, names)
	return change
}
