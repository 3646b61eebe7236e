package harness

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/operator"
)

// BalancerManifest is a Service of the type LoadBalancer that leads from a port to the pods of AppManifest(app).
// Each annotation is NAME=VALUE, without the prefix that all of AWS's share. spec holds more fields, in YAML's flow style.
func BalancerManifest(name, app string, port int, spec string, annotations ...string) string {
	var entries []string
	for _, annotation := range annotations {
		key, value, _ := strings.Cut(annotation, "=")
		entries = append(entries, fmt.Sprintf("service.beta.kubernetes.io/aws-load-balancer-%s: %q", key, value))
	}
	return fmt.Sprintf(`apiVersion: v1
kind: Service
metadata: {name: %s, annotations: {%s}}
spec: {type: LoadBalancer, selector: {app: %s}, ports: [{port: %d, targetPort: 8080}], %s}
`, name, strings.Join(entries, ", "), app, port, spec)
}

// AwaitBalancer waits until the first listener of a Service in the default namespace has so many healthy targets.
// It returns the balancer's entry in `slipway status`.
func (c *Cluster) AwaitBalancer(service string, healthy int) (found operator.LoadBalancer) {
	c.t.Helper()
	Eventually(c.t, "the load balancer of "+service, func() error {
		var s corev1.Service
		if err := c.Get(&s, "service", service); err != nil {
			return err
		}
		for _, ingress := range s.Status.LoadBalancer.Ingress {
			for _, found = range c.Status().LoadBalancers {
				if found.DNSName == ingress.Hostname && len(found.Listeners) > 0 {
					return Equal(found.Listeners[0].Healthy, healthy)
				}
			}
		}
		return errors.New("it has none, and these events: " + c.ServiceEvents(service))
	})
	return found
}

// ServiceEvents returns the messages of the events of a Service in the default namespace.
func (c *Cluster) ServiceEvents(service string) string {
	c.t.Helper()
	return c.Kubectl("get", "events", "--field-selector", "involvedObject.kind=Service,involvedObject.name="+service, "-o", "jsonpath={.items[*].message}")
}
