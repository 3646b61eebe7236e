package fleet

import (
	"net/netip"
	"time"

	"github.com/slipway-k8s/slipway/internal/store"
)

// What a member's spec promises, so that its host can apply orders to its etcd.
const (
	EtcdClientPort = 2379
	EtcdDataDir    = "/var/lib/etcd"
	EtcdCAPath     = "/etc/kubernetes/pki/etcd-ca.crt"
	EtcdCertPath   = "/etc/kubernetes/pki/etcd.crt"
	EtcdKeyPath    = "/etc/kubernetes/pki/etcd.key"
)

// EtcdPeerURL is where the member with this address listens to its peers.
func EtcdPeerURL(address netip.Addr) string {
	return "https://" + netip.AddrPortFrom(address, 2380).String()
}

// OrderWanted is notified with a new order's id.
const OrderWanted store.Topic = "order-wanted"

// OrderKind says what a host should do to, or through, a member.
type OrderKind string

// The kinds of order.
const (
	RestartMachine  OrderKind = "restart"     // cut the machine's power; it boots again from its disk
	AddLearner      OrderKind = "add-learner" // make Peer etcd's one learner
	PromoteLearner  OrderKind = "promote"     // give Peer a vote
	RemovePeer      OrderKind = "remove"      // take Peer out of etcd
	SaveSnapshot    OrderKind = "save"        // fill the snapshot from the running etcd
	SalvageSnapshot OrderKind = "salvage"     // fill the snapshot from the stopped machine's disk
	RestoreSnapshot OrderKind = "restore"     // give a machine that has no etcd data the snapshot's
)

// Timeout is how long a host works on an order of this kind. It begins before the order is claimed,
// so a host that was paused does not go on with an order that has since been given up.
func (k OrderKind) Timeout() time.Duration {
	if k == SaveSnapshot || k == SalvageSnapshot || k == RestoreSnapshot {
		return 15 * time.Minute
	}
	return 10 * time.Second
}

// OrderState only moves down this list, and never from OrderDone to OrderFailed.
type OrderState string

// The states of an order.
const (
	OrderPending OrderState = "pending"
	OrderClaimed OrderState = "claimed"
	OrderDone    OrderState = "done"
	OrderFailed  OrderState = "failed" // it may have taken effect all the same
)

// Order is something that a machine's host does at most once. Its issuer removes the row.
type Order struct {
	ID        string    `db:"id"`
	Owner     string    `db:"owner"`
	Epoch     int64     `db:"epoch"`      // of the owner's lease; under a later one, the order is not begun
	MachineID string    `db:"machine_id"` // the one that it is applied to or through
	Kind      OrderKind `db:"kind"`

	Subject    string     `db:"subject"` // the member that it is about
	Peer       netip.Addr `db:"peer"`    // and that one's address
	SnapshotID string     `db:"snapshot_id"`
	Revision   int64      `db:"revision"` // what a restore adds to the snapshot's revision

	IssuedAt time.Time  `db:"issued_at"` // in the issuer's real time
	State    OrderState `db:"state"`
	Problem  string     `db:"problem"`
}

var orders = store.NewTable[Order]("machine_orders", "id")

// IssueOrder stores a pending order.
func IssueOrder(tx *store.Tx, o Order) error {
	o.State = OrderPending
	tx.Notify(OrderWanted, o.ID)
	return orders.Insert(tx, o)
}

// GetOrder returns an order, or store.ErrNotFound.
func GetOrder(tx *store.Tx, id string) (Order, error) { return orders.Get(tx, id) }

// OrdersOf lists an owner's orders, oldest first.
func OrdersOf(tx *store.Tx, owner string) ([]Order, error) {
	return orders.All(tx, "WHERE owner = $1 ORDER BY issued_at, id", owner)
}

// OpenOrders lists the ids of the orders that have no outcome yet.
func OpenOrders(tx *store.Tx) ([]string, error) {
	return store.Values[string](tx, "SELECT id FROM machine_orders WHERE state IN ($1, $2)", OrderPending, OrderClaimed)
}

// ClaimOrder succeeds once for each order, and otherwise returns store.ErrNotFound.
func ClaimOrder(tx *store.Tx, id string) error {
	return tx.ExecOne("UPDATE machine_orders SET state = $2 WHERE id = $1 AND state = $3", id, OrderClaimed, OrderPending)
}

// ReportOrder stores the outcome of a claimed order, which is done if there is no problem.
// It returns store.ErrNotFound if the order has been removed or has an outcome.
func ReportOrder(tx *store.Tx, o Order, problem string) error {
	state := OrderDone
	if problem != "" {
		state = OrderFailed
	}
	tx.Notify(OwnerReported, o.Owner)
	return tx.ExecOne("UPDATE machine_orders SET state = $2, problem = $3 WHERE id = $1 AND state = $4", o.ID, state, problem, OrderClaimed)
}

// RemoveOrder forgets an order. One that was not claimed yet never will be.
func RemoveOrder(tx *store.Tx, id string) error { return orders.Delete(tx, id) }

// RemoveOrdersOf forgets all of an owner's orders.
func RemoveOrdersOf(tx *store.Tx, owner string) error {
	return orders.DeleteAll(tx, "WHERE owner = $1", owner)
}
