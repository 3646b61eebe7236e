package sts_test

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	iamsdk "github.com/aws/aws-sdk-go-v2/service/iam"
	sdk "github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/aws-sdk-go-v2/service/sts/types"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	prefix       = "arn:aws:iam::" + iamtest.Account + ":"
	otherAccount = "444455556666"
	admin        = "arn:aws:iam::aws:policy/AdministratorAccess"
)

var (
	str          = aws.String
	refused      = gatewaytest.Refused
	explained    = gatewaytest.Explained
	trustAccount = iamtest.Trusting("AWS", iamtest.Account)
)

type server struct {
	*iamtest.Server
	t    *testing.T
	root *iamsdk.Client
}

func start(t *testing.T) server { return serve(t, iamtest.New(t)) }

func serve(t *testing.T, s *iamtest.Server) server {
	s.Serve(t)
	return server{s, t, iamsdk.NewFromConfig(s.Root(t))}
}

func (s server) using(c *types.Credentials) aws.Config {
	return s.Config(*c.AccessKeyId, *c.SecretAccessKey, *c.SessionToken)
}

func (s server) assume(caller aws.Config, role string, options ...func(*sdk.AssumeRoleInput)) (aws.Config, error) {
	in := &sdk.AssumeRoleInput{RoleArn: &role, RoleSessionName: str("work")}
	for _, option := range options {
		option(in)
	}
	out, err := sdk.NewFromConfig(caller).AssumeRole(s.t.Context(), in)
	if err != nil {
		return aws.Config{}, err
	}
	return s.using(out.Credentials), nil
}

func (s server) whoami(caller aws.Config) (*sdk.GetCallerIdentityOutput, error) {
	return sdk.NewFromConfig(caller).GetCallerIdentity(s.t.Context(), nil)
}

// may asks for an action as another service would.
func (s server) may(caller aws.Config, action string) error {
	key := check.Must(caller.Credentials.Retrieve(s.t.Context()))
	return s.DB.Read(s.t.Context(), func(tx *store.Tx) error {
		caller, err := s.IAM.Current(tx, key.AccessKeyID, s.Clock.Now())
		if err != nil {
			return err
		}
		return api.NewCall(tx, s.IAM, caller, testenv.Region, s.Clock.Now()).Authorize(action, "*")
	})
}

// allowIf lets a role do anything while the condition holds.
func (s server) allowIf(role, condition string) {
	check.Must(s.root.PutRolePolicy(s.t.Context(), &iamsdk.PutRolePolicyInput{
		RoleName: &role, PolicyName: str("p"),
		PolicyDocument: str(`{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"*","Resource":"*","Condition":{` + condition + `}}}`),
	}))
}

func trustIf(kind, principal, actions, condition string) string {
	return fmt.Sprintf(`{"Version":"2012-10-17","Statement":{"Effect":"Allow","Principal":{%q:%q},"Action":%q,"Condition":{%s}}}`, kind, principal, actions, condition)
}

func seconds(n int32) func(*sdk.AssumeRoleInput) {
	return func(in *sdk.AssumeRoleInput) { in.DurationSeconds = &n }
}
