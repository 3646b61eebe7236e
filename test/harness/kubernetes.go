package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	corev1 "k8s.io/api/core/v1"
)

const kubeconfigTemplate = `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %q, tls-server-name: %q, certificate-authority-data: %q}}]
users:
- name: test
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: %q
      args: [token, --cluster, %q]
`

// Kubeconfig returns the path of a kubeconfig in which the root user reaches the cluster through
// `slipway token`. While the server is away, it stays as it last was.
func (c *Cluster) Kubeconfig() string {
	c.t.Helper()
	path := filepath.Join(c.Dir, "kubeconfig-"+c.Name)
	described, err := c.describe()
	if _, statErr := os.Stat(path); err != nil && statErr == nil {
		return path
	}
	Check(c.t, err)
	if described.CertificateAuthority == nil {
		c.t.Fatalf("cluster %s is %s and has no CA yet", c.Name, described.Status)
	}
	endpoint, err := url.Parse(aws.ToString(described.Endpoint))
	Check(c.t, err)
	name := endpoint.Hostname()
	if c.namespace != nil {
		// Every host listens on every cluster's port, and the endpoint names only one.
		own, _, _ := net.SplitHostPort(c.Listen)
		endpoint.Host = net.JoinHostPort(own, endpoint.Port())
	}
	// Parallel tests share the file, so it is replaced whole.
	f, err := os.CreateTemp(c.Dir, "kubeconfig.")
	Check(c.t, err)
	_, err = fmt.Fprintf(f, kubeconfigTemplate, endpoint, name, aws.ToString(described.CertificateAuthority.Data), Program(c.t, "slipway"), c.Name)
	Check(c.t, errors.Join(err, f.Close(), os.Rename(f.Name(), path)))
	return path
}

// KubectlCommand prepares kubectl as the root user.
func (c *Cluster) KubectlCommand(args ...string) *Cmd {
	c.t.Helper()
	return c.Command("kubectl", args...).WithEnv("KUBECONFIG=" + c.Kubeconfig())
}

// Kubectl runs kubectl as the root user, requires success, and returns its output.
func (c *Cluster) Kubectl(args ...string) string {
	c.t.Helper()
	return c.KubectlCommand(args...).Must()
}

// Apply is `kubectl apply` of a manifest, with further arguments such as the namespace.
func (c *Cluster) Apply(manifest string, args ...string) {
	c.t.Helper()
	// Validating would first download the whole OpenAPI document.
	c.KubectlCommand(append([]string{"apply", "--validate=false", "-f", "-"}, args...)...).WithStdin(manifest).Must()
}

// Get decodes `kubectl get ARGS -o json` into out. It returns an error, so that Eventually can use it.
func (c *Cluster) Get(out any, args ...string) error {
	c.t.Helper()
	result := c.KubectlCommand(slices.Concat([]string{"get", "-o", "json", "--request-timeout=20s"}, args)...).Try()
	if err := result.Err(); err != nil {
		return err
	}
	return json.Unmarshal([]byte(result.Stdout), out)
}

// Namespace makes a namespace, waits until it can take pods, and returns its name.
func (c *Cluster) Namespace(name string) string {
	c.t.Helper()
	c.Kubectl("create", "namespace", name)
	Eventually(c.t, "the default service account of "+name, func() error {
		return c.Get(&corev1.ServiceAccount{}, "-n", name, "serviceaccount", "default")
	})
	return name
}

// AwaitNodes waits until the cluster has exactly n nodes, all Ready, and returns them.
func (c *Cluster) AwaitNodes(n int) []corev1.Node {
	c.t.Helper()
	var nodes corev1.NodeList
	Eventually(c.t, fmt.Sprintf("%d Ready nodes", n), func() error {
		nodes = corev1.NodeList{}
		if err := c.Get(&nodes, "nodes"); err != nil {
			return err
		}
		for _, node := range nodes.Items {
			ready := func(c corev1.NodeCondition) bool {
				return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
			}
			if !slices.ContainsFunc(node.Status.Conditions, ready) {
				return fmt.Errorf("node %s is not Ready: %s", node.Name, asJSON(node.Status.Conditions))
			}
		}
		return Equal(len(nodes.Items), n)
	})
	return nodes.Items
}

// AwaitPods waits until a label selector, which may be empty, matches exactly n pods, all Ready,
// and returns them by name.
func (c *Cluster) AwaitPods(namespace, selector string, n int) []corev1.Pod {
	c.t.Helper()
	var pods corev1.PodList
	Eventually(c.t, fmt.Sprintf("%d Ready pods with %q in %s", n, selector, namespace), func() error {
		pods = corev1.PodList{}
		if err := c.Get(&pods, "pods", "-n", namespace, "-l", selector); err != nil {
			return err
		}
		for _, pod := range pods.Items {
			ready := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
			if pod.DeletionTimestamp != nil || !slices.ContainsFunc(pod.Status.Conditions, ready) {
				return fmt.Errorf("pod %s is not Ready: %s", pod.Name, asJSON(pod.Status))
			}
		}
		return Equal(len(pods.Items), n)
	})
	return pods.Items
}

// Exec prepares a command of testapp, such as "get" with a URL, in a pod that runs AppImage.
func (c *Cluster) Exec(namespace, pod string, args ...string) *Cmd {
	c.t.Helper()
	return c.KubectlCommand(append([]string{"exec", "-n", namespace, pod, "--", AppPath}, args...)...)
}

func asJSON[V any](value V) string {
	data, _ := json.Marshal(value) // only API types come here
	return string(data)
}
