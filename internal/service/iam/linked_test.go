package iam_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/service/sts"
	"github.com/slipway-k8s/slipway/internal/store"
)

func TestEveryServiceLinkedRoleHasItsPolicy(t *testing.T) {
	_, root := start(t)
	create := func(service string, suffix *string) (*sdk.CreateServiceLinkedRoleOutput, error) {
		return root.CreateServiceLinkedRole(t.Context(), &sdk.CreateServiceLinkedRoleInput{AWSServiceName: &service, CustomSuffix: suffix})
	}
	_, err := create("nothing.amazonaws.com", nil)
	refused(t, err, "NotImplemented", "nothing.amazonaws.com", "eks-nodegroup.amazonaws.com")
	_, known, _ := strings.Cut(err.Error(), "It has them for ")
	for service := range strings.SplitSeq(strings.TrimSuffix(known, "."), ", ") {
		name := must(create(service, nil)).Role.RoleName
		equal(t, len(must(root.ListAttachedRolePolicies(t.Context(), &sdk.ListAttachedRolePoliciesInput{RoleName: name})).AttachedPolicies), 1)
	}
	refused(t, errOf(create("eks.amazonaws.com", nil)), "InvalidInput", "AWSServiceRoleForAmazonEKS has been taken")
	refused(t, errOf(create("eks.amazonaws.com", str("x"))), "InvalidInput", "suffix is not allowed")
	equal(t, *must(create("autoscaling.amazonaws.com", str("x"))).Role.Arn, prefix+"role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling_x")
}

func TestAServiceLinkedRoleOutlivesItsUses(t *testing.T) {
	const service, group = "eks-nodegroup.amazonaws.com", "arn:aws:eks:eu-west-3:" + iamtest.Account + ":nodegroup/c/g/1"
	s := iamtest.New(t)
	var groupGone atomic.Bool
	s.IAM.GuardServiceLinkedRole(service, func(_ *store.Tx, account string) ([]string, error) {
		if groupGone.Load() || account != iamtest.Account {
			return nil, nil
		}
		return []string{group}, nil
	})
	s.Serve(t)
	ctx, root, nobody := t.Context(), sdk.NewFromConfig(s.Root(t)), s.User(t, "nobody", "")
	var role iam.Entity
	ensure := func(c *api.Call) (err error) {
		role, err = s.IAM.EnsureServiceLinkedRole(c, service)
		return err
	}
	explanation(t, as(t, s, nobody, ensure), api.AccessDenied, "iam:CreateServiceLinkedRole")
	creator := s.User(t, "creator", *document(`{"Effect":"Allow","Action":"iam:CreateServiceLinkedRole","Resource":"*","Condition":{"StringEquals":{"iam:AWSServiceName":"` + service + `"}}}`))
	equal(t, errors.Join(as(t, s, creator, ensure), as(t, s, nobody, ensure)), nil)
	equal(t, role.ServiceLinked, true)
	equal(t, asService(t, s, func(c *api.Call) error {
		session := must(s.STS.AssumeForService(c, sts.ServiceRequest{Service: service, RoleARN: role.ARN, SessionName: "EKS"}))
		return c.As(session.Principal, func(c *api.Call) error { return c.Authorize("ec2:DescribeSubnets", "*") })
	}), nil)

	name := &role.Name
	refused(t, errOf(root.DeleteRole(ctx, &sdk.DeleteRoleInput{RoleName: name})), "UnmodifiableEntity")
	refused(t, errOf(root.AttachRolePolicy(ctx, &sdk.AttachRolePolicyInput{RoleName: name, PolicyArn: str(admin)})), "UnmodifiableEntity")
	refused(t, errOf(root.UpdateAssumeRolePolicy(ctx, &sdk.UpdateAssumeRolePolicyInput{RoleName: name, PolicyDocument: &trustEC2})), "UnmodifiableEntity")
	must(root.UpdateRole(ctx, &sdk.UpdateRoleInput{RoleName: name, Description: str("ours")}))

	remove := func() *sdk.GetServiceLinkedRoleDeletionStatusOutput {
		task := must(root.DeleteServiceLinkedRole(ctx, &sdk.DeleteServiceLinkedRoleInput{RoleName: name})).DeletionTaskId
		return must(root.GetServiceLinkedRoleDeletionStatus(ctx, &sdk.GetServiceLinkedRoleDeletionStatusInput{DeletionTaskId: task}))
	}
	failed := remove()
	usage := failed.Reason.RoleUsageList[0]
	equal(t, fmt.Sprintln(failed.Status, *usage.Region, usage.Resources), "FAILED eu-west-3 ["+group+"]\n")
	groupGone.Store(true)
	equal(t, strings.Contains(*remove().Reason.Reason, "active sessions"), true)
	equal(t, s.Clock.Advance(ctx, time.Hour), nil)
	equal(t, remove().Status, types.DeletionTaskStatusTypeSucceeded)
	refused(t, errOf(root.GetRole(ctx, &sdk.GetRoleInput{RoleName: name})), "NoSuchEntity")

	s.Role(t, "plain", trustEC2)
	refused(t, errOf(root.DeleteServiceLinkedRole(ctx, &sdk.DeleteServiceLinkedRoleInput{RoleName: str("plain")})), "NoSuchEntity", "not a service-linked role")
}
