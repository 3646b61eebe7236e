package elbv2

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/elb/balancing"
	"github.com/slipway-k8s/slipway/internal/store"
)

// idleTimeout is AWS's default for a TCP listener.
const idleTimeout = 350 * time.Second

type balancer struct {
	balancing.Balancer
	ARN       string `db:"arn"`
	Protected bool   `db:"protected"`
}

type listener struct {
	ARN         string            `db:"arn"`
	Scope       api.Scope         `db:"scope"`
	BalancerARN string            `db:"balancer_arn"`
	GroupARN    string            `db:"group_arn"`
	Port        uint16            `db:"port"`
	Tags        map[string]string `db:"tags"`
}

type group struct {
	ARN           string            `db:"arn"`
	Scope         api.Scope         `db:"scope"`
	Name          string            `db:"name"`
	VPCID         string            `db:"vpc_id"`
	Port          uint16            `db:"port"`
	Targets       []fleet.Target    `db:"targets"`
	Tags          map[string]string `db:"tags"`
	KeepsClient   bool              `db:"keeps_client"`
	ProxyProtocol bool              `db:"proxy_protocol"`
	healthCheck
}

// resources is the table of one kind of resource.
type resources[T any] struct {
	*store.Table[T]
	kind, prefix string // in messages, and in ARNs
	notFound     api.Code
	tags         func(*T) *map[string]string
}

var (
	balancers = resources[balancer]{
		store.NewTable[balancer]("elbv2_balancers", "id"), "load balancer", ":loadbalancer/", api.CodeOf(schemas.LoadBalancerNotFoundException),
		func(b *balancer) *map[string]string { return &b.Tags },
	}
	listeners = resources[listener]{
		store.NewTable[listener]("elbv2_listeners", "arn"), "listener", ":listener/", api.CodeOf(schemas.ListenerNotFoundException),
		func(l *listener) *map[string]string { return &l.Tags },
	}
	groups = resources[group]{
		store.NewTable[group]("elbv2_groups", "arn"), "target group", ":targetgroup/", api.CodeOf(schemas.TargetGroupNotFoundException),
		func(g *group) *map[string]string { return &g.Tags },
	}
)

// find returns the caller's resource whose column "arn" or "name" has this value.
func (r resources[T]) find(c *api.Call, column, value string) (row T, err error) {
	if column == "arn" && (!strings.HasPrefix(value, "arn:") || !strings.Contains(value, r.prefix)) {
		return row, api.InvalidParameter.Errorf("'%.255s' is not a valid %s ARN", value, r.kind)
	}
	if row, err = r.One(c.Tx, "WHERE scope = $1 AND "+column+" = $2", c.Scope, value); errors.Is(err, store.ErrNotFound) {
		err = r.notFound.Errorf("The %s '%.255s' was not found", r.kind, value)
	}
	return row, err
}

func (r resources[T]) findAll(c *api.Call, column string, values []string) (rows []T, _ error) {
	for _, value := range balancing.Set(values) {
		row, err := r.find(c, column, value)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// open authorizes an action on a resource, and then returns it.
func (r resources[T]) open(c *api.Call, action, arn string, keys ...api.Key) (T, error) {
	row, err := r.find(c, "arn", arn)
	if denial := balancing.Permit(c, action, arn, *r.tags(&row), keys...); denial != nil {
		return row, denial
	}
	return row, err
}

// look is open for the actions that cannot be granted on one resource.
func (r resources[T]) look(c *api.Call, action, arn string) (row T, _ error) {
	if err := balancing.Permit(c, action, "*", nil); err != nil {
		return row, err
	}
	return r.find(c, "arn", arn)
}

func (r resources[T]) checkRoom(c *api.Call, quota api.Quota, exceeded api.Code) error {
	n, err := r.Count(c.Tx, "WHERE scope = $1", c.Scope)
	if err != nil {
		return err
	}
	return quota.Check(c.Tx, n+1, exceeded)
}

func listenersOf(tx *store.Tx, balancerARN string) ([]listener, error) {
	return listeners.All(tx, "WHERE balancer_arn = $1 ORDER BY port", balancerARN)
}

// users returns the balancer that forwards to the group, if there is one.
func (g group) users(tx *store.Tx) ([]balancer, error) {
	return balancers.All(tx, "WHERE arn IN (SELECT balancer_arn FROM elbv2_listeners WHERE group_arn = $1)", g.ARN)
}

func (g group) save(tx *store.Tx) error {
	users, err := g.users(tx)
	if err = errors.Join(err, groups.Put(tx, g)); err != nil || len(users) == 0 {
		return err
	}
	return users[0].publish(tx)
}

// publish tells the hosts of the balancer as its listeners' and groups' rows now stand.
func (b balancer) publish(tx *store.Tx) error {
	all, err := listenersOf(tx, b.ARN)
	if err != nil {
		return err
	}
	var published []fleet.Listener
	var pools []fleet.Pool
	for _, l := range all {
		g, err := groups.Get(tx, l.GroupARN)
		if err != nil {
			return err
		}
		check, err := g.parse()
		if err != nil {
			return err
		}
		if g.ProxyProtocol {
			check.Header = fleet.ProxyV2
		}
		published = append(published, fleet.Listener{Port: l.Port, Pool: g.ARN, Header: check.Header})
		if !slices.ContainsFunc(pools, func(p fleet.Pool) bool { return p.ID == g.ARN }) {
			pools = append(pools, fleet.Pool{ID: g.ARN, Targets: g.Targets, Check: check, KeepsClient: g.KeepsClient, FailsOpen: true, Drain: -1})
		}
	}
	return b.Publish(tx, published, pools, idleTimeout)
}

// RoleUsers returns the ARN of each balancer of an account, since each needs the service-linked role.
func RoleUsers(tx *store.Tx, account string) (arns []string, _ error) {
	all, err := balancers.All(tx, "ORDER BY name")
	for _, b := range all {
		if b.Scope.Account == account {
			arns = append(arns, b.ARN)
		}
	}
	return arns, err
}

// only refuses any value of a member but the one that is built. An empty value is that one.
func only(member, value, built string) error {
	if value != "" && value != built {
		return api.NotBuilt("%s %.64s", member, value)
	}
	return nil
}
