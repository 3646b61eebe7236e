package fleet

import (
	"errors"

	"github.com/slipway-k8s/slipway/internal/store"
)

// DiskWanted is notified with a disk's id when a service changes what it wants of it.
const DiskWanted store.Topic = "disk-wanted"

// Disk is a block device that outlives the machines that use it. It takes no room until its first
// use, and from then on lives on the host of the last machine that used it.
type Disk struct {
	ID        string `db:"id"`
	Host      string `db:"host"` // the one that has reported that it has the data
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

// DisksConcerning lists the ids of the disks for which a host may have work.
func DisksConcerning(tx *store.Tx, host string) ([]string, error) {
	return store.Values[string](tx, "SELECT id FROM disks WHERE host = $1 OR machine_id <> '' UNION SELECT id FROM disk_leftovers WHERE host = $1", host)
}

// DisksOf lists a machine's disks by device.
func DisksOf(tx *store.Tx, machineID string) ([]Disk, error) {
	return disks.All(tx, "WHERE machine_id = $1 ORDER BY device", machineID)
}

// SetDisk makes or changes a disk. One that no host holds is deleted at once.
func SetDisk(tx *store.Tx, d Disk) error {
	if d.Deleting {
		if _, err := GetHost(tx, d.Host); errors.Is(err, store.ErrNotFound) {
			return disks.Delete(tx, d.ID)
		} else if err != nil {
			return err
		}
	}
	tx.Notify(DiskWanted, d.ID)
	return disks.Put(tx, d)
}

// ReportDisk stores what a host saw of a disk that is with this machine, or with none.
func ReportDisk(tx *store.Tx, id, machineID string, deviceBytes int64, problem string) error {
	return tx.Exec("UPDATE disks SET device_bytes = $3, problem = $4 WHERE id = $1 AND machine_id = $2", id, machineID, deviceBytes, problem)
}

// ReportDiskDetached frees a disk that this machine no longer has.
func ReportDiskDetached(tx *store.Tx, id, machineID string) error {
	return tx.Exec("UPDATE disks SET machine_id = '', device = '', detaching = $3, device_bytes = 0, problem = '' WHERE id = $1 AND machine_id = $2", id, machineID, false)
}

// ReportDiskDeleted removes the row of a disk whose data is gone.
func ReportDiskDeleted(tx *store.Tx, id string) error { return disks.Delete(tx, id) }

// leftover is the file that a host still has of a disk that has moved away. A host deletes
// a file only on this word, since a disk's own row may come from a database that was put back.
type leftover struct {
	ID   string `db:"id"`
	Host string `db:"host"`
}

var leftovers = store.NewTable[leftover]("disk_leftovers", "id", "host")

// ReportDiskAcquired records that a host has all of a disk's data, and tells the host that had it, if any, to delete its own.
func ReportDiskAcquired(tx *store.Tx, d Disk, host string) error {
	tx.Notify(DiskWanted, d.ID)
	if err := tx.Exec("UPDATE disks SET host = $2, problem = '' WHERE id = $1", d.ID, host); err != nil || d.Host == "" {
		return err
	}
	return leftovers.Insert(tx, leftover{d.ID, d.Host})
}

// HasDiskLeftover reports whether a host is to delete its file of a disk.
func HasDiskLeftover(tx *store.Tx, id, host string) (bool, error) {
	n, err := leftovers.Count(tx, "WHERE id = $1 AND host = $2", id, host)
	return n > 0, err
}

// ReportDiskLeftoverDeleted records that a host has done so.
func ReportDiskLeftoverDeleted(tx *store.Tx, id, host string) error {
	return leftovers.Delete(tx, id, host)
}

// loseDisks answers for a host that is forgotten, so that its disks show their loss and can be deleted.
func loseDisks(tx *store.Tx, host string) error {
	return errors.Join(leftovers.DeleteAll(tx, "WHERE host = $1", host), disks.DeleteAll(tx, "WHERE host = $1 AND deleting", host),
		tx.Exec("UPDATE disks SET machine_id = '', device = '', detaching = $2, device_bytes = 0, problem = $3 WHERE host = $1",
			host, false, "its data was on the host "+host+", which has been removed"))
}
