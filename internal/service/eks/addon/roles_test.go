package addon

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/kube/apply"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func (r rig) describeCoreDNS() *types.Addon {
	out, err := r.eks.DescribeAddon(r.t.Context(), &sdk.DescribeAddonInput{ClusterName: demo, AddonName: coredns})
	check.OK(r.t, err)
	return out.Addon
}

// updateCoreDNS sees an update through, and returns the manifest that it leaves.
func (r rig) updateCoreDNS(in sdk.UpdateAddonInput) string {
	in.ClusterName, in.AddonName = demo, coredns
	_, err := r.eks.UpdateAddon(r.t.Context(), &in)
	check.OK(r.t, err)
	check.OK(r.t, r.report(r.row(), "ok ok ok"))
	return string(r.row().Manifest)
}

func (r rig) associations() []types.PodIdentityAssociationSummary {
	out, err := r.eks.ListPodIdentityAssociations(r.t.Context(), &sdk.ListPodIdentityAssociationsInput{ClusterName: demo})
	check.OK(r.t, err)
	return out.Associations
}

func TestServiceAccountRole(t *testing.T) {
	r := newRig(t)
	r.createCoreDNS()
	plain, role := string(r.row().Manifest), "arn:aws:iam::111122223333:role/dns"
	given := r.updateCoreDNS(sdk.UpdateAddonInput{ServiceAccountRoleArn: &role})
	if !strings.Contains(given, `"`+roleAnnotation+`":"`+role+`"`) || !strings.Contains(given, rolesAnnotation) || *r.describeCoreDNS().ServiceAccountRoleArn != role {
		t.Fatalf("the role is not in %s", given)
	}
	if r.updateCoreDNS(sdk.UpdateAddonInput{}) != given {
		t.Error("an update that left the role out changed the manifest")
	}
	if r.updateCoreDNS(sdk.UpdateAddonInput{ServiceAccountRoleArn: new("")}) != plain || r.describeCoreDNS().ServiceAccountRoleArn != nil {
		t.Error("an empty role did not remove the role")
	}
	_, err := sdk.NewFromConfig(r.User(t, "dev", iamtest.Allowing("eks:*"))).
		UpdateAddon(t.Context(), &sdk.UpdateAddonInput{ClusterName: demo, AddonName: coredns, ServiceAccountRoleArn: &role})
	gatewaytest.Refused(t, err, "AccessDeniedException", "iam:PassRole")
}

func TestOnlyTheAccountsThatCallAWSGetTheRole(t *testing.T) {
	r, name, role := newRig(t), "aws-ebs-csi-driver", "arn:aws:iam::111122223333:role/ebs"
	_, err := r.eks.CreateAddon(t.Context(), &sdk.CreateAddonInput{ClusterName: demo, AddonName: &name, ServiceAccountRoleArn: &role})
	check.OK(t, err)
	a := storetest.Load(t, r.DB, func(tx *store.Tx) (addon, error) { return named(tx, *demo, name) })
	var objects []*apply.Object
	check.OK(t, json.Unmarshal(a.Manifest, &objects))
	roles := map[string]string{}
	for _, o := range objects {
		if o.GetKind() == "ServiceAccount" {
			roles[o.GetName()] = o.GetAnnotations()[roleAnnotation]
		}
	}
	if want := map[string]string{"ebs-csi-controller-sa": role, "ebs-csi-node-sa": ""}; !maps.Equal(roles, want) {
		t.Errorf("the accounts have the roles %q, want %q", roles, want)
	}
}

func TestOwnedAssociations(t *testing.T) {
	for preserve, left := range map[bool]int{false: 0, true: 1} {
		r := newRig(t)
		addon, plain := r.createCoreDNS(), string(r.row().Manifest)
		withRole := func(name string) sdk.UpdateAddonInput {
			role := r.Role(t, name, iamtest.Trusting("Service", "pods.eks.amazonaws.com"))
			return sdk.UpdateAddonInput{PodIdentityAssociations: []types.AddonPodIdentityAssociations{{ServiceAccount: coredns, RoleArn: &role}}}
		}
		first := r.updateCoreDNS(withRole("first"))
		if a := r.associations()[0]; *a.OwnerArn != *addon.AddonArn || *a.Namespace != "kube-system" || r.describeCoreDNS().PodIdentityAssociations[0] != *a.AssociationArn {
			t.Fatalf("got %+v", a)
		}
		if r.updateCoreDNS(sdk.UpdateAddonInput{}) != first || r.updateCoreDNS(withRole("second")) == first {
			t.Error("the pods must restart when their role changes, and only then")
		}
		if r.updateCoreDNS(sdk.UpdateAddonInput{PodIdentityAssociations: []types.AddonPodIdentityAssociations{}}) != plain || len(r.associations()) != 0 {
			t.Error("an empty list did not remove the association")
		}
		r.updateCoreDNS(withRole("third"))
		_, err := r.eks.DeleteAddon(t.Context(), &sdk.DeleteAddonInput{ClusterName: demo, AddonName: coredns, Preserve: preserve})
		check.OK(t, err)
		if all := r.associations(); len(all) != left || preserve && all[0].OwnerArn != nil {
			t.Errorf("with preserve %t, %+v are left", preserve, all)
		}
	}
}

func TestAFailedUpdateGivesTheAssociationsBack(t *testing.T) {
	r := newRig(t)
	r.createCoreDNS()
	trust := iamtest.Trusting("Service", "pods.eks.amazonaws.com")
	first := []types.AddonPodIdentityAssociations{{ServiceAccount: coredns, RoleArn: new(r.Role(t, "first", trust))}}
	second := []types.AddonPodIdentityAssociations{{ServiceAccount: coredns, RoleArn: new(r.Role(t, "second", trust))}}
	state := func() (text string) {
		for _, a := range r.associations() {
			out, err := r.eks.DescribePodIdentityAssociation(t.Context(), &sdk.DescribePodIdentityAssociationInput{ClusterName: demo, AssociationId: a.AssociationId})
			check.OK(t, err)
			text += fmt.Sprint(*a.AssociationArn, *a.OwnerArn, *out.Association.RoleArn, out.Association.Tags)
		}
		return text
	}
	// fail plays each script in turn, and wants the old associations after every one.
	fail := func(roles []types.AddonPodIdentityAssociations, scripts ...string) {
		t.Helper()
		before := state()
		_, err := r.eks.UpdateAddon(t.Context(), &sdk.UpdateAddonInput{ClusterName: demo, AddonName: coredns, PodIdentityAssociations: roles})
		check.OK(t, err)
		if state() == before {
			t.Fatal("the update changed nothing")
		}
		for _, script := range scripts {
			check.OK(t, r.report(r.row(), script))
			if got := state(); got != before {
				t.Fatalf("after %q the associations are %q, not %q", script, got, before)
			}
		}
	}
	fail(first, "conflict")
	r.updateCoreDNS(sdk.UpdateAddonInput{PodIdentityAssociations: first})
	_, err := r.eks.TagResource(t.Context(), &sdk.TagResourceInput{ResourceArn: r.associations()[0].AssociationArn, Tags: map[string]string{"team": "net"}})
	check.OK(t, err)
	fail(second, "ok ok crashing", "ok ok")
	fail([]types.AddonPodIdentityAssociations{}, "ok ok crashing", "ok ok")
}
