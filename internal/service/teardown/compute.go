package teardown

import "github.com/slipway-k8s/slipway/internal/aws/local"

func (r region) classicBalancers() (found []resource, err error) {
	var out struct {
		LoadBalancerDescriptions []struct{ LoadBalancerName string }
	}
	err = r.classic.Invoke(r.call, "elasticloadbalancing:DescribeLoadBalancers", nil, &out)
	for _, b := range out.LoadBalancerDescriptions {
		remove := request{r.classic, "elasticloadbalancing:DeleteLoadBalancer", local.Input{"LoadBalancerName": b.LoadBalancerName}}
		found = append(found, resource{"load balancer " + b.LoadBalancerName, []request{remove}})
	}
	return found, err
}

func (r region) balancers() (found []resource, err error) {
	var out struct {
		LoadBalancers []struct{ LoadBalancerName, LoadBalancerArn string }
	}
	err = r.read("elasticloadbalancing:DescribeLoadBalancers", nil, &out)
	unprotected := []local.Input{{"Key": "deletion_protection.enabled", "Value": "false"}}
	for _, b := range out.LoadBalancers {
		found = append(found, resource{"load balancer " + b.LoadBalancerName, []request{
			r.request("elasticloadbalancing:ModifyLoadBalancerAttributes", local.Input{"LoadBalancerArn": b.LoadBalancerArn, "Attributes": unprotected}),
			r.request("elasticloadbalancing:DeleteLoadBalancer", local.Input{"LoadBalancerArn": b.LoadBalancerArn}),
		}})
	}
	return found, err
}

// instances include those of node groups, whose deletion then has no pods to wait for.
func (r region) instances() (found []resource, err error) {
	var out struct {
		Reservations []struct {
			Instances []struct {
				InstanceID string
				State      struct{ Name string }
			}
		}
	}
	err = r.read("ec2:DescribeInstances", nil, &out)
	for _, reservation := range out.Reservations {
		for _, i := range reservation.Instances {
			if i.State.Name != "terminated" {
				found = append(found, unless(i.State.Name == "shutting-down", "instance "+i.InstanceID,
					r.request("ec2:ModifyInstanceAttribute", local.Input{"InstanceId": i.InstanceID, "DisableApiTermination": local.Input{"Value": false}}),
					r.request("ec2:TerminateInstances", local.Input{"InstanceIds": []string{i.InstanceID}})))
			}
		}
	}
	return found, err
}

func (r region) groups() (found []resource, err error) {
	var out struct {
		AutoScalingGroups []struct{ AutoScalingGroupName, Status string } // it has a status only while it is deleted
	}
	err = r.read("autoscaling:DescribeAutoScalingGroups", nil, &out)
	for _, g := range out.AutoScalingGroups {
		found = append(found, unless(g.Status != "", "Auto Scaling group "+g.AutoScalingGroupName,
			r.request("autoscaling:DeleteAutoScalingGroup", local.Input{"AutoScalingGroupName": g.AutoScalingGroupName, "ForceDelete": true})))
	}
	return found, err
}

func (r region) volumes() (found []resource, err error) {
	var out struct{ Volumes []struct{ VolumeID string } }
	err = r.read("ec2:DescribeVolumes", nil, &out)
	for _, v := range out.Volumes {
		found = append(found, resource{"volume " + v.VolumeID, []request{r.request("ec2:DeleteVolume", local.Input{"VolumeId": v.VolumeID})}})
	}
	return found, err
}
