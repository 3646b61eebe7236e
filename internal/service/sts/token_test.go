package sts_test

import (
	"errors"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	iamsdk "github.com/aws/aws-sdk-go-v2/service/iam"
	sdk "github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestASessionTokenActsAsItsUserOutsideIAM(t *testing.T) {
	s := start(t)
	ctx, ann := t.Context(), s.User(t, "ann", iamtest.Allowing("*"))
	session := s.using(check.Must(sdk.NewFromConfig(ann).GetSessionToken(ctx, nil)).Credentials)
	check.Equal(t, *check.Must(s.whoami(session)).Arn, prefix+"user/ann")
	check.Equal(t, errors.Join(s.may(session, "eks:ListClusters"), s.may(session, "iam:PassRole")), nil)
	check.Must(s.assume(session, s.Role(t, "r", trustAccount)))
	refused(t, check.ErrorOf(iamsdk.NewFromConfig(session).ListRoles(ctx, nil)), "InvalidClientTokenId")
	refused(t, check.ErrorOf(sdk.NewFromConfig(session).GetSessionToken(ctx, nil)), "AccessDenied", "with session credentials")
	refused(t, check.ErrorOf(sdk.NewFromConfig(session).GetFederationToken(ctx, &sdk.GetFederationTokenInput{Name: str("bob")})), "AccessDenied", "with session credentials")

	key := check.Must(ann.Credentials.Retrieve(ctx)).AccessKeyID
	check.Must(s.root.DeleteAccessKey(ctx, &iamsdk.DeleteAccessKeyInput{UserName: str("ann"), AccessKeyId: &key}))
	check.Must(s.root.DeleteUserPolicy(ctx, &iamsdk.DeleteUserPolicyInput{UserName: str("ann"), PolicyName: str("test")}))
	explained(t, s.may(session, "eks:ListClusters"), api.AccessDenied)
	check.Must(s.root.DeleteUser(ctx, &iamsdk.DeleteUserInput{UserName: str("ann")}))
	refused(t, check.ErrorOf(s.whoami(session)), "InvalidClientTokenId")
}

func TestARootsTokenLastsAnHourAtMost(t *testing.T) {
	s := start(t)
	session := s.using(check.Must(sdk.NewFromConfig(s.Root(t)).GetSessionToken(t.Context(), &sdk.GetSessionTokenInput{DurationSeconds: aws.Int32(7200)})).Credentials)
	check.Equal(t, s.may(session, "eks:ListClusters"), nil)
	check.Equal(t, s.Clock.Advance(t.Context(), time.Hour), nil)
	refused(t, check.ErrorOf(s.whoami(session)), "ExpiredToken")
}

func TestAFederatedUserNeedsBothItsMakersPolicyAndItsOwn(t *testing.T) {
	s := start(t)
	ctx := t.Context()
	federate := func(maker aws.Config, policy *string) (aws.Config, error) {
		out, err := sdk.NewFromConfig(maker).GetFederationToken(ctx, &sdk.GetFederationTokenInput{Name: str("bob"), Policy: policy})
		if err != nil {
			return aws.Config{}, err
		}
		return s.using(out.Credentials), nil
	}
	refused(t, check.ErrorOf(federate(s.User(t, "nobody", ""), nil)), "AccessDenied", "sts:GetFederationToken")
	maker := s.User(t, "maker", `{"Statement":{"Effect":"Allow","Action":["sts:*","eks:*","iam:*"],"Resource":"*"}}`)
	explained(t, s.may(check.Must(federate(maker, nil)), "eks:ListClusters"), api.AccessDenied, "session policy")

	bob := check.Must(federate(maker, str(iamtest.Allowing("*"))))
	who := check.Must(s.whoami(bob))
	check.Equal(t, *who.Arn+" "+*who.UserId, "arn:aws:sts::"+iamtest.Account+":federated-user/bob "+iamtest.Account+":bob")
	check.Equal(t, s.may(bob, "eks:ListClusters"), nil)
	explained(t, s.may(bob, "ec2:DescribeVpcs"), api.AccessDenied)
	refused(t, check.ErrorOf(iamsdk.NewFromConfig(bob).ListRoles(ctx, nil)), "InvalidClientTokenId")
	refused(t, check.ErrorOf(s.assume(bob, s.Role(t, "r", trustAccount))), "AccessDenied")

	byRoot := check.Must(federate(s.Root(t), str(iamtest.Allowing("ec2:*"))))
	check.Equal(t, s.may(byRoot, "ec2:DescribeVpcs"), nil)
	explained(t, s.may(byRoot, "eks:ListClusters"), api.AccessDenied)
}
