package iam_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

var thumbprint = strings.Repeat("a", 40)

func TestProviders(t *testing.T) {
	_, root := start(t)
	ctx := t.Context()
	create := func(issuer string, thumbprints ...string) (*sdk.CreateOpenIDConnectProviderOutput, error) {
		return root.CreateOpenIDConnectProvider(ctx, &sdk.CreateOpenIDConnectProviderInput{Url: &issuer, ThumbprintList: thumbprints, ClientIDList: []string{"a", "b"}, Tags: tags("k", "v")})
	}
	for _, issuer := range []string{"http://example.com", "example.com", "https://", "https://example.com?a=b", "https://u@example.com"} {
		refused(t, check.ErrorOf(create(issuer, thumbprint)), "ValidationError", "https://")
	}
	refused(t, check.ErrorOf(create("https://example.com")), "NotImplemented", "ThumbprintList")
	refused(t, check.ErrorOf(create("https://example.com", "abc")), "ValidationError", "thumbprintList")
	refused(t, check.ErrorOf(create("https://example.com", slices.Repeat([]string{thumbprint}, 6)...)), "InvalidInput", "5")

	arn := check.Must(create("https://example.com/id/A", thumbprint)).OpenIDConnectProviderArn
	check.Equal(t, *arn, prefix+"oidc-provider/example.com/id/A")
	refused(t, check.ErrorOf(create("https://example.com/id/A", thumbprint)), "EntityAlreadyExists")
	other := strings.Repeat("b", 40)
	check.Must(root.AddClientIDToOpenIDConnectProvider(ctx, &sdk.AddClientIDToOpenIDConnectProviderInput{OpenIDConnectProviderArn: arn, ClientID: str("c")}))
	check.Must(root.RemoveClientIDFromOpenIDConnectProvider(ctx, &sdk.RemoveClientIDFromOpenIDConnectProviderInput{OpenIDConnectProviderArn: arn, ClientID: str("a")}))
	check.Must(root.UpdateOpenIDConnectProviderThumbprint(ctx, &sdk.UpdateOpenIDConnectProviderThumbprintInput{OpenIDConnectProviderArn: arn, ThumbprintList: []string{other}}))
	got := check.Must(root.GetOpenIDConnectProvider(ctx, &sdk.GetOpenIDConnectProviderInput{OpenIDConnectProviderArn: arn}))
	check.Equal(t, fmt.Sprintln(*got.Url, got.ClientIDList, got.ThumbprintList, tagText(got.Tags)), "example.com/id/A [b c] ["+other+"] k=v\n")
	check.Equal(t, *check.Must(root.ListOpenIDConnectProviders(ctx, nil)).OpenIDConnectProviderList[0].Arn, *arn)

	check.Must(root.DeleteOpenIDConnectProvider(ctx, &sdk.DeleteOpenIDConnectProviderInput{OpenIDConnectProviderArn: arn}))
	refused(t, check.ErrorOf(root.GetOpenIDConnectProvider(ctx, &sdk.GetOpenIDConnectProviderInput{OpenIDConnectProviderArn: arn})), "NoSuchEntity")
}

type thumbprints map[string]string

func (known thumbprints) Thumbprint(_ context.Context, issuer string) (string, error) {
	if known[issuer] == "" {
		return "", errors.New("connection refused")
	}
	return known[issuer], nil
}

func TestAnOwnIssuerIsOneProviderWithOrWithoutItsPort(t *testing.T) {
	const issuer = "https://slipway.test:4566/id/A"
	s := iamtest.New(t)
	s.IAM = iam.New(iam.Config{Thumbprinter: thumbprints{issuer: thumbprint}, IssuerAddress: "slipway.test:4566"})
	s.Serve(t)
	ctx, root := t.Context(), sdk.NewFromConfig(s.Root(t))
	check.Must(root.CreateOpenIDConnectProvider(ctx, &sdk.CreateOpenIDConnectProviderInput{Url: str(issuer)}))
	got := check.Must(root.GetOpenIDConnectProvider(ctx, &sdk.GetOpenIDConnectProviderInput{OpenIDConnectProviderArn: str(prefix + "oidc-provider/slipway.test/id/A")}))
	check.Equal(t, *got.Url+" "+got.ThumbprintList[0], issuer+" "+thumbprint)
	refused(t, check.ErrorOf(root.CreateOpenIDConnectProvider(ctx, &sdk.CreateOpenIDConnectProviderInput{Url: str("https://slipway.test/id/A")})), "EntityAlreadyExists")

	unreachable := &sdk.CreateOpenIDConnectProviderInput{Url: str("https://slipway.test:1/id/A")}
	refused(t, check.ErrorOf(root.CreateOpenIDConnectProvider(ctx, unreachable)), "OpenIdIdpCommunicationError", "connection refused")
}

type countedFetches struct{ atomic.Int32 }

func (n *countedFetches) Thumbprint(context.Context, string) (string, error) {
	n.Add(1)
	return thumbprint, nil
}

func TestOnlyAnAuthorizedCallerMakesTheServerContactAnIssuer(t *testing.T) {
	s, fetches := iamtest.New(t), &countedFetches{}
	s.IAM = iam.New(iam.Config{Thumbprinter: fetches})
	s.Serve(t)
	in := &sdk.CreateOpenIDConnectProviderInput{Url: str("https://idp.test")}
	refused(t, check.ErrorOf(sdk.NewFromConfig(s.User(t, "nobody", "")).CreateOpenIDConnectProvider(t.Context(), in)), "AccessDenied")
	check.Equal(t, fetches.Load(), 0)
	check.Must(sdk.NewFromConfig(s.User(t, "maker", iamtest.Allowing("iam:CreateOpenIDConnectProvider"))).CreateOpenIDConnectProvider(t.Context(), in))
	check.Equal(t, fetches.Load(), 1)
}
