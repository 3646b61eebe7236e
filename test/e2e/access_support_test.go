package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/slipway-k8s/slipway/internal/aws/ekstoken"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/test/harness"
)

const teamAPods = "/api/v1/namespaces/team-a/pods"

// accessLab is a cluster on a server that no other test uses, since `slipway why` explains the server's latest denial.
type accessLab struct {
	*harness.Cluster
	t        *testing.T
	endpoint string
	client   *http.Client
}

func newAccessLab(t *testing.T, c *harness.Cluster) accessLab {
	endpoint, client := c.HTTP()
	return accessLab{c, t, endpoint, client}
}

func (l accessLab) run(name string, test func(accessLab)) {
	l.t.Run(name, func(t *testing.T) { test(accessLab{l.With(t), t, l.endpoint, l.client}) })
}

// done is for a call that must succeed, as in l.done(client.Call(...)).
func (l accessLab) done(_ any, err error) {
	l.t.Helper()
	harness.Check(l.t, err)
}

func (l accessLab) account() string { return strings.Split(*l.Describe().Arn, ":")[4] }

func trustingAccount(account string) string {
	return fmt.Sprintf(`{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"AWS":%q}}}`, account)
}

// assumer makes a user that may assume any role which trusts its account, as a root user may not.
func (l accessLab) assumer(root aws.Credentials, name string) aws.Credentials {
	l.t.Helper()
	ctx, client := l.t.Context(), iam.NewFromConfig(l.Config(root))
	l.done(client.CreateUser(ctx, &iam.CreateUserInput{UserName: &name}))
	l.done(client.PutUserPolicy(ctx, &iam.PutUserPolicyInput{UserName: &name, PolicyName: new("assume"),
		PolicyDocument: new(`{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"sts:AssumeRole","Resource":"*"}}`)}))
	key, err := client.CreateAccessKey(ctx, &iam.CreateAccessKeyInput{UserName: &name})
	harness.Check(l.t, err)
	return aws.Credentials{AccessKeyID: *key.AccessKey.AccessKeyId, SecretAccessKey: *key.AccessKey.SecretAccessKey}
}

func (l accessLab) assume(caller aws.Credentials, roleARN string) aws.Credentials {
	l.t.Helper()
	out, err := sts.NewFromConfig(l.Config(caller)).AssumeRole(l.t.Context(), &sts.AssumeRoleInput{RoleArn: &roleARN, RoleSessionName: new("pat@example.com")})
	harness.Check(l.t, err)
	return aws.Credentials{AccessKeyID: *out.Credentials.AccessKeyId, SecretAccessKey: *out.Credentials.SecretAccessKey, SessionToken: *out.Credentials.SessionToken}
}

func (l accessLab) admit(principalARN string, groups ...string) {
	l.t.Helper()
	l.done(l.EKS().CreateAccessEntry(l.t.Context(), &eks.CreateAccessEntryInput{ClusterName: &l.Name, PrincipalArn: &principalARN, KubernetesGroups: groups}))
}

func (l accessLab) expel(principalARN string) {
	l.t.Helper()
	l.done(l.EKS().DeleteAccessEntry(l.t.Context(), &eks.DeleteAccessEntryInput{ClusterName: &l.Name, PrincipalArn: &principalARN}))
}

func accessPolicyARN(policy string) *string {
	return new("arn:aws:eks::aws:cluster-access-policy/AmazonEKS" + policy + "Policy")
}

// grant associates a policy, such as "View", within the namespaces or else the whole cluster.
func (l accessLab) grant(principalARN, policy string, namespaces ...string) {
	l.t.Helper()
	scope := &types.AccessScope{Type: types.AccessScopeTypeCluster, Namespaces: namespaces}
	if len(namespaces) > 0 {
		scope.Type = types.AccessScopeTypeNamespace
	}
	l.done(l.EKS().AssociateAccessPolicy(l.t.Context(), &eks.AssociateAccessPolicyInput{
		ClusterName: &l.Name, PrincipalArn: &principalARN, PolicyArn: accessPolicyARN(policy), AccessScope: scope,
	}))
}

func (l accessLab) setAWSAuth(data map[string]string) {
	l.t.Helper()
	text, err := json.Marshal(data)
	harness.Check(l.t, err)
	l.Apply(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"aws-auth","namespace":"kube-system"},"data":` + string(text) + `}`)
}

// why runs `slipway why`, which must say each of the words.
func (l accessLab) why(words ...string) string {
	l.t.Helper()
	said := l.Slipway("why")
	for _, word := range words {
		if !strings.Contains(said, word) {
			l.t.Fatalf("`slipway why` does not say %q:\n%s", word, said)
		}
	}
	return said
}

// follow pastes into a shell, as the root user, those commands of an explanation that start with the prefix.
func (l accessLab) follow(explanation, prefix string) {
	l.t.Helper()
	var script string
	for line := range strings.Lines(explanation) {
		if strings.HasPrefix(line, "  "+prefix) {
			script += line
		}
	}
	l.Command("/bin/sh", "-ec", script).WithEnv("KUBECONFIG=" + l.Kubeconfig()).Must()
}

// bearer keeps to one token, so that the API server answers from its cache of tokens.
type bearer struct {
	lab   accessLab
	token string
}

func (l accessLab) as(keys aws.Credentials) bearer {
	l.t.Helper()
	token, err := ekstoken.Make(l.t.Context(), keys, testenv.Region, "https://sts.amazonaws.com", l.Name, time.Now())
	harness.Check(l.t, err)
	return bearer{l, token}
}

// user makes an IAM user, which the cluster does not know yet.
func (l accessLab) user(name string) (string, bearer) {
	l.t.Helper()
	arn, keys := l.User(name)
	return arn, l.as(keys)
}

func (b bearer) kubectl(args ...string) *harness.Cmd {
	return b.lab.KubectlCommand(append([]string{"--token", b.token}, args...)...)
}

func (b bearer) send(method, path string, header http.Header, body []byte) (int, []byte, error) {
	r, err := http.NewRequestWithContext(b.lab.t.Context(), method, b.lab.endpoint+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	for name, values := range header {
		r.Header[name] = values
	}
	r.Header.Set("Authorization", "Bearer "+b.token)
	response, err := b.lab.client.Do(r)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close() //nolint:errcheck // it was only read
	reply, err := io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}

// get requires one of the statuses.
func (b bearer) get(path string, header http.Header, want ...int) string {
	b.lab.t.Helper()
	status, reply, err := b.send(http.MethodGet, path, header, nil)
	harness.Check(b.lab.t, err)
	for _, acceptable := range want {
		if status == acceptable {
			return string(reply)
		}
	}
	b.lab.t.Fatalf("GET %s: got %d, want %v: %.500s", path, status, want, reply)
	return ""
}

func (b bearer) reads(path string) {
	b.lab.t.Helper()
	b.get(path, nil, http.StatusOK)
}

func (b bearer) forbidden(path string) {
	b.lab.t.Helper()
	b.get(path, nil, http.StatusForbidden)
}

func (b bearer) unknown() {
	b.lab.t.Helper()
	b.get(teamAPods, nil, http.StatusUnauthorized)
}

// shutOut is for a token that has just worked. The status depends on whether the API server still has it cached.
func (b bearer) shutOut() {
	b.lab.t.Helper()
	b.get("/api", nil, http.StatusForbidden, http.StatusUnauthorized)
	b.get(teamAPods, nil, http.StatusForbidden, http.StatusUnauthorized)
}

// can posts what `kubectl auth can-i` posts.
func (b bearer) can(question authorizationv1.ResourceAttributes) (bool, error) {
	var review authorizationv1.SelfSubjectAccessReview
	review.Spec.ResourceAttributes = &question
	body, err := json.Marshal(review)
	if err != nil {
		return false, err
	}
	status, reply, err := b.send(http.MethodPost, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", nil, body)
	if err != nil || status != http.StatusCreated || json.Unmarshal(reply, &review) != nil {
		return false, errors.Join(err, fmt.Errorf("asking %s: %d %s", body, status, reply))
	}
	return review.Status.Allowed, nil
}
