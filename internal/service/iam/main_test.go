package iam_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	prefix       = "arn:aws:iam::" + iamtest.Account + ":"
	otherAccount = "444455556666"
	readOnly     = "arn:aws:iam::aws:policy/IAMReadOnlyAccess"
	admin        = "arn:aws:iam::aws:policy/AdministratorAccess"
)

var (
	str      = aws.String
	refused  = gatewaytest.Refused
	trustEC2 = iamtest.Trusting("Service", "ec2.amazonaws.com")
)

func start(t *testing.T) (*iamtest.Server, *sdk.Client) {
	s := iamtest.New(t)
	s.Serve(t)
	return s, sdk.NewFromConfig(s.Root(t))
}

// must is for calls that have to succeed. Its panic shows the line that failed.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errOf[T any](_ T, err error) error { return err }

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func document(statements string) *string {
	return str(`{"Version":"2012-10-17","Statement":[` + statements + `]}`)
}

func TestAUserStartsWithNoRights(t *testing.T) {
	s, _ := start(t)
	nobody := sdk.NewFromConfig(s.User(t, "nobody", ""))
	refused(t, errOf(nobody.ListRoles(t.Context(), nil)), "AccessDenied", "User: "+prefix+"user/nobody is not authorized to perform: iam:ListRoles",
		"because no identity-based policy allows the iam:ListRoles action")
	s.Role(t, "r", trustEC2, readOnly)
	reader := sdk.NewFromConfig(s.User(t, "reader", iamtest.Allowing("iam:List*")))
	equal(t, len(must(reader.ListRoles(t.Context(), nil)).Roles), 1)
}
