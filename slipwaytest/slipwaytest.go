// Package slipwaytest gives a Go test an AWS account of its own, with an EKS cluster, on a
// Slipway server.
//
//	func TestDeploy(t *testing.T) {
//		t.Parallel()
//		env := slipwaytest.New(t)
//		aws := eks.NewFromConfig(env.AWS)
//		kube := kubernetes.NewForConfigOrDie(env.REST)
//		...
//	}
//
// It needs the slipway program on PATH, and a server that `slipway start` or `slipway up` has made
// known to this user. SLIPWAY_DATA_DIR chooses among servers. It needs no root.
package slipwaytest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Env is one test's account and cluster.
type Env struct {
	Account string     // the account's id
	AWS     aws.Config // acts as its root user; the process's AWS settings have no part in it

	Cluster    string       // the cluster's name, which no other account's has
	REST       *rest.Config // acts as the cluster's administrator, and renews its token
	Kubeconfig string       // the path of the same, for kubectl and Helm
}

// Option changes the cluster that New makes.
type Option struct{ flag string }

// Nodes sets the number of nodes, which is otherwise 1. With 0, the cluster has no node group.
func Nodes(n int) Option { return Option{"--nodes=" + strconv.Itoa(n)} }

// Kubernetes sets the version, such as "1.33".
func Kubernetes(version string) Option { return Option{"--kubernetes=" + version} }

// New returns once the cluster's nodes are Ready, and fails the test otherwise. The account is
// deleted, with all that runs in it, when the test and its subtests end or the process dies.
func New(t testing.TB, options ...Option) *Env {
	t.Helper()
	env, err := create(t, options)
	if err != nil {
		t.Fatalf("slipwaytest: %v", err)
	}
	return env
}

// variables is what `slipway account create --json` prints.
type variables struct {
	Endpoint   string `json:"AWS_ENDPOINT_URL"`
	Region     string `json:"AWS_REGION"`
	KeyID      string `json:"AWS_ACCESS_KEY_ID"`
	Secret     string `json:"AWS_SECRET_ACCESS_KEY"`
	Kubeconfig string `json:"KUBECONFIG"`
}

func create(t testing.TB, options []Option) (*Env, error) {
	slipway, err := findProgram()
	if err != nil {
		return nil, err
	}
	// The id is chosen here, so that the clean-up is in place before there is anything to clean up.
	id := strconv.FormatInt(1e11+rand.Int64N(9e11), 10)
	deleteAccount, err := slipway.prepareDeletion(id)
	if err != nil {
		return nil, err
	}
	env := &Env{Account: id, Cluster: "test-" + id}
	args := []string{"account", "create", id, "--json", "--cluster", env.Cluster}
	for _, o := range options {
		args = append(args, o.flag)
	}
	output, err := slipway.run(args...)
	if err != nil {
		_ = deleteAccount() // a creation that fails deletes its own account, so this finds none
		return nil, err
	}
	t.Cleanup(func() {
		if err := deleteAccount(); err != nil {
			t.Errorf("slipwaytest: deleting account %s: %v", id, err)
		}
	})
	var v variables
	if err := json.Unmarshal(output, &v); err != nil {
		return nil, fmt.Errorf("reading the output of %s: %w", slipway, err)
	}
	env.AWS = aws.Config{Region: v.Region, BaseEndpoint: &v.Endpoint, Credentials: credentials.NewStaticCredentialsProvider(v.KeyID, v.Secret, "")}
	env.Kubeconfig = v.Kubeconfig
	env.REST, err = restConfig(v.Kubeconfig)
	return env, err
}

// restConfig reads this one file, where clientcmd's usual loading may fall back on a pod's own cluster.
func restConfig(kubeconfig string) (*rest.Config, error) {
	config, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return nil, err
	}
	return clientcmd.NewDefaultClientConfig(*config, nil).ClientConfig()
}
