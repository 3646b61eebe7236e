//go:build slow

package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/slipway-k8s/slipway/test/harness"
)

func signIn(t *testing.T) (*harness.Server, tab) {
	s := harness.Start(t)
	b := startChromium(t, s)
	b.MustNavigate("http://" + s.Listen + "/console")
	b.await("Sign in to Slipway")
	b.MustNavigate(s.Slipway("console", "--url"))
	b.await("No clusters yet", "Live")
	return s, b
}

func TestWatchingAClusterAndItsRollout(t *testing.T) {
	s, b := signIn(t)
	s.LoadApp()
	c := s.CreateCluster("shop", func(in *eks.CreateClusterInput) { in.Tags = map[string]string{"team": "checkout"} })
	b.await("shop", "Active")
	b.press("shop")
	b.await("Control plane", "Healthy", "No nodes", "team = checkout", "Waiting for a node")

	b.look(narrow, "light")
	b.tabTo("Control plane")
	b.require(`(window.held = document.activeElement, scrollTo(0, 120), scrollY)`, "120")
	template := url.Values{"LaunchTemplateName": {"web"}, "LaunchTemplateData.InstanceType": {"t3.medium"}}
	s.EC2("CreateLaunchTemplate", template, nil)
	c.CreateNodegroup("web", 2, func(in *eks.CreateNodegroupInput) {
		in.InstanceTypes, in.LaunchTemplate = nil, &types.LaunchTemplateSpecification{Name: new("web"), Version: new("1")}
	})
	c.DeployGuarded("web", 2, 0)
	pod := c.AwaitPods("default", "app=web", 2)[0].Name
	b.await("2 nodes", "Ready", "t3.medium", pod)
	b.require("[document.activeElement === window.held, scrollY]", "true,120")
	b.inspect("cluster")

	b.browseTabs(c)
	b.press("Rollouts")
	b.await("No rollouts yet")
	template.Set("LaunchTemplateData.InstanceType", "t3.large")
	s.EC2("CreateLaunchTemplateVersion", template, nil)
	update := c.BeginRollout("web", eks.UpdateNodegroupVersionInput{LaunchTemplate: &types.LaunchTemplateSpecification{Name: new("web"), Version: new("2")}})
	b.await("In progress", "to join and become Ready")
	blocked := []string{"Waiting for the pods to leave", "The disruption budget web needs 2 healthy pods", "4 of 4 new nodes Ready", "2 of 2 old nodes closed"}
	b.await(blocked...)
	b.inspect("rollout-blocked")
	b.press("Overview")
	b.await("6 nodes", "Cordoned")
	b.inspect("cluster-rolling")
	b.press("Rollouts")
	b.await(blocked...)

	s.Kill()
	b.await("Reconnecting")
	s.Restart()
	b.await(append(blocked, "Live")...)
	b.press("Steps")
	c.Kubectl("patch", "pdb", "web", "--type=merge", "-p", `{"spec":{"maxUnavailable":1}}`)
	b.await("1 of 2 gone")
	b.inspect("rollout")
	update.Await(types.UpdateStatusSuccessful)
	b.await("Successful", "2 of 2 emptied", "2 of 2 gone", "was cordoned", "began to drain", "is gone")
	b.require(`document.querySelectorAll(".track .state.good").length`, "2")
	b.inspect("rollout-done")
	b.press("Clusters")
	b.await("2 nodes")
	b.inspect("clusters")
}

func (b tab) browseTabs(c *harness.Cluster) {
	b.press("coredns-")
	b.await("CoreDNS-1.")
	b.press("cp-")
	b.await("kube-apiserver", "Serving securely")
	b.inspect("logs")

	b.press("Add-ons")
	b.await("kube-proxy", "Self-managed", "DaemonSet · 2 of 2 ready")
	_, err := c.EKS().CreateAddon(b.t.Context(), &eks.CreateAddonInput{ClusterName: &c.Name, AddonName: new("coredns"), ResolveConflicts: types.ResolveConflictsOverwrite})
	harness.Check(b.t, err)
	b.await("-eksbuild.")
	b.inspect("addons")

	b.press("Access")
	b.await("AmazonEKSClusterAdminPolicy", "made for a node group", "mapRoles, line")
	user, _ := c.User("dev")
	_, err = c.EKS().CreateAccessEntry(b.t.Context(), &eks.CreateAccessEntryInput{ClusterName: &c.Name, PrincipalArn: &user, KubernetesGroups: []string{"<i>devs</i>"}})
	harness.Check(b.t, err)
	c.Kubectl("create", "rolebinding", "devs-edit", "--clusterrole=edit", "--group=<i>devs</i>")
	b.await("user/dev", "<i>devs</i>", "default · RoleBinding devs-edit")
	b.inspect("access")

	b.press("Findings")
	b.await("GuardDuty is not watching")
	c.AWS("guardduty", "create-detector", "--enable")
	b.await("No findings")
	c.Kubectl("create", "rolebinding", "open", "--clusterrole=view", "--user=system:anonymous")
	b.await("Policy:Kubernetes/AnonymousAccessGranted", "High")
	b.inspect("findings")
}

func TestADenialOpensItsExplanation(t *testing.T) {
	s, b := signIn(t)
	b.press("API calls")
	b.await("Denials")
	_, keys := s.User("ci")
	_, err := eks.NewFromConfig(s.Config(keys)).DeleteCluster(t.Context(), &eks.DeleteClusterInput{Name: new("<b>shop")})
	harness.Check(t, harness.Equal(harness.ErrorCode(err), "AccessDeniedException"))
	b.await("iam:CreateUser", "eks:DeleteCluster", "user/ci", "Denied")
	b.inspect("calls")
	b.press("Changes")
	b.await("iam:CreateUser")
	b.press("Why eks:DeleteCluster")
	_, explanation, _ := strings.Cut(s.Slipway("why"), "\n\n")
	b.await("Why it was denied", explanation, "To allow it, add this statement", "cluster/<b>shop")
	b.inspect("why")

	b.press("Switch between light and dark")
	b.MustReload()
	b.await("Why it was denied")
	b.require(ground, "dark")
	b.press("Sign out")
	b.await("Sign in to Slipway")
}

func TestABucketSharesThePortAndNotTheSession(t *testing.T) {
	s, b := signIn(t)
	const read = `fetch("/console/").then((r) => r.status, () => "refused")`
	b.require(read, "200")

	buckets := s3.NewFromConfig(s.Config(s.Keys()), func(o *s3.Options) { o.UsePathStyle = true })
	bucket, key := new("console"), new("calls")
	_, err := buckets.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: bucket})
	harness.Check(t, err)
	_, err = buckets.PutObject(t.Context(), &s3.PutObjectInput{Bucket: bucket, Key: key, ContentType: new("text/html"), Body: strings.NewReader("<h1>An object</h1>")})
	harness.Check(t, err)
	link, err := s3.NewPresignClient(buckets).PresignGetObject(t.Context(), &s3.GetObjectInput{Bucket: bucket, Key: key})
	harness.Check(t, err)
	if !strings.HasPrefix(link.URL, "http://"+s.Listen+"/console/calls?") {
		t.Fatalf("the object is not beside the console, but at %s", link.URL)
	}
	b.MustNavigate(link.URL)
	b.await("An object")
	b.require(read, "refused")
}

func TestALinkFromAnotherPortIsRefused(t *testing.T) {
	s, b := signIn(t)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<a href="http://%s/console/">Elsewhere</a>`, s.Listen)
	}))
	defer other.Close()
	b.MustNavigate(other.URL)
	b.await("Elsewhere")
	b.press("Elsewhere")
	b.await("refuses requests that come from another site")
}

func TestEveryHostShowsTheClusterAndSaysWhenItIsSilent(t *testing.T) {
	site := harness.StartHosts(t, 2)
	first := site.Hosts[0]
	member := first.CreateCluster("shop").Overview().Members[0]
	b := startChromium(t, first.Server)
	for _, h := range site.Hosts {
		b.MustNavigate(strings.Replace(first.Slipway("console", "--url"), first.Listen, h.Listen, 1))
		b.await("1 cluster")
		b.require("location.host", h.Listen)
		b.press("shop")
		b.await("Healthy", "on "+member.Host)
		b.press("Control plane")
		b.await("Serving securely")
	}
	b.press("Overview")
	b.await("Healthy")
	first.Slipway("machine", "pause", member.ID)
	b.await("Not answering", "only what Slipway has stored")
	b.inspect("silent")
	first.Slipway("machine", "resume", member.ID)
	b.await("Healthy")
}
