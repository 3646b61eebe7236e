package elbv2

import (
	"cmp"
	"errors"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/tagset"
	"github.com/slipway-k8s/slipway/internal/service/elb/balancing"
)

const tcp = "TCP"

type action struct {
	Type           string `wire:",required"`
	TargetGroupARN string
}

// listenerSettings is what a request may set. A member that it leaves out stays as it is.
type listenerSettings struct {
	Protocol       string
	Port           *int
	DefaultActions []action
}

type listenersOutput struct{ Listeners []listenerView }

type listenerView struct {
	ListenerARN, LoadBalancerARN string
	listenerSettings
}

func (l listener) view() listenerView {
	return listenerView{l.ARN, l.BalancerARN, listenerSettings{tcp, new(int(l.Port)), []action{{"forward", l.GroupARN}}}}
}

func (in listenerSettings) apply(c *api.Call, b balancer, l *listener) (err error) {
	if err := only("a listener with the protocol", in.Protocol, tcp); err != nil {
		return err
	}
	if in.Port != nil {
		if l.Port, err = balancing.Port("Port", *in.Port); err != nil {
			return err
		}
	}
	if len(in.DefaultActions) == 0 {
		return nil
	}
	if len(in.DefaultActions) > 1 || in.DefaultActions[0].Type != "forward" {
		return conflict.Errorf("A Network Load Balancer's listener takes one action, of the type forward.")
	}
	g, err := groups.find(c, "arn", in.DefaultActions[0].TargetGroupARN)
	if err != nil {
		return err
	}
	switch users, err := g.users(c.Tx); {
	case err != nil:
		return err
	case len(users) > 0 && users[0].ID != b.ID:
		return groupTaken.Errorf("The target group %s is already in use by the load balancer %s.", g.Name, users[0].Name)
	case g.VPCID != b.VPCID:
		return conflict.Errorf("The target group %s is not in %s, as the load balancer is.", g.Name, b.VPCID)
	}
	l.GroupARN = g.ARN
	return nil
}

// rivals returns the balancer's other listener on the same port, if there is one.
func (l listener) rivals(c *api.Call) ([]listener, error) {
	return listeners.All(c.Tx, "WHERE balancer_arn = $1 AND port = $2 AND arn <> $3", l.BalancerARN, l.Port, l.ARN)
}

func (l listener) save(c *api.Call, b balancer) (out listenersOutput, _ error) {
	rivals, err := l.rivals(c)
	if err != nil {
		return out, err
	}
	if len(rivals) > 0 {
		return out, duplicateListener.Errorf("A listener already exists on port %d of the load balancer %s.", l.Port, b.Name)
	}
	return listenersOutput{[]listenerView{l.view()}}, errors.Join(listeners.Put(c.Tx, l), b.publish(c.Tx))
}

type createListenerInput struct {
	balancerInput
	listenerSettings
	Tags []tagset.Tag
}

func (service) createListener(c *api.Call, in createListenerInput) (out listenersOutput, _ error) {
	b, err := balancers.open(c, "CreateListener", in.LoadBalancerARN, api.RequestTagKeys(tagset.Map(in.Tags))...)
	if err != nil {
		return out, err
	}
	if in.Protocol == "" || in.Port == nil || len(in.DefaultActions) == 0 {
		return out, api.InvalidParameter.Errorf("A listener needs a Protocol, a Port and DefaultActions.")
	}
	l := listener{ARN: strings.Replace(b.ARN, balancers.prefix, listeners.prefix, 1) + "/" + api.RandomHex(16), Scope: c.Scope, BalancerARN: b.ARN}
	if l.Tags, err = balancing.PermitFirstTags(c, "CreateListener", l.ARN, in.Tags); err != nil {
		return out, err
	}
	if err := in.apply(c, b, &l); err != nil {
		return out, err
	}
	if rivals, err := l.rivals(c); err != nil || len(rivals) > 0 && rivals[0].GroupARN == l.GroupARN {
		return listenersOutput{balancing.Each(rivals, listener.view)}, err
	}
	others, err := listenersOf(c.Tx, b.ARN)
	if err = cmp.Or(err, listenerQuota.Check(c.Tx, len(others)+1, tooManyListeners)); err != nil {
		return out, err
	}
	return l.save(c, b)
}

type listenerInput struct {
	ListenerARN string `wire:",required"`
}

func (in listenerInput) open(c *api.Call, action string) (l listener, b balancer, err error) {
	if l, err = listeners.open(c, action, in.ListenerARN); err == nil {
		b, err = balancers.find(c, "arn", l.BalancerARN)
	}
	return l, b, err
}

type modifyListenerInput struct {
	listenerInput
	listenerSettings
}

func (service) modifyListener(c *api.Call, in modifyListenerInput) (out listenersOutput, _ error) {
	l, b, err := in.open(c, "ModifyListener")
	if err == nil {
		err = in.apply(c, b, &l)
	}
	if err != nil {
		return out, err
	}
	return l.save(c, b)
}

func (service) deleteListener(c *api.Call, in listenerInput) (out api.None, _ error) {
	l, b, err := in.open(c, "DeleteListener")
	if err != nil {
		return out, err
	}
	return out, errors.Join(listeners.Delete(c.Tx, l.ARN), b.publish(c.Tx))
}

type describeListenersInput struct {
	balancing.Paging
	LoadBalancerARN string
	ListenerARNs    []string
}

type describeListenersOutput struct {
	listenersOutput
	NextMarker string
}

func (service) describeListeners(c *api.Call, in describeListenersInput) (out describeListenersOutput, err error) {
	if err := balancing.Permit(c, "DescribeListeners", "*", nil); err != nil {
		return out, err
	}
	var found []listener
	if (in.LoadBalancerARN == "") == (len(in.ListenerARNs) == 0) {
		err = api.InvalidParameter.Errorf("You must specify either listener ARNs or a load balancer ARN")
	} else if in.LoadBalancerARN == "" {
		found, err = listeners.findAll(c, "arn", in.ListenerARNs)
	} else if _, err = balancers.find(c, "arn", in.LoadBalancerARN); err == nil {
		found, err = listenersOf(c.Tx, in.LoadBalancerARN)
	}
	if err != nil {
		return out, err
	}
	found, out.NextMarker, err = balancing.Page(c, "elbv2/DescribeListeners/"+in.LoadBalancerARN, in.Paging, found, func(l listener) string { return l.ARN })
	out.Listeners = balancing.Each(found, listener.view)
	return out, err
}
