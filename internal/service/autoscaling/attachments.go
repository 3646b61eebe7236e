package autoscaling

import (
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// attachmentOperations lists what clients read back about a group and nothing here can make.
// Each list is therefore empty, and the calls that would add to it are refused.
func attachmentOperations() []api.Operation {
	type none = []struct{}
	type (
		loadBalancers struct {
			LoadBalancers none `wire:",always"`
		}
		targetGroups struct {
			LoadBalancerTargetGroups none `wire:",always"`
		}
		trafficSources struct {
			TrafficSources none `wire:",always"`
		}
		warmPool struct {
			Instances none `wire:",always"`
		}
		policies struct {
			ScalingPolicies none `wire:",always"`
		}
		schedules struct {
			ScheduledUpdateGroupActions none `wire:",always"`
		}
		notifications struct {
			NotificationConfigurations none `wire:",always"`
		}
		launchConfigurations struct {
			LaunchConfigurations none `wire:",always"`
		}
	)
	type (
		byGroup struct {
			paging
			AutoScalingGroupName string
		}
		byGroups struct {
			paging
			AutoScalingGroupNames []string
		}
		byName struct {
			paging
			LaunchConfigurationNames []string
		}
	)
	return []api.Operation{
		api.Read(schemas.DescribeLoadBalancers, schemas.DescribeLoadBalancersRequest, schemas.DescribeLoadBalancersResponse,
			noneOfGroup[loadBalancers]("DescribeLoadBalancers")),
		api.Read(schemas.DescribeLoadBalancerTargetGroups, schemas.DescribeLoadBalancerTargetGroupsRequest, schemas.DescribeLoadBalancerTargetGroupsResponse,
			noneOfGroup[targetGroups]("DescribeLoadBalancerTargetGroups")),
		api.Read(schemas.DescribeTrafficSources, schemas.DescribeTrafficSourcesRequest, schemas.DescribeTrafficSourcesResponse,
			noneOfGroup[trafficSources]("DescribeTrafficSources")),
		api.Read(schemas.DescribeWarmPool, schemas.DescribeWarmPoolType, schemas.DescribeWarmPoolAnswer,
			noneOfGroup[warmPool]("DescribeWarmPool")),
		api.Read(schemas.DescribePolicies, schemas.DescribePoliciesType, schemas.PoliciesType,
			noneAtAll[byGroup, policies]("DescribePolicies")),
		api.Read(schemas.DescribeScheduledActions, schemas.DescribeScheduledActionsType, schemas.ScheduledActionsType,
			noneAtAll[byGroup, schedules]("DescribeScheduledActions")),
		api.Read(schemas.DescribeNotificationConfigurations, schemas.DescribeNotificationConfigurationsType, schemas.DescribeNotificationConfigurationsAnswer,
			noneAtAll[byGroups, notifications]("DescribeNotificationConfigurations")),
		api.Read(schemas.DescribeLaunchConfigurations, schemas.LaunchConfigurationNamesType, schemas.LaunchConfigurationsType,
			noneAtAll[byName, launchConfigurations]("DescribeLaunchConfigurations")),
	}
}

type groupListing struct {
	paging
	groupCommand
}

func noneOfGroup[Out any](action string) func(*api.Call, groupListing) (Out, error) {
	return func(c *api.Call, in groupListing) (out Out, err error) {
		_, err = in.described(c, action)
		return out, err
	}
}

func noneAtAll[In, Out any](action string) func(*api.Call, In) (Out, error) {
	return func(c *api.Call, _ In) (out Out, err error) { return out, c.Authorize("autoscaling:"+action, "*") }
}
