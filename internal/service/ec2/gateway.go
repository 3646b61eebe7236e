package ec2

import (
	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
)

type internetGateway struct {
	ID    string    `db:"id"`
	Scope api.Scope `db:"scope"`
	VPCID string    `db:"vpc_id"` // empty while it is detached
}

var gateways = newResources[internetGateway](gatewayKind)

type createGatewayOutput struct{ InternetGateway gatewayView }

func createInternetGateway(c *api.Call, in creation) (out createGatewayOutput, err error) {
	tags, err := in.permitCreate(c, "CreateInternetGateway", gatewayKind)
	if err != nil {
		return out, err
	}
	if err := checkRoom(c.Tx, gatewayQuota, "InternetGatewayLimitExceeded", gateways.Table, "scope", c.Scope); err != nil {
		return out, err
	}
	g := internetGateway{ID: gatewayKind.newID(), Scope: c.Scope}
	return createGatewayOutput{showGateway(g, tagIndex{g.ID: tags})}, gateways.add(c, g.ID, g, tags)
}

type gatewayInput struct {
	request
	InternetGatewayID string `wire:",required"`
}

// permitted authorizes an action on the gateway and on any other targets, and returns the gateway.
func (in gatewayInput) permitted(c *api.Call, action string, others ...target) (internetGateway, error) {
	if err := in.permit(c, action, append(others, gatewayKind.target(in.InternetGatewayID))...); err != nil {
		return internetGateway{}, err
	}
	return gateways.find(c, in.InternetGatewayID)
}

func deleteInternetGateway(c *api.Call, in gatewayInput) (out api.None, err error) {
	g, err := in.permitted(c, "DeleteInternetGateway")
	if err != nil {
		return out, err
	}
	if err := gatewayKind.inUse(g.ID, ifSet(g.VPCID)); err != nil {
		return out, err
	}
	return out, gateways.remove(c.Tx, "WHERE id = $1", g.ID)
}

type attachmentInput struct {
	gatewayInput
	VPCID string `wire:",required"`
}

func attachInternetGateway(c *api.Call, in attachmentInput) (out api.None, err error) {
	g, err := in.permitted(c, "AttachInternetGateway", vpcKind.target(in.VPCID))
	if err != nil {
		return out, err
	}
	if err := vpcKind.mustExist(c, in.VPCID); err != nil {
		return out, err
	}
	attached, err := gateways.All(c.Tx, "WHERE vpc_id = $1", in.VPCID)
	switch {
	case err != nil:
		return out, err
	case g.VPCID != "":
		return out, alreadyAssociated.Errorf("resource %s is already attached to network %s", g.ID, g.VPCID)
	case len(attached) > 0:
		return out, invalidValue.Errorf("Network %s already has an internet gateway attached: %s", in.VPCID, attached[0].ID)
	}
	g.VPCID = in.VPCID
	publish(c.Tx, in.VPCID)
	return out, gateways.Update(c.Tx, g)
}

func detachInternetGateway(c *api.Call, in attachmentInput) (out api.None, err error) {
	g, err := in.permitted(c, "DetachInternetGateway", vpcKind.target(in.VPCID))
	if err != nil {
		return out, err
	}
	if g.VPCID != in.VPCID {
		return out, code("Gateway.NotAttached").Errorf("resource %s is not attached to network %.100s", g.ID, in.VPCID)
	}
	exposed, err := interfaces.All(c.Tx, "WHERE vpc_id = $1 AND public_address <> '' ORDER BY id", g.VPCID)
	if len(exposed) > 0 {
		err = DependencyViolation.Errorf("Network %s has some mapped public address(es), such as that of %s. Please unmap those public address(es) before detaching the gateway.", g.VPCID, exposed[0].label())
	}
	if err != nil {
		return out, err
	}
	g.VPCID = ""
	publish(c.Tx, in.VPCID)
	return out, gateways.Update(c.Tx, g)
}

type gatewayAttachmentView struct{ VPCID, State string }

type gatewayView struct {
	InternetGatewayID, OwnerID string
	Attachments                []gatewayAttachmentView `wire:",always"`
	Tags                       []tag                   `wire:",always"`
}

func showGateway(g internetGateway, tags tagIndex) gatewayView {
	attachments := mapped(ifSet(g.VPCID), func(id string) gatewayAttachmentView { return gatewayAttachmentView{id, "available"} })
	return gatewayView{g.ID, g.Scope.Account, attachments, listOf(tags[g.ID])}
}

func (v gatewayView) key() string { return v.InternetGatewayID }

func (v gatewayView) attributes() filter.Attributes {
	return withTags(v.Tags, filter.Attributes{
		"internet-gateway-id": {v.InternetGatewayID}, "owner-id": {v.OwnerID},
		"attachment.vpc-id": mapped(v.Attachments, func(a gatewayAttachmentView) string { return a.VPCID }),
		"attachment.state":  mapped(v.Attachments, func(a gatewayAttachmentView) string { return a.State }),
	})
}

type describeGatewaysInput struct {
	query
	InternetGatewayIDs []string
}

type describeGatewaysOutput struct {
	InternetGateways []gatewayView
	NextToken        string
}

func describeInternetGateways(c *api.Call, in describeGatewaysInput) (out describeGatewaysOutput, err error) {
	out.InternetGateways, out.NextToken, err = listing[gatewayView]{
		action: "DescribeInternetGateways", ids: in.InternetGatewayIDs, missing: gatewayKind.missing,
		load: func(c *api.Call) ([]gatewayView, error) { return viewsOf(c, gateways, showGateway) },
	}.page(c, in.query)
	return out, err
}
