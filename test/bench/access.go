package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/policy"
	"github.com/slipway-k8s/slipway/internal/kube/pki"
	"github.com/slipway-k8s/slipway/test/harness"
)

func init() {
	benchmarks["access"] = benchAccess
	benchmarks["policy"] = benchPolicy
}

func benchAccess(t harness.T) {
	s := harness.Start(t)
	c := s.CreateCluster("demo")
	_, keys := s.User("reader")
	user := "arn:aws:iam::" + s.Status().Clusters[0].Account + ":user/reader"
	s.AWS("eks", "create-access-entry", "--cluster-name", c.Name, "--principal-arn", user, "--kubernetes-groups", "readers")
	c.Kubectl("create", "clusterrolebinding", "readers", "--clusterrole=view", "--group=readers")

	var credential struct{ Status struct{ Token string } }
	printed := s.Command("aws", "eks", "get-token", "--cluster-name", c.Name).WithEnv(harness.KeyVariables(keys)...).Must()
	harness.Check(t, json.Unmarshal([]byte(printed), &credential))
	ca, cert, key := clientCertificate(t, c)
	endpoint, kubeconfig := *c.Describe().Endpoint, c.Kubeconfig()
	get := func(args ...string) func() {
		return func() { s.Command("kubectl", append([]string{"get", "configmaps"}, args...)...).Must() }
	}
	direct := []string{"--kubeconfig", os.DevNull, "--server", endpoint, "--certificate-authority", ca}
	withCertificate := get(append([]string{"--client-certificate", cert, "--client-key", key}, direct...)...)
	withToken := get(append([]string{"--token", credential.Status.Token}, direct...)...)
	withPlugin := get("--kubeconfig", kubeconfig)

	var certificate, token, plugin samples
	for range 20 * *runs {
		certificate.time(withCertificate)
		token.time(withToken)
		plugin.time(withPlugin)
	}
	compare("kubectl get with an IAM user's token", token, "a client certificate", certificate)
	compare("kubectl get that first runs `slipway token`", plugin, "a client certificate", certificate)
}

// clientCertificate signs one with the CA on the member's disk, as no API hands one out.
func clientCertificate(t harness.T, c *harness.Cluster) (caPath, certPath, keyPath string) {
	found, err := filepath.Glob(filepath.Join(c.DataDir, "machines", c.Overview().Members[0].ID, "*", "etc/kubernetes/pki/ca.crt"))
	if err != nil || len(found) == 0 {
		t.Fatalf("the member's CA is not on its disk: %v", err)
	}
	caCert, err1 := os.ReadFile(found[0])
	caKey, err2 := os.ReadFile(strings.TrimSuffix(found[0], "crt") + "key")
	pair, err3 := pki.Authority{Cert: caCert, Key: caKey}.Issue(pki.Request{CommonName: "reader", Organizations: []string{"readers"}, Client: true})
	certPath, keyPath = filepath.Join(c.Dir, "reader.crt"), filepath.Join(c.Dir, "reader.key")
	harness.Check(t, errors.Join(err1, err2, err3, os.WriteFile(certPath, pair.Cert, 0o600), os.WriteFile(keyPath, pair.Key, 0o600)))
	return found[0], certPath, keyPath
}

// benchPolicy asks for what only the last of 200 statements allows.
func benchPolicy(t harness.T) {
	var policies policy.Policies
	for p := range 10 {
		var statements []string
		for s := range 20 {
			statements = append(statements, fmt.Sprintf(`{"Effect": "Allow", "Action": ["ec2:Describe*", "eks:Describe*"],
				"Resource": "arn:aws:eks:*:111122223333:cluster/team-%d-%d-*", "Condition": {"StringEquals": {"aws:RequestedRegion": "us-east-1"}}}`, p, s))
		}
		parsed, err := policy.Parse(`{"Version": "2012-10-17", "Statement": [`+strings.Join(statements, ",")+`]}`, policy.Identity)
		harness.Check(t, err)
		policies.Identity = append(policies.Identity, policy.Source{Policy: parsed})
	}
	request := policy.Request{
		Principal: policy.Principal{Kind: policy.User, Account: "111122223333"},
		Action:    "eks:DescribeCluster", Resource: "arn:aws:eks:us-east-1:111122223333:cluster/team-9-19-demo",
	}
	request.Context.Set("aws:RequestedRegion", "us-east-1")
	if decision := policy.Evaluate(request, policies); decision.Effect != policy.Allowed {
		t.Fatalf("the decision is %s", decision.Effect)
	}
	result := testing.Benchmark(func(b *testing.B) {
		for b.Loop() {
			policy.Evaluate(request, policies)
		}
	})
	report("A decision over 10 policies of 20 statements: mean", rounded(time.Duration(result.NsPerOp())))
}
