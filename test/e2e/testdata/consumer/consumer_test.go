// Package consumer is a user's module, which knows only Slipway's public package.
package consumer

import (
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/slipway-k8s/slipway/slipwaytest"
)

// both keeps each test from ending until the other has used its cluster.
var both sync.WaitGroup

func init() { both.Add(2) }

func TestOwnClusterWithANode(t *testing.T) { useOwnCluster(t, 1) }

func TestOwnClusterWithoutNodes(t *testing.T) {
	useOwnCluster(t, 0, slipwaytest.Nodes(0), slipwaytest.Kubernetes("1.34"))
}

func useOwnCluster(t *testing.T, wantNodes int, options ...slipwaytest.Option) {
	t.Parallel()
	done := sync.OnceFunc(both.Done)
	defer done()
	env := slipwaytest.New(t, options...)
	kube := dynamic.NewForConfigOrDie(env.REST)

	// In a shared cluster, the second of these would be refused.
	namespace := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace"}}
	namespace.SetName("mine")
	if _, err := kube.Resource(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}).Create(t.Context(), namespace, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	done()
	both.Wait()

	nodes, err := kube.Resource(schema.GroupVersionResource{Version: "v1", Resource: "nodes"}).List(t.Context(), metav1.ListOptions{})
	if err != nil || len(nodes.Items) != wantNodes {
		t.Fatalf("got the nodes %v (%v), want %d", nodes, err, wantNodes)
	}
	list, err := eks.NewFromConfig(env.AWS).ListClusters(t.Context(), nil)
	if err != nil || !slices.Equal(list.Clusters, []string{env.Cluster}) {
		t.Fatalf("the account has %+v (%v), want only %s", list, err, env.Cluster)
	}
	if env.REST.BearerToken != "" || env.REST.ExecProvider == nil {
		t.Error("the token would expire after 15 minutes")
	}
}

func TestDying(t *testing.T) {
	slipwaytest.New(t, slipwaytest.Nodes(0))
	os.Exit(7)
}
