package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/test/harness"
)

func TestImagesFromECR(t *testing.T) {
	c := harness.Shared(t)
	namespace, app := c.Namespace("ecr"), uniqueApp(t, c.Server)
	uri := c.AWS("ecr", "create-repository", "--repository-name", "team/app", "--query", "repository.repositoryUri", "--output", "text")
	login := &authn.Basic{Username: "AWS", Password: c.AWS("ecr", "get-login-password")}
	pushImage(t, uri+":v1", app, remote.WithAuth(login))
	onAWS := strings.TrimPrefix(uri, c.Listen+"/")

	// The shared nodes keep their role, so it is this repository that turns them away.
	c.AWS("ecr", "create-repository", "--repository-name", "closed")
	closed := strings.TrimSuffix(onAWS, "team/app") + "closed:v1"
	pushImage(t, c.Listen+"/"+closed, app, remote.WithAuth(login))
	c.AWS("ecr", "set-repository-policy", "--repository-name", "closed", "--policy-text",
		`{"Statement":{"Effect":"Deny","Principal":"*","Action":"ecr:BatchGetImage","Condition":{"StringEquals":{"aws:PrincipalType":"AssumedRole"}}}}`)
	host, _, _ := strings.Cut(onAWS, "/")
	c.Kubectl("create", "secret", "docker-registry", "root", "-n", namespace, "--docker-server", host, "--docker-username", login.Username, "--docker-password", login.Password)

	c.Apply(pullingPod("aws-name", onAWS+":v1", "")+pullingPod("uri", uri+":v1", "")+pullingPod("short", c.Listen+"/team/app:v1", "")+
		pullingPod("with-secret", closed, "root")+pullingPod("denied", closed, "")+pullingPod("offline", "public.test/app:v1", ""), "-n", namespace)
	defer c.Kubectl("delete", "pods", "--all", "--wait=false", "-n", namespace)
	digest, err := app.Digest()
	harness.Check(t, err)
	for _, pod := range c.AwaitPods(namespace, "pod in (aws-name, uri, short, with-secret)", 4) {
		if id := pod.Status.ContainerStatuses[0].ImageID; !strings.HasSuffix(id, digest.String()) {
			t.Errorf("%s runs %s, not %s", pod.Name, id, digest)
		}
	}
	awaitPullFailure(t, c, namespace, "denied", "assumed-role/", "not authorized to perform: ecr:BatchGetImage", "explicit deny")
	awaitPullFailure(t, c, namespace, "offline", "public.test/app:v1 is not in the image cache", "--offline")
}

func TestImagesFromAPublicRegistry(t *testing.T) {
	const image = "public.test/team/app:v1"
	origin := startPublicRegistry(t)
	s := harness.Start(t, "--offline=false", "--registry-mirror", "public.test="+origin.URL)
	pushImage(t, origin.Listener.Addr().String()+"/team/app:v1", uniqueApp(t, s))
	pushImage(t, origin.Listener.Addr().String()+"/private:v1", uniqueApp(t, s), remote.WithAuth(&authn.Basic{Username: "ann", Password: "secret"}))

	first, second := s.BeginCluster("first"), s.BeginCluster("second")
	for _, c := range []*harness.Cluster{first, second} {
		c.AwaitActive()
		c.BeginNodegroup("nodes", 1)
	}
	namespace := first.Namespace("pulls")
	first.Kubectl("create", "secret", "docker-registry", "ann", "-n", namespace, "--docker-server", "public.test", "--docker-username", "ann", "--docker-password", "secret")
	first.Apply(pullingPod("one", image, "")+pullingPod("two", image, "")+pullingPod("private", "public.test/private:v1", "ann"), "-n", namespace)
	first.AwaitPods(namespace, "", 3)
	origin.Close()

	t.Run("each blob was fetched once", func(t *testing.T) {
		for path, n := range origin.fetches {
			if n != 1 {
				t.Errorf("%s was fetched %d times", path, n)
			}
		}
		if len(origin.fetches) < 5 {
			t.Errorf("the two images have five blobs, and the registry served %v", origin.fetches)
		}
	})
	t.Run("another cluster pulls it when the registry is gone", func(t *testing.T) {
		c := second.With(t)
		c.Apply(pullingPod("one", image, "")+pullingPod("private", "public.test/private:v1", ""), "-n", c.Namespace(namespace))
		c.AwaitPods(namespace, "pod=one", 1)
		awaitPullFailure(t, c, namespace, "private", "pull access denied")
	})
	t.Run("a role that may not pull from ECR is told so", func(t *testing.T) {
		c := second.With(t)
		_, err := c.IAM().DetachRolePolicy(t.Context(), &iam.DetachRolePolicyInput{
			RoleName: new("test-node"), PolicyArn: new("arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryReadOnly"),
		})
		harness.Check(t, err)
		c.Apply(pullingPod("ecr", "111122223333.dkr.ecr.us-east-1.amazonaws.com/app:v1", ""), "-n", namespace)
		awaitPullFailure(t, c, namespace, "ecr", "assumed-role/test-node/", "not authorized to perform: ecr:GetAuthorizationToken")
		if why := c.Slipway("why"); !strings.Contains(why, "ecr:GetAuthorizationToken") || !strings.Contains(why, "test-node") {
			t.Errorf("`slipway why` says:\n%s", why)
		}
	})
	t.Run("list and prune", func(t *testing.T) {
		s := s.With(t)
		s.Slipway("image", "prune", "--unused-for", "1h")
		images := storedImages(t, s)
		if len(images) != 2 || images[0].Source != operator.CachedPrivate || images[1].Name != image || images[1].Source != operator.Cached || !images[1].Complete {
			t.Fatalf("got %+v", images)
		}
		s.LoadApp()
		if out := s.Slipway("image", "prune"); !strings.Contains(out, "Removed "+image) {
			t.Errorf("pruning said:\n%s", out)
		}
		if list := s.Slipway("image", "list"); !strings.Contains(list, harness.AppImage) || strings.Contains(list, "public.test") {
			t.Errorf("after pruning, the list is:\n%s", list)
		}
	})
}

func TestForwardingOtherServices(t *testing.T) {
	emulator := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		w.Header().Set("ETag", fmt.Sprint(r.URL.Path, " ", size))
		if r.Header.Get("X-Amz-Target") == "DynamoDB_20120810.ListTables" {
			_, _ = io.WriteString(w, `{"TableNames":["orders"]}`)
		}
	}))
	defer emulator.Close()
	s := harness.New(t)
	s.Command("slipway", "serve", "--forward", "ecr="+emulator.URL).MustFail("ecr", "serves itself")
	s.Serve("--forward", "dynamodb="+emulator.URL, "--forward", "s3="+emulator.URL)

	if tables := s.AWS("dynamodb", "list-tables"); !strings.Contains(tables, "orders") {
		t.Errorf("got %s", tables)
	}
	put := []string{"s3api", "put-object", "--bucket", "bucket", "--key", "a b/c+d", "--body", harness.Program(t, "testapp")}
	if reply := s.AWS(put...); !strings.Contains(reply, "/bucket/a b/c+d ") {
		t.Errorf("got %s", reply)
	}
	s.Command("aws", "s3api", "list-buckets").WithEnv("AWS_SECRET_ACCESS_KEY=wrong").MustFail("signature we calculated does not match")
}
