package ec2

import (
	"errors"
	"net/netip"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
	"github.com/slipway-k8s/slipway/internal/store"
)

type groupIdentifier struct{ GroupID, GroupName string }

type addressView struct {
	PrivateIPAddress, PrivateDNSName string
	Primary                          bool
}

type publicAssociationView struct{ PublicIP, IPOwnerID string }

func (i Interface) publicAssociation() publicAssociationView {
	switch {
	case !i.PublicAddress.IsValid():
		return publicAssociationView{}
	case i.Type == natInterface || i.Elastic:
		return publicAssociationView{i.PublicAddress.String(), i.Scope.Account}
	}
	return publicAssociationView{i.PublicAddress.String(), "amazon"}
}

// interfaceSummary is what an interface shows both by itself and within its instance.
type interfaceSummary struct {
	NetworkInterfaceID, InterfaceType, Status, OwnerID string
	VPCID, SubnetID, PrivateIPAddress, PrivateDNSName  string
	Description                                        string `wire:",always"`
	MACAddress                                         string
	SourceDestCheck                                    bool
	Association                                        publicAssociationView `wire:",omitzero"`
	Groups                                             []groupIdentifier
	PrivateIPAddresses                                 []addressView
	IPv6Addresses                                      []struct{} `wire:",always"`
}

type attachmentSummary struct {
	AttachmentID, Status          string
	AttachTime                    time.Time
	DeviceIndex, NetworkCardIndex int
	DeleteOnTermination           bool
}

// groupNames maps the ids of these interfaces' groups to their names.
func groupNames(c *api.Call, nics ...Interface) (map[string]string, error) {
	names := map[string]string{}
	for _, nic := range nics {
		for _, id := range nic.GroupIDs {
			if _, known := names[id]; known {
				continue
			}
			g, err := groups.lookUp(c, id)
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return nil, err
			}
			names[id] = g.Name
		}
	}
	return names, nil
}

func (i Interface) summary(groupNames map[string]string) interfaceSummary {
	return interfaceSummary{
		NetworkInterfaceID: i.ID, InterfaceType: i.Type, Association: i.publicAssociation(), Status: "in-use", OwnerID: i.Scope.Account,
		VPCID: i.VPCID, SubnetID: i.SubnetID, Description: i.Description, MACAddress: MAC(i.ID), SourceDestCheck: i.Type != natInterface,
		PrivateIPAddress: i.Address.String(), PrivateDNSName: privateDNSName(i.Scope.Region, i.Address),
		Groups: mapped(i.GroupIDs, func(id string) groupIdentifier { return groupIdentifier{id, groupNames[id]} }),
		PrivateIPAddresses: mapped(i.addresses(), func(a netip.Addr) addressView {
			return addressView{a.String(), privateDNSName(i.Scope.Region, a), a == i.Address}
		}),
	}
}

func (i Interface) attachment() attachmentSummary {
	a := attachmentSummary{AttachmentID: companionID("eni-attach-", i.ID), Status: "attached", AttachTime: i.Created, DeleteOnTermination: true}
	if i.InstanceID == "" {
		a.DeviceIndex, a.DeleteOnTermination = 1, false
	}
	return a
}

func (s interfaceSummary) addresses() []string {
	return mapped(s.PrivateIPAddresses, func(a addressView) string { return a.PrivateIPAddress })
}

func (s interfaceSummary) groupIDs() []string {
	return mapped(s.Groups, func(g groupIdentifier) string { return g.GroupID })
}

func (s interfaceSummary) groupNames() []string {
	return mapped(s.Groups, func(g groupIdentifier) string { return g.GroupName })
}

type attachmentView struct {
	attachmentSummary
	InstanceID, InstanceOwnerID string
}

type interfaceView struct {
	interfaceSummary
	AvailabilityZone string
	RequesterManaged bool
	Attachment       attachmentView
	TagSet           []tag `wire:",always"`
}

func interfaceViews(c *api.Call, p part) ([]interfaceView, error) {
	nics, err := interfaces.All(c.Tx, p.clauses, p.args...)
	if err != nil {
		return nil, err
	}
	names, err := groupNames(c, nics...)
	if err != nil {
		return nil, err
	}
	return viewsIn(c, interfaces, p, func(i Interface, tags tagIndex) interfaceView {
		v := interfaceView{
			interfaceSummary: i.summary(names), AvailabilityZone: i.Zone, RequesterManaged: i.InstanceID == "",
			Attachment: attachmentView{i.attachment(), i.InstanceID, i.Scope.Account}, TagSet: listOf(tags[i.ID]),
		}
		if v.RequesterManaged {
			v.Attachment.InstanceOwnerID = "amazon-aws"
		}
		return v
	})
}

func (v interfaceView) key() string { return v.NetworkInterfaceID }

func (v interfaceView) attributes() filter.Attributes {
	return withTags(v.TagSet, filter.Attributes{
		"network-interface-id": {v.NetworkInterfaceID}, "interface-type": {v.InterfaceType}, "status": {v.Status},
		"description": {v.Description}, "owner-id": {v.OwnerID}, "vpc-id": {v.VPCID}, "subnet-id": {v.SubnetID},
		"availability-zone": {v.AvailabilityZone}, "requester-managed": boolText(v.RequesterManaged),
		"group-id": v.groupIDs(), "group-name": v.groupNames(), "private-dns-name": {v.PrivateDNSName},
		"private-ip-address": v.addresses(), "addresses.private-ip-address": v.addresses(),
		"attachment.attachment-id": {v.Attachment.AttachmentID}, "attachment.status": {v.Attachment.Status},
		"attachment.instance-id": ifSet(v.Attachment.InstanceID), "attachment.instance-owner-id": {v.Attachment.InstanceOwnerID},
		"association.public-ip": ifSet(v.Association.PublicIP), "attachment.device-index": intText(v.Attachment.DeviceIndex),
	})
}

type describeInterfacesInput struct {
	query
	NetworkInterfaceIDs []string
}

type describeInterfacesOutput struct {
	NetworkInterfaces []interfaceView
	NextToken         string
}

func describeNetworkInterfaces(c *api.Call, in describeInterfacesInput) (out describeInterfacesOutput, err error) {
	l := listing[interfaceView]{
		action: "DescribeNetworkInterfaces", ids: in.NetworkInterfaceIDs, missing: interfaceKind.missing,
		loadPart: interfaceViews, columns: map[string]string{"subnet-id": "subnet_id", "vpc-id": "vpc_id"},
	}
	out.NetworkInterfaces, out.NextToken, err = l.page(c, in.query)
	return out, err
}
