package elb

import (
	"errors"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/elb/balancing"
	"github.com/slipway-k8s/slipway/internal/store"
)

// onlyPool is the id of a classic balancer's pool: all its listeners lead to the same instances.
const onlyPool = "instances"

type balancer struct {
	balancing.Balancer
	healthCheck
	Listeners     []listener     `db:"listeners"`
	Instances     []fleet.Target `db:"instances"`
	IdleSeconds   int            `db:"idle_seconds"`
	Draining      bool           `db:"draining"`
	DrainSeconds  int            `db:"drain_seconds"`
	ProxyPolicies []string       `db:"proxy_policies"`
	Backends      []backend      `db:"backends"`
}

var balancers = store.NewTable[balancer]("elb_balancers", "id")

type named struct {
	LoadBalancerName string `wire:",required"`
}

// open authorizes an action on a balancer, and then returns it.
func (s service) open(c *api.Call, action, name string, keys ...api.Key) (balancer, error) {
	b, err := s.find(c, name)
	if denial := balancing.Permit(c, action, c.Scope.ARN(balancing.Name, "loadbalancer/"+name), b.Tags, keys...); denial != nil {
		return b, denial
	}
	return b, err
}

// look is open for the actions that cannot be granted on one balancer.
func (s service) look(c *api.Call, action, name string) (balancer, error) {
	if err := balancing.Permit(c, action, "*", nil); err != nil {
		return balancer{}, err
	}
	return s.find(c, name)
}

func (s service) find(c *api.Call, name string) (balancer, error) {
	b, err := balancers.One(c.Tx, "WHERE scope = $1 AND name = $2", c.Scope, name)
	if errors.Is(err, store.ErrNotFound) {
		return b, notFound.Errorf("There is no ACTIVE Load Balancer named '%.255s'", name)
	} else if err != nil {
		return b, err
	}
	b.Instances, err = s.Surviving(c.Tx, b.Instances)
	return b, err
}

// change authorizes an action, lets edit change the balancer, and saves it.
func (s service) change(c *api.Call, action, name string, edit func(*balancer) error, keys ...api.Key) (balancer, error) {
	b, err := s.open(c, action, name, keys...)
	if err == nil {
		err = edit(&b)
	}
	if err == nil {
		err = b.save(c.Tx)
	}
	return b, err
}

func (b balancer) save(tx *store.Tx) error {
	check, err := b.parse()
	if err != nil {
		return err
	}
	check.Header = b.headerFor(int(check.Port))
	pool := fleet.Pool{ID: onlyPool, Targets: b.Instances, Check: check}
	if b.Draining {
		pool.Drain = seconds(b.DrainSeconds)
	}
	listeners := balancing.Each(b.Listeners, func(l listener) fleet.Listener {
		return fleet.Listener{Port: uint16(l.LoadBalancerPort), Pool: onlyPool, TargetPort: uint16(l.InstancePort), Header: b.headerFor(l.InstancePort)}
	})
	return errors.Join(balancers.Put(tx, b), b.Publish(tx, listeners, []fleet.Pool{pool}, seconds(b.IdleSeconds)))
}

func (b balancer) headerFor(instancePort int) fleet.ProxyHeader {
	if slices.ContainsFunc(b.Backends, func(server backend) bool { return server.InstancePort == instancePort }) {
		return fleet.ProxyV1
	}
	return 0
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

// RoleUsers returns the ARN of each balancer of an account, since each needs the service-linked role.
func RoleUsers(tx *store.Tx, account string) (arns []string, _ error) {
	all, err := balancers.All(tx, "ORDER BY name")
	for _, b := range all {
		if b.Scope.Account == account {
			arns = append(arns, b.ARN())
		}
	}
	return arns, err
}
