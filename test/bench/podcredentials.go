package main

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eksauth"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/slipway-k8s/slipway/test/harness"
)

const rolePods = 50

// settling lets the node finish starting them, which keeps every core busy.
const settling = 15 * time.Second

func init() { benchmarks["pod-credentials"] = benchPodCredentials }

func benchPodCredentials(t harness.T) {
	c := harness.Start(t).CreateCluster("demo")
	c.CreateNodegroup("large", 1, func(in *eks.CreateNodegroupInput) { in.InstanceTypes = []string{"m5.2xlarge"} })
	c.LoadApp()
	role := c.Role("app", `{"Statement":{"Effect":"Allow","Principal":{"Service":"pods.eks.amazonaws.com"},"Action":["sts:AssumeRole","sts:TagSession"]}}`)
	_, err := c.EKS().CreatePodIdentityAssociation(context.Background(), &eks.CreatePodIdentityAssociationInput{
		ClusterName: &c.Name, Namespace: new("default"), ServiceAccount: new("default"), RoleArn: &role,
	})
	harness.Check(t, err)
	c.AwaitPods("kube-system", "k8s-app=kube-dns", 2)
	benchAdmission(t, c)

	c.Apply(harness.AppManifest("app", rolePods))
	var tokens []string
	for _, pod := range c.AwaitPods("default", "app=app", rolePods) {
		tokens = append(tokens, c.Kubectl("create", "token", "default", "--audience=pods.eks.amazonaws.com", "--bound-object-kind=Pod", "--bound-object-name="+pod.Name))
	}
	time.Sleep(settling)

	auth := eksauth.NewFromConfig(c.Config(nodeSession(t, c)))
	var exchanges samples
	for range 2 * *runs {
		for _, token := range tokens {
			exchanges.time(func() {
				_, err := auth.AssumeRoleForPodIdentity(context.Background(), &eksauth.AssumeRoleForPodIdentityInput{ClusterName: &c.Name, Token: &token})
				harness.Check(t, err)
			})
		}
	}
	report(fmt.Sprintf("A Pod Identity exchange, for %d running pods in turn", rolePods), exchanges)
	report("  at the 99th percentile", rounded(exchanges.percentile(99)))
}

// benchAdmission reads the API server's own timing of the webhook, since no cluster is without it.
func benchAdmission(t harness.T, c *harness.Cluster) {
	spent := func() (seconds, calls float64) {
		for line := range strings.Lines(c.Kubectl("get", "--raw", "/metrics")) {
			part, ok := strings.CutPrefix(line, "apiserver_admission_webhook_admission_duration_seconds_")
			if !ok || !strings.Contains(part, "iam-for-pods") {
				continue
			}
			value, err := strconv.ParseFloat(strings.TrimSpace(part[strings.LastIndexByte(part, ' '):]), 64)
			harness.Check(t, err)
			switch name, _, _ := strings.Cut(part, "{"); name {
			case "sum":
				seconds += value
			case "count":
				calls += value
			}
		}
		return seconds, calls
	}
	const pod = "---\n{apiVersion: v1, kind: Pod, metadata: {generateName: p-}, spec: {containers: [{name: app, image: none}]}}\n"
	pods := 40 * *runs
	secondsBefore, callsBefore := spent()
	c.KubectlCommand("create", "--dry-run=server", "--validate=false", "-f", "-").WithStdin(strings.Repeat(pod, pods)).Must()
	seconds, calls := spent()
	if calls-callsBefore < float64(pods) {
		t.Fatalf("the webhook was called %v times for %d pods", calls-callsBefore, pods)
	}
	report("Admission's share of creating a pod with a role: mean", rounded(time.Duration((seconds-secondsBefore)/float64(pods)*float64(time.Second))))
}

// nodeSession lets the account assume the node's role, to call as the node's agent does.
func nodeSession(t harness.T, c *harness.Cluster) aws.Credentials {
	role := c.NodeRole()
	trust := `{"Statement":{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"Service":"ec2.amazonaws.com","AWS":"` + c.Overview().Account + `"}}}`
	_, err := c.IAM().UpdateAssumeRolePolicy(context.Background(), &iam.UpdateAssumeRolePolicyInput{RoleName: new(path.Base(role)), PolicyDocument: &trust})
	harness.Check(t, err)
	out, err := c.STS().AssumeRole(context.Background(), &sts.AssumeRoleInput{RoleArn: &role, RoleSessionName: new(path.Base(c.AwaitNodes(1)[0].Spec.ProviderID))})
	harness.Check(t, err)
	return aws.Credentials{AccessKeyID: *out.Credentials.AccessKeyId, SecretAccessKey: *out.Credentials.SecretAccessKey, SessionToken: *out.Credentials.SessionToken}
}
