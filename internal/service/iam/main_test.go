package iam_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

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
	readOnly     = "arn:aws:iam::aws:policy/IAMReadOnlyAccess"
	admin        = "arn:aws:iam::aws:policy/AdministratorAccess"
)

var (
	str       = aws.String
	refused   = gatewaytest.Refused
	explained = gatewaytest.Explained
	trustEC2  = iamtest.Trusting("Service", "ec2.amazonaws.com")
)

func start(t *testing.T) (*iamtest.Server, *sdk.Client) {
	s := iamtest.New(t)
	s.Serve(t)
	return s, sdk.NewFromConfig(s.Root(t))
}

func document(statements string) *string {
	return str(`{"Version":"2012-10-17","Statement":[` + statements + `]}`)
}

func tags(pairs ...string) (list []types.Tag) {
	for i := 0; i < len(pairs); i += 2 {
		list = append(list, types.Tag{Key: &pairs[i], Value: &pairs[i+1]})
	}
	return list
}

func tagText(list []types.Tag) string {
	var pairs []string
	for _, tag := range list {
		pairs = append(pairs, *tag.Key+"="+*tag.Value)
	}
	return strings.Join(pairs, " ")
}

func asService(t *testing.T, s *iamtest.Server, command func(*api.Call) error) error {
	return s.DB.Write(t.Context(), func(tx *store.Tx) error {
		return command(s.Calls.AsService(tx, "eks.amazonaws.com", api.NewScope(iamtest.Account, testenv.Region)))
	})
}

// as runs a command as the holder of a client's key, as another service would.
func as(t testing.TB, s *iamtest.Server, client aws.Config, command func(*api.Call) error) error {
	key := check.Must(client.Credentials.Retrieve(t.Context()))
	return s.DB.Write(t.Context(), func(tx *store.Tx) error {
		caller, err := s.IAM.Current(tx, key.AccessKeyID, s.Clock.Now())
		if err != nil {
			return err
		}
		return command(api.NewCall(tx, s.IAM, caller, testenv.Region, s.Clock.Now()))
	})
}
