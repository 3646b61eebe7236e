package e2e

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/slipway-k8s/slipway/internal/host/component"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/test/harness"
)

func TestUserWithNoPolicyIsDenied(t *testing.T) {
	c := harness.Shared(t)
	arn, keys := c.User("no-policy")
	c.Command("aws", "eks", "describe-cluster", "--name", c.Name).WithEnv(harness.KeyVariables(keys)...).
		MustFail("AccessDeniedException", arn, "eks:DescribeCluster")
	requireContains(t, "the output of why", c.Slipway("why"), arn, "eks:DescribeCluster")
}

func TestOtherRegionsAndAccountsDoNotSeeTheCluster(t *testing.T) {
	c := harness.Shared(t)
	var variables map[string]string
	harness.Check(t, json.Unmarshal([]byte(c.Slipway("account", "create", "444455556666", "--json")), &variables))
	otherAccount := c.Config(aws.Credentials{AccessKeyID: variables["AWS_ACCESS_KEY_ID"], SecretAccessKey: variables["AWS_SECRET_ACCESS_KEY"]})
	identity, err := sts.NewFromConfig(otherAccount).GetCallerIdentity(t.Context(), nil)
	harness.Check(t, err)
	harness.Check(t, harness.Equal(*identity.Account, "444455556666"))
	otherRegion := c.Config(c.Keys())
	otherRegion.Region = "eu-west-1"

	for name, config := range map[string]aws.Config{"account": otherAccount, "Region": otherRegion} {
		client := eks.NewFromConfig(config)
		list, err := client.ListClusters(t.Context(), nil)
		harness.Check(t, err)
		_, err = client.DescribeCluster(t.Context(), &eks.DescribeClusterInput{Name: &c.Name})
		if len(list.Clusters) > 0 || harness.ErrorCode(err) != "ResourceNotFoundException" {
			t.Errorf("another %s lists %v, and describing gives %v", name, list.Clusters, err)
		}
	}
}

func TestOperatorMovesTheClockAndQuotas(t *testing.T) {
	s := harness.Start(t)
	s.Slipway("clock", "advance", "30d")
	user, err := s.IAM().CreateUser(t.Context(), &iam.CreateUserInput{UserName: new("later")})
	harness.Check(t, err)
	if ahead := time.Until(*user.User.CreateDate).Round(24 * time.Hour); ahead != 30*24*time.Hour {
		t.Errorf("a new user's date is %s ahead, want 30 days", ahead)
	}

	s.Slipway("quota", "set", "eks.clusters", "0")
	_, err = s.EKS().CreateCluster(t.Context(), s.ClusterInput("one-too-many"))
	harness.Check(t, harness.Equal(harness.ErrorCode(err), "ResourceLimitExceededException"))
	requireContains(t, "the list of quotas", strings.Join(strings.Fields(s.Slipway("quota", "list")), " "), "eks.clusters 0 100 yes")
}

func TestOperatorBreaksAndMendsAMember(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	c := s.CreateCluster("fragile")
	c.Kubectl("create", "configmap", "kept")
	member := c.Overview().Members[0].ID
	requireContains(t, "the member's logs", s.Slipway("machine", "logs", member), "==> etcd <==", "==> kube-apiserver <==", "Serving securely")
	requireOneSentence(t, s.Command("slipway", "machine", "logs", member, "kubelet"), `no program "kubelet"`)

	s.Slipway("machine", "pause", member)
	if c.Overview().Members[0].Healthy {
		t.Error("a paused member shows as healthy")
	}
	s.Slipway("machine", "resume", member)
	c.Kubectl("get", "configmap", "kept")

	before := processesOf("cgroup", member)
	s.Slipway("machine", "kill", member)
	harness.Eventually(t, "the member to come back with its disk", func() error { return c.KubectlCommand("get", "configmap", "kept").Try().Err() })
	if after := processesOf("cgroup", member); slices.ContainsFunc(after, func(p string) bool { return slices.Contains(before, p) }) {
		t.Errorf("processes outlived the kill: before %v, after %v", before, after)
	}
}

func TestFailedClusterQuotesItsProgram(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	// In this cache, etcd is a program that rejects etcd's flags.
	cacheDir := filepath.Join(s.Dir, "cache")
	broken, err := component.Open(component.Options{Dir: cacheDir})
	harness.Check(t, err)
	sound, err := component.Open(component.Options{Offline: true})
	harness.Check(t, err)
	copyProgram(t, harness.Program(t, "testapp"), broken.Program(pinned.EtcdRelease, "etcd"))
	k, _ := pinned.Minor(pinned.DefaultMinor)
	for _, c := range slices.DeleteFunc(component.For(k), broken.Has) {
		dir, err := sound.Ensure(context.Background(), c)
		harness.Check(t, err)
		harness.Check(t, os.Symlink(dir, filepath.Join(cacheDir, strings.TrimPrefix(dir, component.DefaultDir))))
	}

	const diagnosis = "testapp: unknown command"
	s.Command("slipway", "up", "doomed", "--cache-dir", cacheDir).MustFail("cluster doomed is FAILED", "etcd", diagnosis)
	s.ReadEnv()
	c := s.Cluster("doomed")
	described := c.Describe()
	harness.Check(t, harness.Equal(described.Status, types.ClusterStatusFailed))
	requireContains(t, "the health issue", *described.Health.Issues[0].Message, diagnosis)
	c.Delete()
}
