package elbv2

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/elb/balancing"
)

type target struct {
	ID   string `wire:",required"`
	Port *int
}

// port is the target's own, or else its group's.
func (t target) port(g group) int { return *cmp.Or(t.Port, new(int(g.Port))) }

func (t target) in(g group) int {
	return slices.IndexFunc(g.Targets, func(known fleet.Target) bool { return known.Machine == t.ID && int(known.Port) == t.port(g) })
}

type targetsInput struct {
	groupInput
	Targets []target `wire:",required"`
}

func (s service) registerTargets(c *api.Call, in targetsInput) (out api.None, err error) {
	_, err = s.changeGroup(c, "RegisterTargets", in.groupInput, func(g *group) error {
		for _, t := range in.Targets {
			port, err := balancing.Port("A target's Port", t.port(*g))
			if err == nil {
				g.Targets, err = s.Register(c, g.Targets, g.VPCID, t.ID, port, invalidTarget)
			}
			if err = cmp.Or(err, targetQuota.Check(c.Tx, len(g.Targets), tooManyTargets)); err != nil {
				return err
			}
		}
		return nil
	})
	return out, err
}

func (s service) deregisterTargets(c *api.Call, in targetsInput) (out api.None, err error) {
	_, err = s.changeGroup(c, "DeregisterTargets", in.groupInput, func(g *group) error {
		for _, t := range in.Targets {
			if i := t.in(*g); i >= 0 {
				g.Targets = slices.Delete(g.Targets, i, i+1)
			}
		}
		return nil
	})
	return out, err
}

type healthInput struct {
	groupInput
	Targets []target
}

type healthOutput struct {
	TargetHealthDescriptions []healthDescription `wire:",always"`
}

type healthDescription struct {
	Target          target
	HealthCheckPort string
	TargetHealth    targetHealth
}

type targetHealth struct{ State, Reason, Description string }

func (s service) describeTargetHealth(c *api.Call, in healthInput) (out healthOutput, _ error) {
	g, err := groups.look(c, "DescribeTargetHealth", in.TargetGroupARN)
	if err == nil {
		g.Targets, err = s.Surviving(c.Tx, g.Targets)
	}
	if err != nil {
		return out, err
	}
	users, err := g.users(c.Tx)
	var health fleet.PoolHealth
	if len(users) > 0 {
		health, err = fleet.GetPoolHealth(c.Tx, users[0].ID, g.ARN)
	}
	if len(in.Targets) == 0 {
		in.Targets = balancing.Each(g.Targets, func(t fleet.Target) target { return target{t.Machine, new(int(t.Port))} })
	}
	for _, t := range in.Targets {
		d := healthDescription{target{t.ID, new(t.port(g))}, g.CheckPort, g.healthOf(t, users, health)}
		if d.HealthCheckPort == trafficPort {
			d.HealthCheckPort = strconv.Itoa(t.port(g))
		}
		out.TargetHealthDescriptions = append(out.TargetHealthDescriptions, d)
	}
	return out, err
}

func (g group) healthOf(t target, users []balancer, health fleet.PoolHealth) targetHealth {
	i := t.in(g)
	if i < 0 {
		return targetHealth{"unused", "Target.NotRegistered", "Target is not registered to the target group"}
	}
	switch h := health[g.Targets[i]]; {
	case len(users) == 0:
		return targetHealth{"unused", "Target.NotInUse", "Target group is not configured to receive traffic from the load balancer"}
	case !users[0].Serves(g.Targets[i].Zone):
		return targetHealth{"unused", "Target.NotInUse", "Target is in an Availability Zone that is not enabled for the load balancer"}
	case h.State == fleet.Healthy:
		return targetHealth{State: "healthy"}
	case h.State == fleet.Unhealthy:
		return targetHealth{"unhealthy", "Target.FailedHealthChecks", "Health checks failed: " + h.Cause}
	}
	return targetHealth{"initial", "Elb.InitialHealthChecking", "Initial health checks in progress"}
}
