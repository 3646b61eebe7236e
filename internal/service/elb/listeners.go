package elb

import (
	"cmp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/elb/balancing"
)

const maxPolicies = 100

type listener struct {
	Protocol                       string `wire:",required"`
	InstanceProtocol               string
	LoadBalancerPort, InstancePort int
	SSLCertificateID               string `json:"-"`
}

// checked returns the listener as it is stored.
func (l listener) checked() (listener, error) {
	l.Protocol, l.InstanceProtocol = strings.ToUpper(l.Protocol), strings.ToUpper(cmp.Or(l.InstanceProtocol, l.Protocol))
	for _, protocol := range []string{l.Protocol, l.InstanceProtocol} {
		switch protocol {
		case "TCP":
		case "HTTP", "HTTPS", "SSL":
			return l, api.NotBuilt("a Classic Load Balancer's listener with the protocol %s", protocol)
		default:
			return l, unknownProtocol.Errorf("The protocol %.32q is not one of HTTP, HTTPS, TCP and SSL.", protocol)
		}
	}
	if l.SSLCertificateID != "" {
		return l, api.InvalidParameter.Errorf("A TCP listener takes no SSLCertificateId.")
	}
	return l, cmp.Or(balancing.Between("LoadBalancerPort", l.LoadBalancerPort, 1, 65535), balancing.Between("InstancePort", l.InstancePort, 1, 65535))
}

func (b *balancer) addListeners(c *api.Call, asked []listener) error {
	for _, l := range asked {
		l, err := l.checked()
		switch {
		case err != nil:
			return err
		case slices.Contains(b.Listeners, l):
			continue
		case slices.ContainsFunc(b.Listeners, func(other listener) bool { return other.LoadBalancerPort == l.LoadBalancerPort }):
			return duplicateListener.Errorf("A listener already exists for %s with LoadBalancerPort %d, but with a different InstancePort.", b.Name, l.LoadBalancerPort)
		}
		b.Listeners = append(b.Listeners, l)
		if err := listenerQuota.Check(c.Tx, len(b.Listeners), conflict); err != nil {
			return err
		}
	}
	return nil
}

type createListenersInput struct {
	named
	Listeners []listener `wire:",required"`
}

func (s service) createListeners(c *api.Call, in createListenersInput) (out api.None, err error) {
	_, err = s.change(c, "CreateLoadBalancerListeners", in.LoadBalancerName, func(b *balancer) error { return b.addListeners(c, in.Listeners) })
	return out, err
}

type deleteListenersInput struct {
	named
	LoadBalancerPorts []int `wire:",required"`
}

func (s service) deleteListeners(c *api.Call, in deleteListenersInput) (out api.None, err error) {
	_, err = s.change(c, "DeleteLoadBalancerListeners", in.LoadBalancerName, func(b *balancer) error {
		b.Listeners = balancing.Without(b.Listeners, func(l listener) bool { return slices.Contains(in.LoadBalancerPorts, l.LoadBalancerPort) })
		return nil
	})
	return out, err
}

type createPolicyInput struct {
	named
	PolicyName, PolicyTypeName string `wire:",required"`
	PolicyAttributes           []policyAttribute
}

type policyAttribute struct{ AttributeName, AttributeValue string }

// createPolicy can be repeated. The service controller does so on every pass, and takes an error for a failure.
func (s service) createPolicy(c *api.Call, in createPolicyInput) (out api.None, err error) {
	_, err = s.change(c, "CreateLoadBalancerPolicy", in.LoadBalancerName, func(b *balancer) error {
		switch {
		case in.PolicyTypeName != "ProxyProtocolPolicyType":
			return api.NotBuilt("a load balancer's policy of the type %.64s", in.PolicyTypeName)
		case !slices.Equal(in.PolicyAttributes, []policyAttribute{{"ProxyProtocol", "true"}}):
			return api.NotBuilt("a ProxyProtocolPolicyType with any attributes but ProxyProtocol=true")
		case len(in.PolicyName) > 255:
			return api.InvalidParameter.Errorf("PolicyName has more than 255 characters.")
		}
		if b.ProxyPolicies = balancing.Set(append(b.ProxyPolicies, in.PolicyName)); len(b.ProxyPolicies) > maxPolicies {
			return tooManyPolicies.Errorf("A load balancer can have at most %d policies.", maxPolicies)
		}
		return nil
	})
	return out, err
}

// backend is a port of the instances that has policies.
type backend struct {
	InstancePort int
	PolicyNames  []string
}

type backendInput struct {
	named
	backend
}

func (s service) setBackendPolicies(c *api.Call, in backendInput) (out api.None, err error) {
	_, err = s.change(c, "SetLoadBalancerPoliciesForBackendServer", in.LoadBalancerName, func(b *balancer) error {
		for _, name := range in.PolicyNames {
			if !slices.Contains(b.ProxyPolicies, name) {
				return policyNotFound.Errorf("There is no policy with name %.255s for load balancer %s", name, b.Name)
			}
		}
		b.Backends = balancing.Without(b.Backends, func(server backend) bool { return server.InstancePort == in.InstancePort })
		if len(in.PolicyNames) > 0 {
			b.Backends = append(b.Backends, backend{in.InstancePort, balancing.Set(in.PolicyNames)})
		}
		return balancing.Between("InstancePort", in.InstancePort, 1, 65535)
	})
	return out, err
}
