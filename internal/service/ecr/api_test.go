package ecr_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"
	"github.com/google/go-containerregistry/pkg/v1/random"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

var app = new("app")

func TestARepositoryReadsBackAsOnAWS(t *testing.T) {
	f, ctx := start(t), t.Context()
	check.Must(f.api.CreateRepository(ctx, &sdk.CreateRepositoryInput{RepositoryName: new("team/app"), Tags: []types.Tag{{Key: new("a"), Value: new("")}, {Key: new("b"), Value: new("2")}}}))
	describe := func() types.Repository {
		return check.Must(f.api.DescribeRepositories(ctx, &sdk.DescribeRepositoriesInput{RepositoryNames: []string{"team/app"}})).Repositories[0]
	}
	r := describe()
	if *r.RepositoryArn != "arn:aws:ecr:us-east-1:111122223333:repository/team/app" || *r.RegistryId != "111122223333" ||
		*r.RepositoryUri != f.host+"/111122223333.dkr.ecr.us-east-1.amazonaws.com/team/app" || r.CreatedAt == nil ||
		r.ImageTagMutability != "MUTABLE" || r.ImageScanningConfiguration.ScanOnPush || r.EncryptionConfiguration.EncryptionType != "AES256" {
		t.Errorf("got %+v", r)
	}

	check.Must(f.api.PutImageScanningConfiguration(ctx, &sdk.PutImageScanningConfigurationInput{RepositoryName: r.RepositoryName, ImageScanningConfiguration: &types.ImageScanningConfiguration{ScanOnPush: true}}))
	if !describe().ImageScanningConfiguration.ScanOnPush {
		t.Error("scanOnPush was not stored")
	}
	check.Must(f.api.TagResource(ctx, &sdk.TagResourceInput{ResourceArn: r.RepositoryArn, Tags: []types.Tag{{Key: new("c"), Value: new("3")}}}))
	check.Must(f.api.UntagResource(ctx, &sdk.UntagResourceInput{ResourceArn: r.RepositoryArn, TagKeys: []string{"b"}}))
	var tags []string
	for _, tag := range check.Must(f.api.ListTagsForResource(ctx, &sdk.ListTagsForResourceInput{ResourceArn: r.RepositoryArn})).Tags {
		tags = append(tags, *tag.Key+"="+*tag.Value)
	}
	if !slices.Equal(tags, []string{"a=", "c=3"}) {
		t.Errorf("the tags are %v", tags)
	}
}

func TestRepositoriesArePagedWithinTheirScope(t *testing.T) {
	f := start(t)
	for _, name := range []string{"cc", "aa", "bb"} {
		f.create(name)
	}
	elsewhere := f.Root(t)
	elsewhere.Region = "eu-west-1"
	logIn(t, elsewhere).create("ab")
	var names []string
	for pages := sdk.NewDescribeRepositoriesPaginator(f.api, &sdk.DescribeRepositoriesInput{MaxResults: new(int32(2))}); pages.HasMorePages(); {
		for _, r := range check.Must(pages.NextPage(t.Context())).Repositories {
			names = append(names, *r.RepositoryName)
		}
	}
	if !slices.Equal(names, []string{"aa", "bb", "cc"}) {
		t.Errorf("got %v", names)
	}
}

func TestAPIRefusals(t *testing.T) {
	f, ctx := start(t), t.Context()
	uri := f.create("app")
	orPanic(f.push(uri+":v1", newImage()))
	create := func(in sdk.CreateRepositoryInput) error {
		if in.RepositoryName == nil {
			in.RepositoryName = new("new")
		}
		return check.ErrorOf(f.api.CreateRepository(ctx, &in))
	}
	manifest := new(string(check.Must(newImage().RawManifest())))
	for _, c := range []struct {
		err        error
		code, word string
	}{
		{create(sdk.CreateRepositoryInput{RepositoryName: app}), "RepositoryAlreadyExistsException", "app"},
		{create(sdk.CreateRepositoryInput{RepositoryName: new("App")}), "InvalidParameterException", "repositoryName"},
		{create(sdk.CreateRepositoryInput{RegistryId: new(otherAccount)}), "AccessDeniedException", "ecr:CreateRepository"},
		{create(sdk.CreateRepositoryInput{ImageTagMutability: "mutable"}), "InvalidParameterException", "imageTagMutability"},
		{create(sdk.CreateRepositoryInput{ImageTagMutability: "MUTABLE_WITH_EXCLUSION"}), "InvalidParameterException", "ExclusionFilters"},
		{create(sdk.CreateRepositoryInput{EncryptionConfiguration: &types.EncryptionConfiguration{EncryptionType: "KMS"}}), "NotImplemented", "KMS"},
		{create(sdk.CreateRepositoryInput{Tags: []types.Tag{{Key: new("aws:x"), Value: app}}}), "InvalidTagParameterException", "reserved"},
		{check.ErrorOf(f.api.DescribeRepositories(ctx, &sdk.DescribeRepositoriesInput{RepositoryNames: []string{"new"}})), "RepositoryNotFoundException", "new"},
		{check.ErrorOf(f.api.DescribeRepositories(ctx, &sdk.DescribeRepositoriesInput{MaxResults: new(int32(1001))})), "InvalidParameterException", "maxResults"},
		{check.ErrorOf(f.api.DeleteRepository(ctx, &sdk.DeleteRepositoryInput{RepositoryName: app})), "RepositoryNotEmptyException", "images"},
		{check.ErrorOf(f.api.ListTagsForResource(ctx, &sdk.ListTagsForResourceInput{ResourceArn: new("arn:aws:ecr:eu-west-1:111122223333:repository/app")})), "InvalidParameterException", "resourceArn"},
		{check.ErrorOf(f.api.DescribeImages(ctx, &sdk.DescribeImagesInput{RepositoryName: app, ImageIds: []types.ImageIdentifier{byTag("v2")}})), "ImageNotFoundException", "v2"},
		{check.ErrorOf(f.api.PutImage(ctx, &sdk.PutImageInput{RepositoryName: app, ImageManifest: manifest})), "LayersNotFoundException", "sha256:"},
		{check.ErrorOf(f.api.PutImage(ctx, &sdk.PutImageInput{RepositoryName: app, ImageManifest: manifest, ImageDigest: byDigest(newImage()).ImageDigest})), "ImageDigestDoesNotMatchException", "digest"},
		{check.ErrorOf(f.api.PutImage(ctx, &sdk.PutImageInput{RepositoryName: app, ImageManifest: new(string(check.Must(check.Must(random.Index(8, 1, 1)).RawManifest())))})), "ReferencedImagesNotFoundException", "sha256:"},
		{check.ErrorOf(f.api.GetLifecyclePolicy(ctx, &sdk.GetLifecyclePolicyInput{RepositoryName: app})), "LifecyclePolicyNotFoundException", "app"},
		{check.ErrorOf(f.api.PutLifecyclePolicy(ctx, &sdk.PutLifecyclePolicyInput{RepositoryName: app, LifecyclePolicyText: new(`{"rules":[]}`)})), "InvalidParameterException", "rules"},
		{check.ErrorOf(f.api.GetRepositoryPolicy(ctx, &sdk.GetRepositoryPolicyInput{RepositoryName: app})), "RepositoryPolicyNotFoundException", "app"},
		{check.ErrorOf(f.api.SetRepositoryPolicy(ctx, &sdk.SetRepositoryPolicyInput{RepositoryName: app, PolicyText: new("{}")})), "InvalidParameterException", "Statement"},
		{check.ErrorOf(f.api.StartImageScan(ctx, &sdk.StartImageScanInput{RepositoryName: app, ImageId: new(byTag("v1"))})), "NotImplemented", "StartImageScan"},
	} {
		gatewaytest.Refused(t, c.err, c.code, c.word)
	}
}

func TestRetaggingThroughTheAPI(t *testing.T) {
	f, ctx, img := start(t), t.Context(), newImage()
	orPanic(f.push(f.create("app")+":v1", img))
	got := check.Must(f.api.BatchGetImage(ctx, &sdk.BatchGetImageInput{RepositoryName: app, ImageIds: []types.ImageIdentifier{byTag("v1"), byTag("v9"), {}}}))
	if len(got.Images) != 1 || len(got.Failures) != 2 || got.Failures[0].FailureCode != "ImageNotFound" || got.Failures[1].FailureCode != "MissingDigestAndTag" {
		t.Fatalf("got %+v", got)
	}
	retag := &sdk.PutImageInput{RepositoryName: app, ImageManifest: got.Images[0].ImageManifest, ImageTag: new("stable")}
	check.Must(f.api.PutImage(ctx, retag))
	gatewaytest.Refused(t, check.ErrorOf(f.api.PutImage(ctx, retag)), "ImageAlreadyExistsException")

	details := check.Must(f.api.DescribeImages(ctx, &sdk.DescribeImagesInput{RepositoryName: app})).ImageDetails
	if len(details) != 1 || *details[0].ImageDigest != *byDigest(img).ImageDigest || !slices.Equal(details[0].ImageTags, []string{"stable", "v1"}) || *details[0].ImageSizeInBytes < 1024 {
		t.Errorf("got %+v", details)
	}
	if untagged := check.Must(f.api.ListImages(ctx, &sdk.ListImagesInput{RepositoryName: app, Filter: &types.ListImagesFilter{TagStatus: "UNTAGGED"}})); len(untagged.ImageIds) > 0 {
		t.Errorf("%v count as untagged", untagged.ImageIds)
	}
}

func TestDeletingFreesOnlyUnsharedLayers(t *testing.T) {
	f, shared := start(t), newImage()
	one, two := f.create("app"), f.create("other")
	for _, ref := range []string{one + ":v1", one + ":stable", two + ":v1"} {
		orPanic(f.push(ref, shared))
	}
	orPanic(f.push(one+":v2", newImage()))
	f.awaitFiles(6)

	f.remove("app", byTag("stable"), byTag("v2"))
	f.awaitFiles(3)
	if tags := f.tags("app"); !slices.Equal(tags, []string{"v1"}) {
		t.Errorf("%q are left", tags)
	}
	f.remove("app", byDigest(shared))
	wantWhole(t, f.user, two+":v1", shared)
	check.Must(f.api.DeleteRepository(t.Context(), &sdk.DeleteRepositoryInput{RepositoryName: new("other"), Force: true}))
	f.awaitFiles(0)
}

func TestAnIndexHoldsItsImages(t *testing.T) {
	f, index := start(t), check.Must(random.Index(64, 1, 1))
	orPanic(f.push(f.create("app")+":v1", index))
	child := types.ImageIdentifier{ImageDigest: new(check.Must(index.IndexManifest()).Manifests[0].Digest.String())}
	if out := f.remove("app", child); len(out.Failures) != 1 || out.Failures[0].FailureCode != "ImageReferencedByManifestList" {
		t.Fatalf("got %+v", out)
	}
	if out := f.remove("app", child, byDigest(index)); len(out.ImageIds) != 2 || len(out.Failures) > 0 {
		t.Fatalf("got %+v", out)
	}
	f.awaitFiles(0)
}

func TestImmutableTags(t *testing.T) {
	f, first := start(t), newImage()
	uri := f.create("app")
	check.Must(f.api.PutImageTagMutability(t.Context(), &sdk.PutImageTagMutabilityInput{
		RepositoryName: app, ImageTagMutability: "IMMUTABLE_WITH_EXCLUSION",
		ImageTagMutabilityExclusionFilters: []types.ImageTagMutabilityExclusionFilter{{FilterType: "WILDCARD", Filter: new("dev-*")}},
	}))
	for _, tag := range []string{":v1", ":v1", ":dev-1"} {
		orPanic(f.push(uri+tag, first))
	}
	check.ErrorSays(t, f.push(uri+":v1", newImage()), "TAG_INVALID", "immutable")
	if tags := f.tags("app"); len(tags) != 2 {
		t.Errorf("after a refused push, the images are %q", tags)
	}
	second := newImage()
	orPanic(f.push(uri+":dev-1", second))
	wantWhole(t, f.user, uri+":v1", first)
	wantWhole(t, f.user, uri+":dev-1", second)
}

func TestALifecyclePolicyExpiresImagesByTheServiceClock(t *testing.T) {
	const policy = `{"rules": [{"rulePriority": 1, "action": {"type": "expire"},
		"selection": {"tagStatus": "tagged", "tagPrefixList": ["ci-"], "countType": "sinceImagePushed", "countUnit": "days", "countNumber": 7}}]}`
	f := start(t)
	uri := f.create("app")
	check.Must(f.api.PutLifecyclePolicy(t.Context(), &sdk.PutLifecyclePolicyInput{RepositoryName: app, LifecyclePolicyText: new(policy)}))
	orPanic(f.push(uri+":ci-1", newImage()))
	orPanic(f.push(uri+":v1", newImage()))
	f.advance(6 * 24 * time.Hour)
	orPanic(f.push(uri+":ci-2", newImage()))
	f.awaitFiles(9)

	f.advance(2 * 24 * time.Hour)
	f.awaitFiles(6)
	if tags := slices.Sorted(slices.Values(f.tags("app"))); !slices.Equal(tags, []string{"ci-2", "v1"}) {
		t.Errorf("%q are left", tags)
	}
	removed := check.Must(f.api.DeleteLifecyclePolicy(t.Context(), &sdk.DeleteLifecyclePolicyInput{RepositoryName: app}))
	if *removed.LifecyclePolicyText != strings.Join(strings.Fields(policy), "") || time.Until(*removed.LastEvaluatedAt) < 7*24*time.Hour {
		t.Errorf("got %s, evaluated at %s", *removed.LifecyclePolicyText, removed.LastEvaluatedAt)
	}
}
