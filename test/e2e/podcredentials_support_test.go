package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/slipway-k8s/slipway/test/harness"
)

const (
	webTokenFile = "/var/run/secrets/eks.amazonaws.com/serviceaccount/token"
	podTokenFile = "/var/run/secrets/pods.eks.amazonaws.com/serviceaccount/eks-pod-identity-token"
	trustPods    = `{"Version":"2012-10-17","Statement":{"Effect":"Allow","Principal":{"Service":"pods.eks.amazonaws.com"},"Action":["sts:AssumeRole","sts:TagSession"]}}`
)

// roleCluster is a cluster whose pods ask for roles.
type roleCluster struct {
	*harness.Cluster
	t               *testing.T
	issuer, account string
}

func (c roleCluster) in(t *testing.T) roleCluster {
	return roleCluster{c.With(t), t, c.issuer, c.account}
}

// trustSubject lets one service account of the cluster assume a role by its token.
func (c roleCluster) trustSubject(namespace, account string) string {
	return fmt.Sprintf(`{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"sts:AssumeRoleWithWebIdentity",
		"Principal":{"Federated":"arn:aws:iam::%s:oidc-provider/%s"},"Condition":{"StringEquals":{"%[2]s:sub":"system:serviceaccount:%s:%s"}}}}`,
		c.account, strings.TrimPrefix(c.issuer, "https://"), namespace, account)
}

func (c roleCluster) setTrust(role, policy string) {
	c.t.Helper()
	_, err := c.IAM().UpdateAssumeRolePolicy(c.t.Context(), &iam.UpdateAssumeRolePolicyInput{RoleName: &role, PolicyDocument: &policy})
	harness.Check(c.t, err)
}

func (c roleCluster) associate(namespace, account, role string) (id *string) {
	c.t.Helper()
	out, err := c.EKS().CreatePodIdentityAssociation(c.t.Context(), &eks.CreatePodIdentityAssociationInput{
		ClusterName: &c.Name, Namespace: &namespace, ServiceAccount: &account, RoleArn: &role,
	})
	harness.Check(c.t, err)
	return out.Association.AssociationId
}

func (c roleCluster) reassociate(id *string, in eks.UpdatePodIdentityAssociationInput) {
	c.t.Helper()
	in.ClusterName, in.AssociationId = &c.Name, id
	_, err := c.EKS().UpdatePodIdentityAssociation(c.t.Context(), &in)
	harness.Check(c.t, err)
}

// rolePod is a service account and, straight after it, a pod of the same name with nothing else in its spec but extra.
func rolePod(namespace, name, annotations, extra string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: %[1]s, name: %[2]s, annotations: {%[3]s}}}
---
{apiVersion: v1, kind: Pod, metadata: {namespace: %[1]s, name: %[2]s},
 spec: {serviceAccountName: %[2]s, containers: [{name: app, image: %[4]q, imagePullPolicy: Never}], %[5]s}}
`, namespace, name, annotations, harness.AppImage, extra)
}

// runsAs waits, since on a busy host the SDK gives up on the agent and on the metadata service.
func (c roleCluster) runsAs(namespace, pod, want string) {
	c.t.Helper()
	harness.Eventually(c.t, pod+" to be "+want, func() error {
		result := c.Exec(namespace, pod, "whoami").Try()
		if !strings.Contains(result.Stdout, want) {
			return fmt.Errorf("it printed %q and %q", result.Stdout, result.Stderr)
		}
		return nil
	})
}

// why requires that the latest denial is explained with each of these words.
func (c roleCluster) why(words ...string) {
	c.t.Helper()
	explanation := c.Slipway("why")
	for _, word := range words {
		if !strings.Contains(explanation, word) {
			c.t.Fatalf("`slipway why` does not say %q:\n%s", word, explanation)
		}
	}
}

func (c roleCluster) exchange(role, token string) error {
	_, err := c.STS().AssumeRoleWithWebIdentity(c.t.Context(), &sts.AssumeRoleWithWebIdentityInput{RoleArn: &role, RoleSessionName: new("test"), WebIdentityToken: &token})
	return err
}

// published fetches the issuer's keys as an outside party does, with the trust that `slipway env` gives.
func (c roleCluster) published() (keys jose.JSONWebKeySet) {
	c.t.Helper()
	bundle, err := os.ReadFile(c.Getenv("SSL_CERT_FILE"))
	harness.Check(c.t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	response, err := client.Get(c.issuer + "/keys")
	harness.Check(c.t, err)
	harness.Check(c.t, json.NewDecoder(response.Body).Decode(&keys))
	harness.Check(c.t, response.Body.Close())
	return keys
}

func signingKeyID(token string) string {
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.RS256})
	if err != nil {
		return ""
	}
	return parsed.Headers[0].KeyID
}
