package ec2

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

const fullAccess = `{"Statement":[{"Action":"*","Effect":"Allow","Principal":"*","Resource":"*"}]}`

// vpcEndpoint leads to an AWS service with no way to the internet: by an interface in each of
// its subnets, or by a route in each of its tables.
type vpcEndpoint struct {
	ID           string    `db:"id"`
	Scope        api.Scope `db:"scope"`
	VPCID        string    `db:"vpc_id"`
	Service      string    `db:"service"` // one of endpointServices
	Type         string    `db:"type"`
	PrivateDNS   bool      `db:"private_dns"`
	Policy       string    `db:"policy"`
	GroupIDs     []string  `db:"group_ids"`
	InterfaceIDs []string  `db:"interface_ids"`
	Created      time.Time `db:"created"`
}

var endpoints = newResources[vpcEndpoint](endpointKind)

// endpointOptions is what both CreateVpcEndpoint and ModifyVpcEndpoint take.
type endpointOptions struct {
	PolicyDocument, IPAddressType string
	PrivateDNSEnabled             *bool
	DNSOptions                    struct {
		DNSRecordIPType                          string
		PrivateDNSOnlyForInboundResolverEndpoint bool
	}
}

func (o endpointOptions) applyTo(e *vpcEndpoint) error {
	switch {
	case cmp.Or(o.IPAddressType, "ipv4") != "ipv4":
		return api.NotBuilt("the IpAddressType %q", o.IPAddressType)
	case !slices.Contains([]string{"", "ipv4", "service-defined"}, o.DNSOptions.DNSRecordIPType):
		return api.NotBuilt("the DnsRecordIpType %q", o.DNSOptions.DNSRecordIPType)
	case o.DNSOptions.PrivateDNSOnlyForInboundResolverEndpoint:
		return api.NotBuilt("PrivateDnsOnlyForInboundResolverEndpoint")
	}
	e.PrivateDNS, e.Policy = valueOr(o.PrivateDNSEnabled, e.PrivateDNS), cmp.Or(o.PolicyDocument, e.Policy)
	return checkEndpointPolicy(e.Policy)
}

// checkEndpointPolicy accepts only a policy that allows everything, since no other would be enforced.
func checkEndpointPolicy(document string) error {
	const maxPolicy = 20480
	var policy struct{ Statement []map[string]json.RawMessage }
	if len(document) > maxPolicy || !json.Valid([]byte(document)) {
		return code("InvalidPolicyDocument").Errorf("The policy document must be JSON of at most %d characters.", maxPolicy)
	}
	if json.Unmarshal([]byte(document), &policy) == nil && len(policy.Statement) == 1 {
		s := policy.Statement[0]
		delete(s, "Sid")
		if len(s) == 4 && string(s["Effect"]) == `"Allow"` && string(s["Principal"])+string(s["Action"])+string(s["Resource"]) == `"*""*""*"` {
			return nil
		}
	}
	return api.NotBuilt("an endpoint's PolicyDocument other than %s", fullAccess)
}

// endpointLinks is the subnets, groups and route tables that an endpoint has.
type endpointLinks struct{ SubnetIDs, SecurityGroupIDs, RouteTableIDs []string }

func (l endpointLinks) targets() []target {
	return slices.Concat(
		mapped(l.SubnetIDs, func(id string) target { return subnetKind.target(id) }),
		mapped(l.SecurityGroupIDs, func(id string) target { return groupKind.target(id) }),
		mapped(l.RouteTableIDs, func(id string) target { return routeTableKind.target(id) }))
}

type createEndpointInput struct {
	creation
	endpointOptions
	endpointLinks
	VPCID, ServiceName                          string `wire:",required"`
	VPCEndpointType, ServiceRegion, ClientToken string
}

type createEndpointOutput struct {
	VPCEndpoint endpointView
	ClientToken string
}

func createVPCEndpoint(c *api.Call, in createEndpointInput) (out createEndpointOutput, err error) {
	tags, err := in.permitCreate(c, "CreateVpcEndpoint", endpointKind, append(in.targets(), vpcKind.target(in.VPCID))...)
	if err != nil {
		return out, err
	}
	token := api.ClientToken{Operation: "CreateVpcEndpoint", Token: in.ClientToken, Arguments: in}
	e, err := endpoints.once(c, token, func(id string) error { return in.add(c, id, tags) })
	if err != nil {
		return out, err
	}
	out.ClientToken = in.ClientToken
	out.VPCEndpoint, err = showEndpoint(c, e)
	return out, err
}

func (in createEndpointInput) add(c *api.Call, id string, tags tagSet) (err error) {
	e := vpcEndpoint{ID: id, Scope: c.Scope, VPCID: in.VPCID, Type: cmp.Or(in.VPCEndpointType, gatewayEndpoint), Policy: fullAccess, Created: c.Now}
	e.PrivateDNS = e.Type == interfaceEndpoint
	e.Service, err = findEndpointService(c.Scope.Region, in.ServiceName)
	switch {
	case err != nil:
		return err
	case cmp.Or(in.ServiceRegion, c.Scope.Region) != c.Scope.Region:
		return api.NotBuilt("an endpoint for another ServiceRegion")
	case e.Type != gatewayEndpoint && e.Type != interfaceEndpoint:
		return api.NotBuilt("the VpcEndpointType %q", e.Type)
	case e.Type == gatewayEndpoint && e.Service != gatewayService:
		return code("InvalidParameter").Errorf("Endpoint type (Gateway) does not match available service types ([Interface]).")
	}
	if err := cmp.Or(vpcKind.mustExist(c, in.VPCID), in.applyTo(&e)); err != nil {
		return err
	}
	if err := checkRoom(c.Tx, endpointQuota, "VpcEndpointLimitExceeded", endpoints.Table, "vpc_id", e.VPCID); err != nil {
		return err
	}
	if err := endpoints.add(c, id, e, tags); err != nil {
		return err
	}
	return e.link(c, in.endpointLinks)
}

type modifyEndpointInput struct {
	request
	endpointOptions
	VPCEndpointID                               string `wire:",required"`
	ResetPolicy                                 bool
	AddSubnetIDs, RemoveSubnetIDs               []string
	AddSecurityGroupIDs, RemoveSecurityGroupIDs []string
	AddRouteTableIDs, RemoveRouteTableIDs       []string
}

type modifyEndpointOutput struct{ Return bool }

func modifyVPCEndpoint(c *api.Call, in modifyEndpointInput) (out modifyEndpointOutput, err error) {
	added := endpointLinks{in.AddSubnetIDs, in.AddSecurityGroupIDs, in.AddRouteTableIDs}
	if err := in.permit(c, "ModifyVpcEndpoint", append(added.targets(), endpointKind.target(in.VPCEndpointID))...); err != nil {
		return out, err
	}
	e, err := endpoints.find(c, in.VPCEndpointID)
	if err != nil {
		return out, err
	}
	if in.ResetPolicy {
		e.Policy = fullAccess
	}
	had, err := e.links(c.Tx)
	if err := cmp.Or(err, in.applyTo(&e)); err != nil {
		return out, err
	}
	edited := func(have, add, remove []string) []string {
		return append(slices.DeleteFunc(slices.Clone(have), func(id string) bool { return slices.Contains(remove, id) }), add...)
	}
	return modifyEndpointOutput{true}, e.link(c, endpointLinks{
		edited(had.SubnetIDs, in.AddSubnetIDs, in.RemoveSubnetIDs),
		edited(had.SecurityGroupIDs, in.AddSecurityGroupIDs, in.RemoveSecurityGroupIDs),
		edited(had.RouteTableIDs, in.AddRouteTableIDs, in.RemoveRouteTableIDs),
	})
}

type deleteEndpointsInput struct {
	request
	VPCEndpointIDs []string `wire:",required"`
}

type unsuccessfulItem struct {
	ResourceID string
	Error      struct{ Code, Message string }
}

type deleteEndpointsOutput struct {
	Unsuccessful []unsuccessfulItem `wire:",always"`
}

func deleteVPCEndpoints(c *api.Call, in deleteEndpointsInput) (out deleteEndpointsOutput, err error) {
	if err := in.permit(c, "DeleteVpcEndpoints", mapped(in.VPCEndpointIDs, func(id string) target { return endpointKind.target(id) })...); err != nil {
		return out, err
	}
	for _, id := range in.VPCEndpointIDs {
		e, err := endpoints.lookUp(c, id)
		if errors.Is(err, store.ErrNotFound) {
			item := unsuccessfulItem{ResourceID: id}
			item.Error.Code, item.Error.Message = "InvalidVpcEndpoint.NotFound", "The VPC endpoint does not exist"
			out.Unsuccessful = append(out.Unsuccessful, item)
			continue
		}
		if err == nil {
			err = e.remove(c.Tx)
		}
		if err != nil {
			return out, err
		}
	}
	return out, nil
}

func (e vpcEndpoint) remove(tx *store.Tx) error {
	for _, id := range e.InterfaceIDs {
		if err := removeInterface(tx, id); err != nil {
			return err
		}
	}
	publish(tx, e.VPCID)
	return endpoints.remove(tx, "WHERE id = $1", e.ID)
}
