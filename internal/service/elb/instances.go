package elb

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/lazy"
	"github.com/slipway-k8s/slipway/internal/service/elb/balancing"
)

type instance struct {
	InstanceID string `wire:",required"`
}

type instancesInput struct {
	named
	Instances []instance `wire:",required"`
}

type instancesOutput struct{ Instances []instance }

func (b balancer) instances() []instance {
	return balancing.Each(b.Instances, func(t fleet.Target) instance { return instance{t.Machine} })
}

func (s service) register(c *api.Call, in instancesInput) (instancesOutput, error) {
	b, err := s.change(c, "RegisterInstancesWithLoadBalancer", in.LoadBalancerName, func(b *balancer) (err error) {
		for _, i := range in.Instances {
			if b.Instances, err = s.Register(c, b.Instances, b.VPCID, i.InstanceID, 0, invalidInstance); err != nil {
				break
			}
		}
		return err
	})
	return instancesOutput{b.instances()}, err
}

func (s service) deregister(c *api.Call, in instancesInput) (instancesOutput, error) {
	b, err := s.change(c, "DeregisterInstancesFromLoadBalancer", in.LoadBalancerName, func(b *balancer) error {
		b.Instances = balancing.Without(b.Instances, func(t fleet.Target) bool { return slices.Contains(in.Instances, instance{t.Machine}) })
		return nil
	})
	return instancesOutput{b.instances()}, err
}

type healthCheck struct {
	Target             string `db:"check_target" wire:",required"`
	Interval           int    `db:"check_interval"`
	Timeout            int    `db:"check_timeout"`
	HealthyThreshold   int    `db:"check_passes"`
	UnhealthyThreshold int    `db:"check_failures"`
}

var targetSyntax = lazy.Regexp(`^(?i:(TCP|SSL|HTTP|HTTPS)):([0-9]{1,5})(/.*)?$`)

func (h healthCheck) parse() (fleet.HealthCheck, error) {
	parts := targetSyntax().FindStringSubmatch(h.Target)
	if parts == nil || strings.HasPrefix(strings.ToUpper(parts[1]), "HTTP") != (parts[3] != "") {
		return fleet.HealthCheck{}, api.InvalidParameter.Errorf("The health check's Target %.64q is not TCP:port, SSL:port, HTTP:port/path or HTTPS:port/path.", h.Target)
	}
	number, _ := strconv.Atoi(parts[2]) // the pattern admits only digits
	port, err := balancing.Port("The health check's port", number)
	check := fleet.HealthCheck{
		Port: port, TLS: slices.Contains([]string{"SSL", "HTTPS"}, strings.ToUpper(parts[1])), Path: parts[3], FirstCode: http.StatusOK, LastCode: http.StatusOK,
		Interval: seconds(h.Interval), Timeout: seconds(h.Timeout), Passes: h.HealthyThreshold, Failures: h.UnhealthyThreshold,
	}
	return check, cmp.Or(err, balancing.CheckPath(cmp.Or(check.Path, "/")),
		balancing.Between("Interval", h.Interval, 5, 300), balancing.Between("Timeout, which is less than Interval,", h.Timeout, 2, min(60, h.Interval-1)),
		balancing.Between("HealthyThreshold", h.HealthyThreshold, 2, 10), balancing.Between("UnhealthyThreshold", h.UnhealthyThreshold, 2, 10))
}

type healthCheckInput struct {
	named
	HealthCheck healthCheck
}

type healthCheckOutput struct{ HealthCheck healthCheck }

func (s service) configureHealthCheck(c *api.Call, in healthCheckInput) (healthCheckOutput, error) {
	_, err := s.change(c, "ConfigureHealthCheck", in.LoadBalancerName, func(b *balancer) error {
		b.healthCheck = in.HealthCheck // saving checks it
		return nil
	})
	return healthCheckOutput{in.HealthCheck}, err
}

type healthInput struct {
	named
	Instances []instance
}

type healthOutput struct {
	InstanceStates []instanceState `wire:",always"`
}

type instanceState struct{ InstanceID, State, ReasonCode, Description string }

func (s service) describeHealth(c *api.Call, in healthInput) (out healthOutput, _ error) {
	b, err := s.look(c, "DescribeInstanceHealth", in.LoadBalancerName)
	if err != nil {
		return out, err
	}
	if len(in.Instances) == 0 {
		in.Instances = b.instances()
	}
	health, err := fleet.GetPoolHealth(c.Tx, b.ID, onlyPool)
	return healthOutput{balancing.Each(in.Instances, func(i instance) instanceState { return b.stateOf(i.InstanceID, health) })}, err
}

func (b balancer) stateOf(id string, health fleet.PoolHealth) instanceState {
	const out = "OutOfService"
	i := slices.IndexFunc(b.Instances, func(t fleet.Target) bool { return t.Machine == id })
	if i < 0 {
		return instanceState{id, out, "N/A", "Instance is not currently registered with the LoadBalancer."}
	}
	switch h := health[b.Instances[i]]; {
	case !b.Serves(b.Instances[i].Zone):
		return instanceState{id, out, "ELB", "Instance is in the EC2 Availability Zone for which LoadBalancer is not configured to route traffic to."}
	case h.State == fleet.Healthy:
		return instanceState{id, "InService", "N/A", "N/A"}
	case h.State == fleet.Unhealthy:
		return instanceState{id, out, "Instance", "Instance has failed at least the UnhealthyThreshold number of health checks consecutively: " + h.Cause}
	}
	return instanceState{id, out, "ELB", "Instance registration is still in progress."}
}
