package podidentity_test

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eksauth"
	iamsdk "github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/node"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/service/sts"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

const workerPolicy = "arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy"

func startPod(t *testing.T) *pod {
	p := &pod{rig: start(t), key: check.Must(rsa.GenerateKey(rand.Reader, 2048))}
	check.Must(p.iam().AttachRolePolicy(t.Context(), &iamsdk.AttachRolePolicyInput{RoleName: new("node"), PolicyArn: new(workerPolicy)}))
	i := p.launch()
	p.instance, p.node = i.ID, p.sessionOf(p.NodeRole, i.ID)
	p.publishKey()
	p.create(i.PrivateDNSName)
	return p
}

func (p *pod) iam() *iamsdk.Client { return iamsdk.NewFromConfig(p.Root(p.t)) }

func (p *pod) launch() (i ec2.Instance) {
	template := p.Template(p.t, api.RandomHex(8), ec2.TemplateData{UserData: check.Must(node.MergeUserData("", "", p.Cluster, node.Registration{})), InstanceProfile: "nodes"})
	check.OK(p.t, p.Try(p.t, func(c *api.Call) (err error) {
		if _, err = p.IAM.PutServiceInstanceProfile(c, "nodes", p.NodeRole); err == nil {
			i, err = p.EC2.Launch(c, ec2.LaunchRequest{TemplateID: template.ID, Version: 1, SubnetID: p.Cluster.SubnetIDs[0]})
		}
		return err
	}))
	return i
}

func (p *pod) sessionOf(role, name string) aws.Config {
	var s sts.Session
	check.OK(p.t, p.Try(p.t, func(c *api.Call) (err error) {
		s, err = p.STS.AssumeForService(c, sts.ServiceRequest{Service: node.RolePrincipal, RoleARN: role, SessionName: name})
		return err
	}))
	return p.Config(s.AccessKeyID, s.Secret, s.Token)
}

func (p *pod) trust(policy string) {
	check.Must(p.iam().UpdateAssumeRolePolicy(p.t.Context(), &iamsdk.UpdateAssumeRolePolicyInput{RoleName: new("app"), PolicyDocument: &policy}))
}

func trustIf(kind, principal, condition string) string {
	return fmt.Sprintf(`{"Version":"2012-10-17","Statement":{"Effect":"Allow","Principal":{%q:%q},"Action":["sts:AssumeRole","sts:TagSession"],"Condition":{"StringEquals":{%s}}}}`,
		kind, principal, condition)
}

func TestExchangeIssuesATaggedSession(t *testing.T) {
	p := startPod(t)
	a := check.Must(p.associate("app"))
	p.trust(trustIf("Service", "pods.eks.amazonaws.com", fmt.Sprintf(`"aws:SourceArn":%[1]q, "aws:RequestTag/eks-cluster-arn":%[1]q,
		"aws:RequestTag/eks-cluster-name":"demo", "aws:RequestTag/kubernetes-namespace":"kube-system", "aws:RequestTag/kubernetes-service-account":"app",
		"aws:RequestTag/kubernetes-pod-name":"web", "aws:RequestTag/kubernetes-pod-uid":%q`, p.Cluster.ARN(), p.pod.UID)))
	out := check.Must(p.exchange())
	check.Equal(t, regexp.MustCompile(`:assumed-role/app/eks-demo-web-[0-9a-f-]{36}$`).MatchString(*out.AssumedRoleUser.Arn), true)
	check.Equal(t, *out.PodIdentityAssociation.AssociationArn, *a.AssociationArn)
	check.Equal(t, *out.Audience+" "+*out.Subject.Namespace+" "+*out.Subject.ServiceAccount, "pods.eks.amazonaws.com kube-system app")
	check.Equal(t, out.Credentials.Expiration.Sub(p.Clock.Now()).Round(time.Hour), 6*time.Hour)
}

func TestBadTokensAreRefused(t *testing.T) {
	p := startPod(t)
	check.Must(p.associate("app"))
	forger := *p
	forger.key = check.Must(rsa.GenerateKey(rand.Reader, 2048))
	for words, token := range map[string]string{
		"must be a JWT":           "nonsense",
		"longer than":             strings.Repeat("a", 20000),
		"not that of any cluster": p.token(map[string]any{"iss": "https://example.com" + p.Cluster.Issuer}),
		"audience":                p.token(map[string]any{"aud": "sts.amazonaws.com"}),
		"signature":               forger.token(nil),
		"not bound to a pod":      p.token(map[string]any{"kubernetes.io": map[string]any{"namespace": namespace}}),
	} {
		refused(t, check.ErrorOf(p.exchangeAs(p.node, token)), "InvalidTokenException", words)
	}
	refused(t, check.ErrorOf(p.exchangeAs(p.node, p.token(map[string]any{"exp": time.Now().Unix() - 1}))), "ExpiredTokenException")
	refused(t, check.ErrorOf(p.exchangeAs(p.User(t, "nobody", ""), "nonsense")), "AccessDeniedException", "eks-auth:AssumeRoleForPodIdentity")
}

func TestPodAndServiceAccountMustStillExist(t *testing.T) {
	p := startPod(t)
	check.Must(p.associate("app"))
	old := *p
	p.create(check.Must(client.Pods.In(p.Kube, namespace).Get(t.Context(), "web")).Spec.NodeName)
	check.Must(p.exchange())
	stale := *p
	stale.pod = old.pod
	refused(t, check.ErrorOf(stale.exchange()), "InvalidTokenException", "pod kube-system/web has been replaced")
	stale.pod, stale.account = p.pod, old.account
	refused(t, check.ErrorOf(stale.exchange()), "InvalidTokenException", "service account kube-system/app has been replaced")
	check.OK(t, client.Pods.In(p.Kube, namespace).Delete(t.Context(), "web", p.pod.UID))
	refused(t, check.ErrorOf(p.exchange()), "InvalidTokenException", "no longer exists")
}

func TestOnlyThePodsNodeMayExchange(t *testing.T) {
	p := startPod(t)
	check.Must(p.associate("app"))
	otherRole := p.Role(t, "other", iamtest.Trusting("Service", node.RolePrincipal), workerPolicy)
	for _, caller := range []aws.Config{p.Root(t), p.sessionOf(p.NodeRole, p.launch().ID), p.sessionOf(otherRole, p.instance)} {
		refused(t, check.ErrorOf(p.exchangeAs(caller, p.token(nil))), "AccessDeniedException", "is not the node")
	}
	in := &eksauth.AssumeRoleForPodIdentityInput{ClusterName: new("demo"), Token: new(p.token(nil)), InstanceId: &p.instance}
	check.Must(eksauth.NewFromConfig(p.node).AssumeRoleForPodIdentity(t.Context(), in))
	in.Zone = new("us-east-1f")
	refused(t, check.ErrorOf(eksauth.NewFromConfig(p.node).AssumeRoleForPodIdentity(t.Context(), in)), "InvalidParameterException", "zone")
}

func TestSessionTagsNeedTagSession(t *testing.T) {
	p := startPod(t)
	refused(t, check.ErrorOf(p.exchange()), "ResourceNotFoundException", "no service account role association")
	a := check.Must(p.associate("app"))
	p.trust(strings.Replace(trustPods, `,"sts:TagSession"`, "", 1))
	_, err := p.exchange()
	refused(t, err, "AccessDeniedException", "associated role")
	p.explains(err, "sts:TagSession", p.role)
	check.Must(p.update(a.AssociationId, sdk.UpdatePodIdentityAssociationInput{DisableSessionTags: new(true)}))
	check.Must(p.exchange())
}

func TestRecreatedRoleIsNotAssumed(t *testing.T) {
	p := startPod(t)
	p.role = p.Role(t, "short-lived", trustPods)
	a := check.Must(p.associate("app"))
	check.Must(p.iam().DeleteRole(t.Context(), &iamsdk.DeleteRoleInput{RoleName: new("short-lived")}))
	p.Role(t, "short-lived", trustPods)
	_, err := p.exchange()
	refused(t, err, "AccessDeniedException")
	p.explains(err, "has been deleted")
	check.Must(p.update(a.AssociationId, sdk.UpdatePodIdentityAssociationInput{RoleArn: &p.role}))
	check.Must(p.exchange())
}

func TestPolicyNarrowsTheLastSession(t *testing.T) {
	p := startPod(t)
	a := check.Must(p.associate("app", func(in *input) { in.Policy, in.DisableSessionTags = new(iamtest.Allowing("iam:ListRoles")), new(true) }))
	second := p.Role(t, "second", iamtest.Trusting("AWS", p.role), "arn:aws:iam::aws:policy/AdministratorAccess")
	for _, target := range []string{"", second} {
		check.Must(p.update(a.AssociationId, sdk.UpdatePodIdentityAssociationInput{TargetRoleArn: &target}))
		session := iamsdk.NewFromConfig(p.session())
		check.Must(session.ListRoles(t.Context(), nil))
		refused(t, check.ErrorOf(session.ListUsers(t.Context(), nil)), "AccessDenied")
	}
}

func TestTargetRoleInAnotherAccount(t *testing.T) {
	p := startPod(t)
	p.AddAccount(t, "444455556666")
	a := check.Must(p.associate("app", func(in *input) { in.TargetRoleArn = new(targetRole) }))
	count := func(query string) int {
		return storetest.Load(t, p.DB, func(tx *store.Tx) (int, error) { return store.Value[int](tx, "SELECT COUNT(*) FROM "+query) })
	}
	before := count("iam_sessions")
	_, err := p.exchange()
	refused(t, err, "AccessDeniedException", "target role")
	p.explains(err, targetRole)
	check.Equal(t, count("iam_sessions"), before)
	check.Equal(t, count("journal WHERE operation = 'AssumeRoleForPodIdentity' AND error_code = ''"), 0)

	check.Must(iamsdk.NewFromConfig(p.RootOf(t, "444455556666")).CreateRole(t.Context(), &iamsdk.CreateRoleInput{
		RoleName:                 new("target"),
		AssumeRolePolicyDocument: new(trustIf("AWS", p.role, fmt.Sprintf(`"sts:ExternalId":%q, "aws:RequestTag/kubernetes-namespace":"kube-system"`, *a.ExternalId))),
	}))
	check.Equal(t, strings.HasPrefix(*check.Must(p.exchange()).AssumedRoleUser.Arn, "arn:aws:sts::444455556666:assumed-role/target/eks-demo-web-"), true)
	check.Equal(t, count("iam_sessions"), before+1)
}
