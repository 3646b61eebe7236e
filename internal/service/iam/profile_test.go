package iam_test

import (
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestTagsAtCreationCountAsTheResourcesOwn(t *testing.T) {
	s, root := start(t)
	c := sdk.NewFromConfig(s.User(t, "scaler", *document(`{"Effect":"Allow","Action":"iam:CreateInstanceProfile","Resource":"*"},
		{"Effect":"Allow","Action":"iam:TagInstanceProfile","Resource":"*","Condition":{"StringEquals":{"aws:ResourceTag/team":"a"}}}`)))
	team := func(name string) []types.Tag { return []types.Tag{{Key: str("team"), Value: &name}} }
	check.Must(c.CreateInstanceProfile(t.Context(), &sdk.CreateInstanceProfileInput{InstanceProfileName: str("own"), Tags: team("a")}))
	check.Must(root.CreateInstanceProfile(t.Context(), &sdk.CreateInstanceProfileInput{InstanceProfileName: str("theirs")}))
	for _, err := range []error{
		check.ErrorOf(c.CreateInstanceProfile(t.Context(), &sdk.CreateInstanceProfileInput{InstanceProfileName: str("other"), Tags: team("b")})),
		check.ErrorOf(c.TagInstanceProfile(t.Context(), &sdk.TagInstanceProfileInput{InstanceProfileName: str("theirs"), Tags: team("a")})),
	} {
		if err == nil || !strings.Contains(err.Error(), "not authorized to perform: iam:TagInstanceProfile") {
			t.Errorf("got %v, want a denial of the tagging", err)
		}
	}
}
