package fleet

import (
	"errors"
	"reflect"

	"github.com/slipway-k8s/slipway/internal/fleet/topology"
	"github.com/slipway-k8s/slipway/internal/store"
)

// NetworkWanted is notified with a VPC's id when what may flow in it changes.
const NetworkWanted store.Topic = "network-wanted"

// part is one of the lists that describe a network.
type part[T any] struct {
	table *store.Table[T]
	order string
}

var (
	networks   = store.NewTable[topology.VPC]("networks", "id")
	subnets    = part[topology.Subnet]{store.NewTable[topology.Subnet]("network_subnets"), "id"}
	interfaces = part[topology.Interface]{store.NewTable[topology.Interface]("network_interfaces"), "id"}
	rules      = part[topology.Rule]{store.NewTable[topology.Rule]("network_rules"), "id"}
	entries    = part[topology.Entry]{store.NewTable[topology.Entry]("network_entries"), "acl_id, number, egress"}
	routes     = part[topology.Route]{store.NewTable[topology.Route]("network_routes"), "table_id, destination"}
	endpoints  = part[topology.Endpoint]{store.NewTable[topology.Endpoint]("network_endpoints"), "id"}
)

func (p part[T]) load(tx *store.Tx, network string, into *[]T) (err error) {
	*into, err = p.table.All(tx, "WHERE network = $1 ORDER BY "+p.order, network)
	return err
}

// save leaves alone a list that has not changed, which is most of them.
func (p part[T]) save(tx *store.Tx, network string, rows []T) error {
	var old []T
	if err := p.load(tx, network, &old); err != nil || reflect.DeepEqual(old, rows) {
		return err
	}
	if err := p.table.DeleteAll(tx, "WHERE network = $1", network); err != nil {
		return err
	}
	for _, row := range rows {
		if err := p.table.Insert(tx, row); err != nil {
			return err
		}
	}
	return nil
}

// SetNetwork replaces the description of a VPC, apart from its API servers: those come from the forwards.
func SetNetwork(tx *store.Tx, n topology.Network) error {
	tx.Notify(NetworkWanted, n.ID)
	if err := networks.Put(tx, n.VPC); err != nil {
		return err
	}
	return errors.Join(ensureSegment(tx, n.ID),
		subnets.save(tx, n.ID, n.Subnets), interfaces.save(tx, n.ID, n.Interfaces), rules.save(tx, n.ID, n.Rules),
		entries.save(tx, n.ID, n.Entries), routes.save(tx, n.ID, n.Routes), endpoints.save(tx, n.ID, n.Endpoints))
}

// RemoveNetwork removes the description of a VPC, if there is one.
func RemoveNetwork(tx *store.Tx, id string) error {
	tx.Notify(NetworkWanted, id)
	return networks.Delete(tx, id)
}

// Networks lists every VPC by id.
func Networks(tx *store.Tx) ([]topology.VPC, error) { return networks.All(tx, "ORDER BY id") }

// GetNetwork returns the description of a VPC, or store.ErrNotFound.
func GetNetwork(tx *store.Tx, id string) (n topology.Network, err error) {
	if n.VPC, err = networks.Get(tx, id); err != nil {
		return n, err
	}
	served, err := forwards.All(tx, "WHERE network = $1 ORDER BY id", id)
	for _, f := range served {
		n.APIServers = append(n.APIServers, topology.APIServer{Members: f.Targets, Access: f.Access})
	}
	return n, errors.Join(err,
		subnets.load(tx, id, &n.Subnets), interfaces.load(tx, id, &n.Interfaces), rules.load(tx, id, &n.Rules),
		entries.load(tx, id, &n.Entries), routes.load(tx, id, &n.Routes), endpoints.load(tx, id, &n.Endpoints))
}
