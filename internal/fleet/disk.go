package fleet

import (
	"github.com/slipway-k8s/slipway/internal/store"
)

// DiskWanted is notified with a disk's id when a service changes what it wants of it.
const DiskWanted store.Topic = "disk-wanted"

// Disk is a block device that outlives the machines that use it. It takes no room until its first
// use, and from then on lives on the host of the machine that used it.
type Disk struct {
	ID        string `db:"id"`
	Host      string `db:"host"`
	Bytes     int64  `db:"bytes"`
	MachineID string `db:"machine_id"` // set until the host has taken it away from that machine
	Device    string `db:"device"`     // its name in that machine's /dev
	Detaching bool   `db:"detaching"`
	Deleting  bool   `db:"deleting"`

	// What the host last reported.
	DeviceBytes int64  `db:"device_bytes"` // the size that the machine sees, or 0 while it has no device
	Problem     string `db:"problem"`
}

var disks = store.NewTable[Disk]("disks", "id")

// GetDisk returns a disk, or store.ErrNotFound.
func GetDisk(tx *store.Tx, id string) (Disk, error) { return disks.Get(tx, id) }

// DisksOn lists the ids of a host's disks.
func DisksOn(tx *store.Tx, host string) ([]string, error) {
	return store.Values[string](tx, "SELECT id FROM disks WHERE host = $1", host)
}

// DisksOf lists a machine's disks by device.
func DisksOf(tx *store.Tx, machineID string) ([]Disk, error) {
	return disks.All(tx, "WHERE machine_id = $1 ORDER BY device", machineID)
}

// SetDisk makes or changes a disk. One that no host holds is deleted at once.
func SetDisk(tx *store.Tx, d Disk) error {
	if d.Deleting && d.Host == "" {
		return disks.Delete(tx, d.ID)
	}
	tx.Notify(DiskWanted, d.ID)
	return disks.Put(tx, d)
}

// ReportDisk stores what a host saw of a disk that is with this machine.
func ReportDisk(tx *store.Tx, id, machineID string, deviceBytes int64, problem string) error {
	return tx.Exec("UPDATE disks SET device_bytes = $3, problem = $4 WHERE id = $1 AND machine_id = $2", id, machineID, deviceBytes, problem)
}

// ReportDiskDetached frees a disk that this machine no longer has.
func ReportDiskDetached(tx *store.Tx, id, machineID string) error {
	return tx.Exec("UPDATE disks SET machine_id = '', device = '', detaching = $3, device_bytes = 0, problem = '' WHERE id = $1 AND machine_id = $2", id, machineID, false)
}

// ReportDiskDeleted removes the row of a disk whose data is gone.
func ReportDiskDeleted(tx *store.Tx, id string) error { return disks.Delete(tx, id) }
