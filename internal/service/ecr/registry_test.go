package ecr_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

// wantWhole pulls an image and checks each of its layers.
func wantWhole(t *testing.T, u user, ref string, want v1.Image) {
	t.Helper()
	got, err := u.pull(ref)
	if err == nil {
		err = validate.Image(got)
	}
	if err != nil || check.Must(got.Digest()) != check.Must(want.Digest()) {
		t.Errorf("%s is not the image that was pushed: %v", ref, err)
	}
}

func TestAnImageHasEveryName(t *testing.T) {
	f, img := start(t), newImage()
	uri := f.create("team/app")
	orPanic(f.push(uri+":v1", img))
	wantWhole(t, f.user, uri+":v1", img)
	wantWhole(t, f.user, f.host+"/team/app@"+check.Must(img.Digest()).String(), img)
	f.raw("GET", "/v2/team/app/manifests/v1?ns=111122223333.dkr.ecr.us-east-1.amazonaws.com", "").want(200, check.Must(img.ConfigName()).Hex)
	f.raw("GET", "/v2/team/app/tags/list", "").want(200, `["v1"]`)
	check.ErrorSays(t, f.push(f.host+"/absent:v1", img), "NAME_UNKNOWN", "absent")
}

func TestCopyingBetweenRepositories(t *testing.T) {
	f, img := start(t), newImage()
	from, to := f.create("app")+":v1", f.create("other")+":v1"
	orPanic(f.push(from, img))
	orPanic(f.push(to, check.Must(f.pull(from)))) // asks to mount the layers
	wantWhole(t, f.user, to, img)
}

func TestReferrers(t *testing.T) {
	f, img := start(t), newImage()
	uri := f.create("app")
	signature := mutate.Subject(newImage(), *check.Must(partial.Descriptor(img))).(v1.Image)
	orPanic(f.push(uri+":v1", img))
	orPanic(f.push(uri+"@"+check.Must(signature.Digest()).String(), signature))
	index := check.Must(remote.Referrers(check.Must(name.NewDigest(uri+"@"+check.Must(img.Digest()).String())), remote.WithAuth(&f.login)))
	if found := check.Must(index.IndexManifest()).Manifests; len(found) != 1 || found[0].Digest != check.Must(signature.Digest()) {
		t.Errorf("got %v", found)
	}
	if tags := slices.Sorted(slices.Values(f.tags("app"))); !slices.Equal(tags, []string{"", "v1"}) {
		t.Errorf("the client fell back on a tag: %q", tags)
	}
}

func (u user) beginUpload(repository string) string {
	return u.raw("POST", "/v2/"+repository+"/blobs/uploads/", "").want(202).header.Get("Location")
}

func TestAnUploadInParts(t *testing.T) {
	f, d := start(t), digest.FromString("abcdefgh").String()
	f.create("app")
	f.create("other")
	upload := f.beginUpload("app")
	f.raw("PATCH", upload, "abc", "Content-Range", "0-2").want(202)
	f.raw("PATCH", upload, "abc", "Content-Range", "0-2").want(416, "has 3 bytes")
	f.raw("PATCH", strings.Replace(upload, "/app/", "/other/", 1), "xyz").want(404, "BLOB_UPLOAD_UNKNOWN")
	f.raw("PATCH", upload, "def").want(202)
	f.raw("PUT", upload+"?digest="+d, "gh").want(201)
	f.raw("GET", "/v2/app/blobs/"+d, "", "Range", "bytes=2-4").want(206, " cde")

	f.advance(25 * time.Hour) // no manifest came
	f.awaitFiles(0)
}

func TestAWrongDigestIsRefusedAndNotStored(t *testing.T) {
	f, claimed := start(t), digest.FromString("promised").String()
	f.create("app")
	upload := f.beginUpload("app")
	f.raw("PUT", upload+"?digest="+claimed, "delivered").want(400, "DIGEST_INVALID", claimed)
	for _, d := range []string{claimed, digest.FromString("delivered").String()} {
		f.raw("GET", "/v2/app/blobs/"+d, "").want(404, "BLOB_UNKNOWN")
	}
	if files := f.files(); len(files) > 0 {
		t.Errorf("%v are left", files)
	}
}

func TestRegistryRefusals(t *testing.T) {
	const oci = "application/vnd.oci.image.manifest.v1+json"
	f, img := start(t), newImage()
	orPanic(f.push(f.create("app")+":v1", img))
	manifest := string(check.Must(img.RawManifest()))
	f.raw("PUT", "/v2/app/manifests/v2", "{").want(400, "MANIFEST_INVALID")
	f.raw("PUT", "/v2/app/manifests/v2", "{", "Content-Type", oci).want(400, "MANIFEST_INVALID")
	f.raw("PUT", "/v2/app/manifests/v2", manifest, "Content-Type", oci).want(400, "media type")
	f.raw("PUT", "/v2/app/manifests/v2", strings.Replace(manifest, `"size":`, `"size":1`, 1)).want(400, "wrong size")
	f.raw("PUT", "/v2/app/manifests/v2", manifest+strings.Repeat(" ", 4<<20)).want(400, "4 MiB")
	f.raw("PUT", "/v2/app/manifests/"+digest.FromString("").String(), manifest).want(400, "DIGEST_INVALID")
	f.raw("PUT", "/v2/app/manifests/v2", string(check.Must(newImage().RawManifest()))).want(400, "MANIFEST_BLOB_UNKNOWN")
	f.raw("GET", "/v2/app/manifests/v2", "").want(404, "MANIFEST_UNKNOWN")
	f.raw("GET", "/v2/App/manifests/v1", "").want(400, "NAME_INVALID")
	f.raw("GET", "/v2/_catalog", "").want(400, "catalog")
	f.raw("DELETE", "/v2/app/blobs/"+check.Must(img.ConfigName()).String(), "").want(400, "UNSUPPORTED")
	f.raw("DELETE", "/v2/app/manifests/v1", "").want(202)
	f.awaitFiles(0)
}
