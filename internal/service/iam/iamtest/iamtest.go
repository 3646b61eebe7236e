// Package iamtest serves real IAM and STS, with one account, for other services' tests.
// Its users run under package testenv.
package iamtest

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	iamsdk "github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/service/sts"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
)

// Account is the account that every Server starts with.
const Account = "111122223333"

// Server is a gatewaytest.Server with IAM and STS. A test may replace either before Serve.
type Server struct {
	*gatewaytest.Server
	IAM   *iam.Service
	STS   *sts.Service
	Calls api.Calls
}

// New opens a database with IAM's tables and the given ones, and creates Account.
func New(t testing.TB, schemas ...store.Schema) *Server {
	t.Helper()
	s := &Server{Server: gatewaytest.New(t, append([]store.Schema{iam.Schema}, schemas...)...), IAM: iam.New(iam.Config{})}
	s.STS = sts.New(sts.Config{IAM: s.IAM})
	s.Calls = api.Calls{Authorizer: s.IAM, Now: s.Clock.Now}
	s.AddAccount(t, Account)
	return s
}

// Serve starts the gateway with IAM, STS and the given services.
func (s *Server) Serve(t testing.TB, services ...api.Service) {
	t.Helper()
	s.Server.Serve(t, s.IAM, append([]api.Service{s.IAM.API(), s.STS.API()}, services...)...)
}

// AddAccount creates another account.
func (s *Server) AddAccount(t testing.TB, id string) {
	t.Helper()
	storetest.Write(t, s.DB, func(tx *store.Tx) error {
		_, err := s.IAM.CreateAccount(tx, id, s.Clock.Now())
		return err
	})
}

// Root configures a client as the root of Account. Like the methods below, it needs Serve first.
func (s *Server) Root(t testing.TB) aws.Config {
	t.Helper()
	return s.RootOf(t, Account)
}

// RootOf configures a client as the root of an account.
func (s *Server) RootOf(t testing.TB, account string) aws.Config {
	t.Helper()
	key := storetest.Load(t, s.DB, func(tx *store.Tx) (iam.RootKey, error) { return s.IAM.RootKey(tx, account) })
	return s.Config(key.AccessKeyID, key.Secret, "")
}

// User creates a user in Account and configures a client as it. The policy may be empty.
func (s *Server) User(t testing.TB, name, policy string) aws.Config {
	t.Helper()
	root := iamsdk.NewFromConfig(s.Root(t))
	_, err := root.CreateUser(t.Context(), &iamsdk.CreateUserInput{UserName: &name})
	if err == nil && policy != "" {
		_, err = root.PutUserPolicy(t.Context(), &iamsdk.PutUserPolicyInput{UserName: &name, PolicyName: aws.String("test"), PolicyDocument: &policy})
	}
	if err != nil {
		t.Fatal(err)
	}
	made, err := root.CreateAccessKey(t.Context(), &iamsdk.CreateAccessKeyInput{UserName: &name})
	if err != nil {
		t.Fatal(err)
	}
	return s.Config(*made.AccessKey.AccessKeyId, *made.AccessKey.SecretAccessKey, "")
}

// Role creates a role in Account with these managed policies, and returns its ARN.
func (s *Server) Role(t testing.TB, name, trustPolicy string, policyARNs ...string) string {
	t.Helper()
	root := iamsdk.NewFromConfig(s.Root(t))
	made, err := root.CreateRole(t.Context(), &iamsdk.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: &trustPolicy})
	if err != nil {
		t.Fatal(err)
	}
	for _, arn := range policyARNs {
		if _, err := root.AttachRolePolicy(t.Context(), &iamsdk.AttachRolePolicyInput{RoleName: &name, PolicyArn: &arn}); err != nil {
			t.Fatal(err)
		}
	}
	return *made.Role.Arn
}

// Trusting is a trust policy for one principal, as in Trusting("Service", "eks.amazonaws.com") or Trusting("AWS", Account).
func Trusting(kind, principal string) string {
	return `{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":["sts:AssumeRole","sts:TagSession"],"Principal":{"` + kind + `":"` + principal + `"}}}`
}

// Allowing is a policy that allows one action, which may have wildcards, on everything.
func Allowing(action string) string {
	return `{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"` + action + `","Resource":"*"}}`
}
