package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/test/harness"
)

const ownSettingsPod = `---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: red, name: own}, data: {AWS_ENDPOINT_URL: "https://own.example.test"}}
---
{apiVersion: v1, kind: Pod, metadata: {namespace: red, name: own},
 spec: {serviceAccountName: plain, containers: [{name: app, image: "` + harness.AppImage + `", imagePullPolicy: Never, envFrom: [{configMapRef: {name: own}}]}]}}
`

// TestPodCredentials has a cluster of its own, since it advances the clock.
func TestPodCredentials(t *testing.T) {
	c := roleCluster{Cluster: harness.New(t).Up("roles", "--nodes", "1"), t: t}
	c.issuer, c.account = *c.Describe().Identity.Oidc.Issuer, c.Overview().Account
	c.LoadApp()
	agent := "eks-pod-identity-agent"
	_, err := c.EKS().CreateAddon(t.Context(), &eks.CreateAddonInput{ClusterName: &c.Name, AddonName: &agent})
	harness.Check(t, err)

	web, tagged := c.Role("web", c.trustSubject("red", "web")), c.Role("tagged", trustPods)
	association := c.associate("red", "tagged", tagged)
	c.associate("blue", "tagged", tagged)
	annotated := "eks.amazonaws.com/role-arn: " + web
	c.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: red}}\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: blue}}\n" +
		rolePod("red", "web", annotated, "") + rolePod("blue", "web", annotated, "") +
		rolePod("red", "tagged", annotated, "") + rolePod("blue", "tagged", "", "") +
		rolePod("red", "plain", "", "") + rolePod("red", "host", "", "hostNetwork: true") + ownSettingsPod)
	c.AwaitPods("red", "", 5)
	c.AwaitPods("blue", "", 2)
	c.Kubectl("rollout", "status", "-n", "kube-system", "deployment/coredns")
	harness.Eventually(t, "the agent", func() error {
		out, err := c.EKS().DescribeAddon(t.Context(), &eks.DescribeAddonInput{ClusterName: &c.Name, AddonName: &agent})
		harness.Check(t, err)
		return harness.Equal(out.Addon.Status, types.AddonStatusActive)
	})

	t.Run("IRSA", func(t *testing.T) { c.in(t).testWebIdentity(web) })
	t.Run("tags and target roles", func(t *testing.T) { c.in(t).testTagsAndTargets(tagged, association) })
	t.Run("Pod Identity's refusals", func(t *testing.T) { c.in(t).testPodIdentityRefusals(association) })
	t.Run("a bucket and a trail", func(t *testing.T) { c.in(t).testBucketAndTrail() })
	t.Run("the node's role", func(t *testing.T) { c.in(t).testNodeRole() })
	t.Run("an add-on's role", func(t *testing.T) { c.in(t).testAddonRole(tagged) })
	t.Run("the webhook is put back", func(t *testing.T) { c.in(t).testWebhookRepair() })
	t.Run("key rotation", func(t *testing.T) { c.in(t).testRotation(web) })
}

func (c roleCluster) testWebIdentity(role string) {
	c.Exec("red", "web", "whoami").MustFail("InvalidIdentityToken", "No OpenIDConnect provider")
	c.why("No OpenIDConnect provider", c.issuer)
	_, err := c.IAM().CreateOpenIDConnectProvider(c.t.Context(), &iam.CreateOpenIDConnectProviderInput{Url: &c.issuer, ClientIDList: []string{"sts.amazonaws.com"}})
	harness.Check(c.t, err)
	c.runsAs("red", "web", ":assumed-role/web/")

	c.Exec("blue", "web", "whoami").MustFail("AccessDenied", "sts:AssumeRoleWithWebIdentity")
	c.why(":sub", "system:serviceaccount:blue:web", "system:serviceaccount:red:web")
	forKubernetes := c.Kubectl("create", "token", "-n", "red", "web")
	harness.Check(c.t, harness.Equal(harness.ErrorCode(c.exchange(role, forKubernetes)), "InvalidIdentityToken"))

	c.setTrust("web", c.trustSubject("blue", "web"))
	c.Exec("red", "web", "whoami").MustFail("AccessDenied")
	token := c.Exec("blue", "web", "cat", webTokenFile).Must()
	c.Kubectl("delete", "pod", "-n", "blue", "web")
	harness.Check(c.t, c.exchange(role, token)) // as on AWS, it outlives its pod
	c.setTrust("web", c.trustSubject("red", "web"))
}

func (c roleCluster) testTagsAndTargets(role string, association *string) {
	c.runsAs("red", "tagged", ":assumed-role/tagged/eks-roles-tagged-")
	trustAccount := fmt.Sprintf(`{"Version":"2012-10-17","Statement":{"Effect":"Allow","Principal":{"AWS":%q},"Action":["sts:AssumeRole","sts:TagSession"]}}`, c.account)
	vault := c.Role("vault", trustAccount)
	_, err := c.IAM().PutRolePolicy(c.t.Context(), &iam.PutRolePolicyInput{RoleName: new("tagged"), PolicyName: new("red-only"), PolicyDocument: new(
		`{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"sts:*","Resource":"*","Condition":{"StringEquals":{"aws:PrincipalTag/kubernetes-namespace":"red"}}}}`)})
	harness.Check(c.t, err)
	c.Exec("red", "tagged", "assume", vault).Must()
	c.Exec("blue", "tagged", "assume", vault).MustFail("AccessDenied", "assumed-role/tagged/")

	const target = "arn:aws:iam::444455556666:role/target"
	c.reassociate(association, eks.UpdatePodIdentityAssociationInput{TargetRoleArn: new(target)})
	c.Exec("red", "tagged", "whoami").MustFail("AccessDeniedException", "target role")
	c.why(target)
	var second map[string]string
	harness.Check(c.t, json.Unmarshal([]byte(c.Slipway("account", "create", "444455556666", "--json")), &second))
	other := iam.NewFromConfig(c.Config(aws.Credentials{AccessKeyID: second["AWS_ACCESS_KEY_ID"], SecretAccessKey: second["AWS_SECRET_ACCESS_KEY"]}))
	_, err = other.CreateRole(c.t.Context(), &iam.CreateRoleInput{RoleName: new("target"), AssumeRolePolicyDocument: new(strings.Replace(trustAccount, c.account, role, 1))})
	harness.Check(c.t, err)
	c.runsAs("red", "tagged", "arn:aws:sts::444455556666:assumed-role/target/")
}

func (c roleCluster) testPodIdentityRefusals(association *string) {
	role := c.Role("passing", harness.TrustPolicy("pods.eks.amazonaws.com"))
	c.reassociate(association, eks.UpdatePodIdentityAssociationInput{RoleArn: &role, TargetRoleArn: new("")})
	c.Exec("red", "tagged", "whoami").MustFail("AccessDeniedException")
	c.why("sts:TagSession")
	c.setTrust("passing", trustPods)
	c.runsAs("red", "tagged", ":assumed-role/passing/")

	_, err := c.IAM().DeleteRole(c.t.Context(), &iam.DeleteRoleInput{RoleName: new("passing")})
	harness.Check(c.t, err)
	c.Role("passing", trustPods)
	c.Exec("red", "tagged", "whoami").MustFail("AccessDeniedException")
	c.why("has been deleted")

	_, err = c.EKS().DeletePodIdentityAssociation(c.t.Context(), &eks.DeletePodIdentityAssociationInput{ClusterName: &c.Name, AssociationId: association})
	harness.Check(c.t, err)
	c.Exec("red", "tagged", "whoami").MustFail("ResourceNotFoundException")

	token := c.Exec("red", "tagged", "cat", podTokenFile).Must()
	c.Kubectl("delete", "pod", "-n", "red", "tagged")
	c.Exec("blue", "tagged", "write", "/token", token).Must()
	c.Exec("blue", "tagged", "with", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=/token", "whoami").MustFail("InvalidTokenException", "no longer exists")
}

func (c roleCluster) testNodeRole() {
	node := c.AwaitNodes(1)[0]
	place := strings.TrimPrefix(node.Spec.ProviderID, "aws:///")
	c.runsAs("red", "host", place[strings.IndexByte(place, '/'):])
	harness.Check(c.t, harness.Equal(c.Exec("red", "host", "instance").Must(), place))
	// A node group's default hop limit is 1.
	c.Exec("red", "plain", "whoami").MustFail("no EC2 IMDS role found")

	for pod, want := range map[string]string{"plain": "AWS_ENDPOINT_URL=https://169.254.1.1", "own": "AWS_ENDPOINT_URL=https://own.example.test"} {
		if env := c.Exec("red", pod, "env").Must(); !strings.Contains(env, want) {
			c.t.Errorf("the pod %s lacks %s:\n%s", pod, want, env)
		}
	}
}

func (c roleCluster) testAddonRole(role string) {
	_, err := c.EKS().CreateAddon(c.t.Context(), &eks.CreateAddonInput{
		ClusterName: &c.Name, AddonName: new("vpc-cni"), ServiceAccountRoleArn: &role,
		PodIdentityAssociations: []types.AddonPodIdentityAssociations{{ServiceAccount: new("aws-node"), RoleArn: &role}},
	})
	harness.Check(c.t, err)
	c.AwaitPods("kube-system", "k8s-app=aws-node,eks.amazonaws.com/pod-identity=enabled", 1)
	var account corev1.ServiceAccount
	harness.Check(c.t, c.Get(&account, "-n", "kube-system", "serviceaccount", "aws-node"))
	harness.Check(c.t, harness.Equal(account.Annotations["eks.amazonaws.com/role-arn"], role))
}

func (c roleCluster) testWebhookRepair() {
	c.Kubectl("delete", "mutatingwebhookconfiguration", "pod-identity-webhook")
	harness.Eventually(c.t, "new pods to get their role again", func() error {
		var pod corev1.Pod
		result := c.KubectlCommand("run", "-n", "red", "probe", "--image=none", "--dry-run=server", "-o", "json", `--overrides={"spec":{"serviceAccountName":"web"}}`).Try()
		if err := errors.Join(result.Err(), json.Unmarshal([]byte(result.Stdout), &pod)); err != nil {
			return err
		}
		return harness.Equal(pod.Spec.Volumes[0].Name, "aws-iam-token")
	})
}

func (c roleCluster) testRotation(role string) {
	old := c.Exec("red", "web", "cat", webTokenFile).Must()
	c.Slipway("clock", "advance", "169h")
	var fresh string
	harness.Eventually(c.t, "the API server to sign with a new key", func() error {
		result := c.KubectlCommand("create", "token", "-n", "red", "web", "--audience=sts.amazonaws.com").Try()
		fresh = strings.TrimSpace(result.Stdout)
		return errors.Join(result.Err(), harness.Equal(signingKeyID(fresh) == signingKeyID(old), false))
	})
	keys := c.published()
	for _, token := range []string{old, fresh} {
		harness.Check(c.t, harness.Equal(len(keys.Key(signingKeyID(token))), 1))
		harness.Check(c.t, c.exchange(role, token))
	}
	c.runsAs("blue", "tagged", ":assumed-role/tagged/") // with an old token, and a node whose session has expired
}
