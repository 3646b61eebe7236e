package ecr_test

import (
	"strings"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"
	iamsdk "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/google/go-containerregistry/pkg/authn"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

const pullOnly = "arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryPullOnly"

// puller is an hour's session of a role that may only pull.
func (f *fixture) puller() user {
	role := f.Role(f.t, "puller", iamtest.Trusting("AWS", iamtest.Account), pullOnly)
	client := sts.NewFromConfig(f.User(f.t, "assumer", iamtest.Allowing("sts:AssumeRole")))
	keys := check.Must(client.AssumeRole(f.t.Context(), &sts.AssumeRoleInput{RoleArn: &role, RoleSessionName: new("test")})).Credentials
	return logIn(f.t, f.Config(*keys.AccessKeyId, *keys.SecretAccessKey, *keys.SessionToken))
}

func TestEachRequestIsDecidedByCurrentPolicies(t *testing.T) {
	f, img := start(t), newImage()
	uri, puller := f.create("app"), f.puller()
	orPanic(f.push(uri+":v1", img))
	wantWhole(t, puller, uri+":v1", img)
	puller.raw("POST", "/v2/app/blobs/uploads/", "").want(403, "DENIED", "ecr:InitiateLayerUpload")
	puller.raw("PUT", "/v2/app/manifests/v2", string(check.Must(img.RawManifest()))).want(403, "ecr:PutImage")
	puller.raw("DELETE", "/v2/app/manifests/v1", "").want(403, "ecr:BatchDeleteImage")

	check.Must(iamsdk.NewFromConfig(f.Root(t)).DetachRolePolicy(t.Context(), &iamsdk.DetachRolePolicyInput{RoleName: new("puller"), PolicyArn: new(pullOnly)}))
	puller.raw("GET", "/v2/app/blobs/"+check.Must(img.ConfigName()).String(), "").want(403, "ecr:GetDownloadUrlForLayer")
	puller.raw("GET", "/v2/absent/manifests/v1", "").want(403, "ecr:BatchGetImage")
	id := puller.raw("GET", "/v2/app/manifests/v1", "").want(403, "assumed-role/puller/test", "repository/app").header.Get("X-Amzn-Requestid")
	if r := check.Must(f.Journal.Find(t.Context(), id)); r.Operation != "BatchGetImage" || !strings.Contains(r.CallerARN, "puller") || !strings.Contains(r.Explanation, "ecr:BatchGetImage") {
		t.Errorf("the journal has %+v", r)
	}
}

func TestAPasswordLastsTwelveHoursWhateverItsSession(t *testing.T) {
	f, img := start(t), newImage()
	uri, puller := f.create("app")+":v1", f.puller()
	orPanic(f.push(uri, img))
	f.advance(11 * time.Hour)
	wantWhole(t, puller, uri, img)
	f.advance(time.Hour)
	puller.raw("GET", "/v2/", "").want(403, "expired")
}

func TestPasswordsThatDoNotWork(t *testing.T) {
	f := start(t)
	config := f.User(t, "leaver", iamtest.Allowing("ecr:*"))
	u := logIn(t, config)
	u.raw("GET", "/v2/", "").want(200)
	key := check.Must(config.Credentials.Retrieve(t.Context())).AccessKeyID
	check.Must(iamsdk.NewFromConfig(f.Root(t)).DeleteAccessKey(t.Context(), &iamsdk.DeleteAccessKeyInput{UserName: new("leaver"), AccessKeyId: &key}))
	u.raw("GET", "/v2/", "").want(403, "invalid")

	u.login = start(t).login // of another installation
	u.raw("GET", "/v2/", "").want(403, "token is invalid")
	u.login = authn.Basic{Username: "refused", Password: "the role may not"}
	u.raw("GET", "/v2/", "").want(403, "the role may not")
	u.login = authn.Basic{}
	if challenge := u.raw("GET", "/v2/", "").want(401).header.Get("WWW-Authenticate"); !strings.HasPrefix(challenge, "Basic ") {
		t.Errorf("the challenge is %q", challenge)
	}
}

func TestADigestOpensNothingElsewhere(t *testing.T) {
	f, img := start(t), newImage()
	uri := f.create("app") + ":v1"
	orPanic(f.push(uri, img))
	f.AddAccount(t, otherAccount)
	elsewhere := f.Root(t)
	elsewhere.Region = "eu-west-1"
	abroad, stranger := logIn(t, elsewhere), logIn(t, f.RootOf(t, otherAccount))

	for repository, u := range map[string]user{"other": f.user, "app": abroad, "apps": stranger} {
		u.create(repository)
		u.raw("GET", "/v2/"+repository+"/blobs/"+check.Must(img.ConfigName()).String(), "").want(404)
		u.raw("GET", "/v2/"+repository+"/manifests/"+check.Must(img.Digest()).String(), "").want(404)
		u.raw("PUT", "/v2/"+repository+"/manifests/v1", string(check.Must(img.RawManifest()))).want(400, "MANIFEST_BLOB_UNKNOWN")
	}
	check.ErrorSays(t, check.ErrorOf(abroad.pull(uri)), "is for eu-west-1")
	check.ErrorSays(t, check.ErrorOf(stranger.pull(uri)), "no resource-based policy allows")
}

func TestARepositoryPolicyAdmitsAnotherAccount(t *testing.T) {
	const policy = `{"Version":"2012-10-17","Statement":{"Effect":"Allow","Principal":{"AWS":"444455556666"},"Action":["ecr:BatchGetImage","ecr:GetDownloadUrlForLayer","ecr:ListImages"]}}`
	f, ctx, img := start(t), t.Context(), newImage()
	uri := f.create("app") + ":v1"
	orPanic(f.push(uri, img))
	f.AddAccount(t, otherAccount)
	stranger := logIn(t, f.RootOf(t, otherAccount))

	check.Must(f.api.SetRepositoryPolicy(ctx, &sdk.SetRepositoryPolicyInput{RepositoryName: app, PolicyText: new(policy)}))
	wantWhole(t, stranger, uri, img)
	if ids := check.Must(stranger.api.ListImages(ctx, &sdk.ListImagesInput{RepositoryName: app, RegistryId: new(iamtest.Account)})).ImageIds; len(ids) != 1 {
		t.Errorf("got %v", ids)
	}
	check.ErrorSays(t, stranger.push(uri, newImage()), "403")
	if got := *check.Must(f.api.DeleteRepositoryPolicy(ctx, &sdk.DeleteRepositoryPolicyInput{RepositoryName: app})).PolicyText; got != policy {
		t.Errorf("got %s", got)
	}
	check.ErrorSays(t, check.ErrorOf(stranger.pull(uri)), "DENIED")
}

func TestALockOutNeedsForceAndTheRootCanUndoIt(t *testing.T) {
	f, ctx := start(t), t.Context()
	f.create("app")
	in := &sdk.SetRepositoryPolicyInput{RepositoryName: app, PolicyText: new(`{"Statement":{"Effect":"Deny","Principal":"*","Action":"ecr:*"}}`)}
	gatewaytest.Refused(t, check.ErrorOf(f.api.SetRepositoryPolicy(ctx, in)), "InvalidParameterException", "force")
	in.Force = true
	check.Must(f.api.SetRepositoryPolicy(ctx, in))
	f.raw("GET", "/v2/app/tags/list", "").want(403, "explicit deny in a resource-based policy")
	check.Must(f.api.DeleteRepositoryPolicy(ctx, &sdk.DeleteRepositoryPolicyInput{RepositoryName: app}))
	f.raw("GET", "/v2/app/tags/list", "").want(200)
}

func TestPoliciesSeeARepositorysTags(t *testing.T) {
	f := start(t)
	f.create("other")
	check.Must(f.api.CreateRepository(t.Context(), &sdk.CreateRepositoryInput{RepositoryName: app, Tags: []types.Tag{{Key: new("team"), Value: new("a")}}}))
	u := logIn(t, f.User(t, "member", `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"ecr:GetAuthorizationToken","Resource":"*"},
		{"Effect":"Allow","Action":"ecr:*","Resource":"*","Condition":{"StringEquals":{"aws:ResourceTag/team":"a"}}}]}`))
	u.raw("GET", "/v2/app/tags/list", "").want(200)
	u.raw("GET", "/v2/other/tags/list", "").want(403)
}
