package machine

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/slipway-k8s/slipway/internal/host/machine/cgroup"
)

// Labels are what the caller of Boot wants to know again when it attaches.
type Labels struct {
	Network    string `json:"network"`
	Credential string `json:"credential"`
	Shape      string `json:"shape"` // stands for everything that only a new boot can change
}

// record describes one boot. It names the cgroups before they are made, and PID 1 before that
// is told to go on, so that whenever the server dies, nothing exists that it does not name.
type record struct {
	KernelBoot string       `json:"kernelBoot"`
	Inode      uint64       `json:"inode"` // of the machine's directory
	Cgroup     cgroup.Group `json:"cgroup"`
	PID        int          `json:"pid"`
	StartTime  string       `json:"startTime"`
	Labels     Labels       `json:"labels"`
}

func (dir directory) newRecord() (record, error) {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return record{}, err
	}
	inode, err := dir.inode()
	return record{KernelBoot: string(boot), Inode: inode}, err
}

// readRecord returns a record with no PID and no cgroup if the last boot is over: it was stopped,
// the host has restarted, or this directory is a copy and the processes are the original's.
func (dir directory) readRecord() (record, error) {
	blank, err := dir.newRecord()
	if err != nil {
		return record{}, err
	}
	data, err := os.ReadFile(dir.path(recordFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return record{}, err
	}
	// Only a power cut tears the file, and that ended the boot too.
	var r record
	if json.Unmarshal(data, &r) == nil && r.KernelBoot == blank.KernelBoot && r.Inode == blank.Inode {
		return r, nil
	}
	return blank, nil
}

func (dir directory) writeRecord(r record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := os.WriteFile(dir.path(recordFile+".new"), data, 0o600); err != nil {
		return err
	}
	return os.Rename(dir.path(recordFile+".new"), dir.path(recordFile))
}
