package iam_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func decisions(results []types.EvaluationResult) (text string) {
	for _, r := range results {
		text += fmt.Sprintf("%s=%s ", *r.EvalActionName, r.EvalDecision)
	}
	return strings.TrimSpace(text)
}

func TestSimulateCustomPolicy(t *testing.T) {
	_, root := start(t)
	ctx := t.Context()
	in := &sdk.SimulateCustomPolicyInput{
		PolicyInputList: []string{*document(`
{"Effect":"Allow","Action":"s3:Get*","Resource":"arn:aws:s3:::a/*"},
{"Effect":"Allow","Action":"s3:PutObject","Resource":"*","Condition":{"IpAddress":{"aws:SourceIp":"10.0.0.0/8"}}},
{"Effect":"Deny","Action":"s3:Delete*","Resource":"arn:aws:s3:::b/*"}`)},
		ActionNames: []string{"s3:PutObject", "s3:GetObject", "s3:DeleteObject"}, ResourceArns: []string{"arn:aws:s3:::a/1", "arn:aws:s3:::b/1"},
	}
	results := check.Must(root.SimulateCustomPolicy(ctx, in)).EvaluationResults
	check.Equal(t, decisions(results), "s3:PutObject=implicitDeny s3:GetObject=implicitDeny s3:DeleteObject=explicitDeny")
	check.Equal(t, fmt.Sprint(results[0].MissingContextValues), "[aws:SourceIp]")
	check.Equal(t, results[1].ResourceSpecificResults[0].EvalResourceDecision, types.PolicyEvaluationDecisionTypeAllowed)
	deny := results[2].MatchedStatements[0]
	check.Equal(t, fmt.Sprintln(*deny.SourcePolicyId, deny.StartPosition.Line), "PolicyInputList.1 4\n")

	in.ContextEntries = []types.ContextEntry{{ContextKeyName: str("aws:SourceIp"), ContextKeyType: types.ContextKeyTypeEnumIp, ContextKeyValues: []string{"10.1.1.1"}}}
	in.MaxItems = aws.Int32(1)
	first := check.Must(root.SimulateCustomPolicy(ctx, in))
	check.Equal(t, decisions(first.EvaluationResults), "s3:PutObject=allowed")
	in.Marker, in.ResourceArns, in.PermissionsBoundaryPolicyInputList = first.Marker, in.ResourceArns[:1], []string{iamtest.Allowing("ec2:*")}
	bounded := check.Must(root.SimulateCustomPolicy(ctx, in)).EvaluationResults
	check.Equal(t, decisions(bounded), "s3:GetObject=implicitDeny")
	check.Equal(t, bounded[0].PermissionsBoundaryDecisionDetail.AllowedByPermissionsBoundary, false)

	in.PolicyInputList = append(in.PolicyInputList, "{")
	refused(t, check.ErrorOf(root.SimulateCustomPolicy(ctx, in)), "InvalidInput", "PolicyInputList.2")
}

func TestSimulateAResourcePolicy(t *testing.T) {
	_, root := start(t)
	in := &sdk.SimulateCustomPolicyInput{
		PolicyInputList: []string{iamtest.Allowing("s3:Put*")}, ActionNames: []string{"s3:GetObject", "s3:PutObject"}, ResourceArns: []string{"arn:aws:s3:::a/1"},
		ResourcePolicy: document(`{"Effect":"Allow","Action":"s3:*","Resource":"*","Principal":{"AWS":"` + prefix + `user/ann"}}`),
	}
	refused(t, check.ErrorOf(root.SimulateCustomPolicy(t.Context(), in)), "InvalidInput", "CallerArn")
	in.CallerArn = str(prefix + "user/ann")
	check.Equal(t, decisions(check.Must(root.SimulateCustomPolicy(t.Context(), in)).EvaluationResults), "s3:GetObject=allowed s3:PutObject=allowed")
	in.ResourceOwner = str("arn:aws:iam::" + otherAccount + ":root")
	check.Equal(t, decisions(check.Must(root.SimulateCustomPolicy(t.Context(), in)).EvaluationResults), "s3:GetObject=implicitDeny s3:PutObject=allowed")
	in.ResourcePolicy = nil
	check.Equal(t, decisions(check.Must(root.SimulateCustomPolicy(t.Context(), in)).EvaluationResults), "s3:GetObject=implicitDeny s3:PutObject=implicitDeny")
}

func TestSimulatePrincipalPolicy(t *testing.T) {
	s, root := start(t)
	s.AddAccount(t, otherAccount)
	ctx, role := t.Context(), s.Role(t, "r", trustEC2, readOnly)
	check.Must(root.TagRole(ctx, &sdk.TagRoleInput{RoleName: str("r"), Tags: tags("team", "a")}))
	check.Must(root.PutRolePolicy(ctx, &sdk.PutRolePolicyInput{
		RoleName: str("r"), PolicyName: str("p"),
		PolicyDocument: document(`{"Effect":"Allow","Action":"eks:*","Resource":"*","Condition":{"StringEquals":{"aws:PrincipalTag/team":"a"}}}`),
	}))
	in := &sdk.SimulatePrincipalPolicyInput{PolicySourceArn: &role, ActionNames: []string{"iam:GetRole", "eks:ListClusters", "iam:CreateRole"}}
	results := check.Must(root.SimulatePrincipalPolicy(ctx, in)).EvaluationResults
	check.Equal(t, decisions(results), "iam:GetRole=allowed eks:ListClusters=allowed iam:CreateRole=implicitDeny")
	check.Equal(t, *results[0].MatchedStatements[0].SourcePolicyId+" "+*results[1].MatchedStatements[0].SourcePolicyId, "IAMReadOnlyAccess role_r_p")
	refused(t, check.ErrorOf(sdk.NewFromConfig(s.RootOf(t, otherAccount)).SimulatePrincipalPolicy(ctx, in)), "AccessDenied")
	in.PolicySourceArn = str(prefix + "role/none")
	refused(t, check.ErrorOf(root.SimulatePrincipalPolicy(ctx, in)), "NoSuchEntity", "role/none")
}
