package ecr_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/blobstore"
	"github.com/slipway-k8s/slipway/internal/service/ecr"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const otherAccount = "444455556666"

func orPanic(err error) {
	if err != nil {
		panic(err)
	}
}

// fixture is ECR's API and registry, with the root user of the first account.
type fixture struct {
	*iamtest.Server
	user
	dir string
}

func start(t *testing.T) *fixture {
	f := &fixture{Server: iamtest.New(t, blobstore.Schema, ecr.Schema), dir: t.TempDir()}
	registry := httptest.NewUnstartedServer(nil)
	service := check.Must(ecr.Open(t.Context(), ecr.Config{
		DB: f.DB, Now: f.Clock.Now, IAM: f.IAM, Journal: f.Journal, Log: f.Log, Dir: f.dir, Address: registry.Listener.Addr().String(),
	}))
	registry.Config.Handler = service.Registry()
	registry.Start()
	t.Cleanup(registry.Close)
	f.Serve(t, service.API())
	gatewaytest.Go(t, service.Run)
	f.user = logIn(t, f.Root(t))
	return f
}

func (f *fixture) files() []string { return check.Must(filepath.Glob(filepath.Join(f.dir, "*", "*"))) }

// awaitFiles waits until the disk holds n layers, finished or not.
func (f *fixture) awaitFiles(n int) {
	f.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); len(f.files()) != n; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("want %d files, have %v", n, f.files())
		}
	}
}

func (f *fixture) advance(by time.Duration) {
	orPanic(f.Clock.Advance(f.t.Context(), by))
	f.user = logIn(f.t, f.Root(f.t))
}

// user is one caller, with a registry password.
type user struct {
	t     *testing.T
	api   *sdk.Client
	host  string
	login authn.Basic
}

func logIn(t *testing.T, config aws.Config) user {
	u := user{t: t, api: sdk.NewFromConfig(config)}
	data := check.Must(u.api.GetAuthorizationToken(t.Context(), &sdk.GetAuthorizationTokenInput{})).AuthorizationData[0]
	u.login.Username, u.login.Password, _ = strings.Cut(string(check.Must(base64.StdEncoding.DecodeString(*data.AuthorizationToken))), ":")
	u.host = strings.TrimPrefix(*data.ProxyEndpoint, "https://")
	return u
}

// create returns the new repository's URI.
func (u user) create(repository string) string {
	return *check.Must(u.api.CreateRepository(u.t.Context(), &sdk.CreateRepositoryInput{RepositoryName: &repository})).Repository.RepositoryUri
}

func (u user) push(ref string, content remote.Taggable) error {
	return remote.Push(check.Must(name.ParseReference(ref)), content, remote.WithAuth(&u.login))
}

func (u user) pull(ref string) (v1.Image, error) {
	return remote.Image(check.Must(name.ParseReference(ref)), remote.WithAuth(&u.login))
}

// tags lists a repository's images, with "" for each that has no tag.
func (u user) tags(repository string) (tags []string) {
	for _, id := range check.Must(u.api.ListImages(u.t.Context(), &sdk.ListImagesInput{RepositoryName: &repository})).ImageIds {
		tags = append(tags, aws.ToString(id.ImageTag))
	}
	return tags
}

func (u user) remove(repository string, ids ...types.ImageIdentifier) *sdk.BatchDeleteImageOutput {
	return check.Must(u.api.BatchDeleteImage(u.t.Context(), &sdk.BatchDeleteImageInput{RepositoryName: &repository, ImageIds: ids}))
}

type answer struct {
	t      *testing.T
	text   string // the status, then the body
	header http.Header
}

// raw makes one registry request. Headers come as names and values.
func (u user) raw(method, path, body string, headers ...string) answer {
	r := check.Must(http.NewRequestWithContext(u.t.Context(), method, "http://"+u.host+path, strings.NewReader(body)))
	if u.login != (authn.Basic{}) {
		r.SetBasicAuth(u.login.Username, u.login.Password)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	resp, err := http.DefaultClient.Do(r)
	if err != nil {
		u.t.Fatal(err)
	}
	defer resp.Body.Close()
	return answer{u.t, fmt.Sprintf("%d %s", resp.StatusCode, check.Must(io.ReadAll(resp.Body))), resp.Header}
}

func (a answer) want(status int, words ...string) answer {
	a.t.Helper()
	if !strings.HasPrefix(a.text, fmt.Sprint(status)) {
		a.t.Errorf("got %s, want %d", a.text, status)
	}
	check.ErrorSays(a.t, fmt.Errorf("%s", a.text), words...)
	return a
}

// newImage has three blobs: a config and two layers.
func newImage() v1.Image { return check.Must(random.Image(512, 2)) }

func byDigest(content interface{ Digest() (v1.Hash, error) }) types.ImageIdentifier {
	return types.ImageIdentifier{ImageDigest: new(check.Must(content.Digest()).String())}
}

func byTag(tag string) types.ImageIdentifier { return types.ImageIdentifier{ImageTag: &tag} }
