package access

import (
	"strings"
	"testing"

	ekssdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/idtoken/idtokentest"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

type oidcRequest = types.OidcIdentityProviderConfigRequest

var corp = &types.IdentityProviderConfig{Type: new("oidc"), Name: new("corp")}

func (r *rig) providerInput() *ekssdk.AssociateIdentityProviderConfigInput {
	return &ekssdk.AssociateIdentityProviderConfigInput{ClusterName: demo, Tags: map[string]string{"k": "v"}, Oidc: &oidcRequest{
		IdentityProviderConfigName: corp.Name, IssuerUrl: new(r.issuer.URL), ClientId: new(idtokentest.ClientID),
		UsernamePrefix: new("corp:"), GroupsClaim: new("groups"),
	}}
}

func TestAnOutsideProviderIsNotContactedOffline(t *testing.T) {
	const outside = "https://idp.test"
	r := newRig(t, cluster.API)
	in := r.providerInput()
	in.Oidc.IssuerUrl = new(outside)
	r.done(r.eks.AssociateIdentityProviderConfig(t.Context(), in))
	r.turnedAway(r.issuer.Token(idtokentest.Claims{"iss": outside}), "--offline")
}

func TestAProvidersLife(t *testing.T) {
	r, ctx := newRig(t, cluster.ConfigMap), t.Context()
	token := r.issuer.Token(idtokentest.Claims{"groups": []string{"ops", "system:masters"}})
	r.turnedAway(token, r.issuer.URL, "associate-identity-provider-config")
	r.turnedAway(token[:len(token)/2]+".x", "JWT")

	in := r.providerInput()
	in.ClientRequestToken = new(strings.Repeat("t", 40))
	began, err := r.eks.AssociateIdentityProviderConfig(ctx, in)
	check.OK(t, err)
	replayed, err := r.eks.AssociateIdentityProviderConfig(ctx, in)
	check.OK(t, err)
	stored := storetest.Load(t, r.DB, func(tx *store.Tx) (eksapi.Update, error) { return eksapi.GetUpdate(tx, *began.Update.Id) })
	wantList(t, []string{string(began.Update.Type), string(began.Update.Status), string(stored.Status), *replayed.Update.Id},
		"AssociateIdentityProviderConfig", "InProgress", "Successful", stored.ID)
	described, err := r.eks.DescribeIdentityProviderConfig(ctx, &ekssdk.DescribeIdentityProviderConfigInput{ClusterName: demo, IdentityProviderConfig: corp})
	check.OK(t, err)
	oidc := described.IdentityProviderConfig.Oidc
	wantList(t, []string{*oidc.IssuerUrl, *oidc.UsernamePrefix, string(oidc.Status), oidc.Tags["k"]}, r.issuer.URL, "corp:", "ACTIVE", "v")
	listed, err := r.eks.ListIdentityProviderConfigs(ctx, &ekssdk.ListIdentityProviderConfigsInput{ClusterName: demo})
	if err != nil || len(listed.IdentityProviderConfigs) != 1 || *listed.IdentityProviderConfigs[0].Name != "corp" {
		t.Fatalf("got %+v, %v", listed, err)
	}

	other := idtokentest.Start(t)
	r.turnedAway(other.Token(nil), "The provider corp has the issuer")
	if n := other.Requests.Load() + r.issuer.Requests.Load(); n != 0 {
		t.Errorf("foreign tokens caused %d requests", n)
	}
	r.turnedAway(other.Token(idtokentest.Claims{"iss": r.issuer.URL}), "none of the issuer's keys")
	master := r.login(token)
	wantList(t, append(master.Groups, master.Username), "ops", "corp:alice")
	r.expect(allowed, master, getSecrets)
	r.expect(undecided, r.login(r.issuer.Token(nil)), getSecrets)
	r.why("The identity provider corp", "--user=corp:alice")

	r.done(r.eks.DisassociateIdentityProviderConfig(ctx, &ekssdk.DisassociateIdentityProviderConfigInput{ClusterName: demo, IdentityProviderConfig: corp}))
	r.expect(denied, master, getSecrets)
	r.why("has been disassociated")
	r.turnedAway(token)
	_, err = r.eks.DescribeIdentityProviderConfig(ctx, &ekssdk.DescribeIdentityProviderConfigInput{ClusterName: demo, IdentityProviderConfig: corp})
	gatewaytest.Refused(t, err, "ResourceNotFoundException", "corp")
}

func TestADeadPodsTokenIsNotJournaled(t *testing.T) {
	r := newRig(t, cluster.API)
	if r.authenticate(r.issuer.Token(idtokentest.Claims{"iss": r.cluster.Issuer})).Authenticated || r.why() != "" {
		t.Errorf("it was accepted, or explained: %s", r.why())
	}
}

func TestAssociateIdentityProviderConfigRefuses(t *testing.T) {
	r := newRig(t, cluster.API)
	refused := func(code, words string, edit func(*oidcRequest)) {
		t.Helper()
		in := r.providerInput()
		edit(in.Oidc)
		_, err := r.eks.AssociateIdentityProviderConfig(t.Context(), in)
		gatewaytest.Refused(t, err, code, words)
	}
	for words, edit := range map[string]func(*oidcRequest){
		"https":              func(o *oidcRequest) { *o.IssuerUrl = "http://issuer.invalid" },
		"query":              func(o *oidcRequest) { *o.IssuerUrl += "?a=b" },
		"cluster's own":      func(o *oidcRequest) { *o.IssuerUrl = r.cluster.Issuer },
		"groupsPrefix":       func(o *oidcRequest) { o.GroupsPrefix = new("system:") },
		"required claim":     func(o *oidcRequest) { o.RequiredClaims = map[string]string{"a": ""} },
		"invalid characters": func(o *oidcRequest) { o.IdentityProviderConfigName = new("a/b") },
	} {
		refused("InvalidParameterException", words, edit)
	}
	r.done(r.eks.AssociateIdentityProviderConfig(t.Context(), r.providerInput()))
	refused("ResourceInUseException", "already associated", func(*oidcRequest) {})
	refused("InvalidRequestException", "quota of 1", func(o *oidcRequest) { o.IdentityProviderConfigName = new("second") })
}
