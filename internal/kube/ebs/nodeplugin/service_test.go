package nodeplugin

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/kube/ebs"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func open(t *testing.T, path string, flags int) *os.File {
	file, err := os.OpenFile(path, os.O_RDWR|flags, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file
}

// attached returns a device that holds a volume with data of no known kind, until the test ends.
func attached(t *testing.T, id string) string {
	file, control := open(t, filepath.Join(t.TempDir(), id), os.O_CREATE), open(t, "/dev/loop-control", 0)
	_, err := file.WriteString(strings.Repeat("data", 1<<18))
	for err == nil || errors.Is(err, unix.EBUSY) {
		var n int
		if n, err = unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE); err != nil {
			break
		}
		device := open(t, fmt.Sprint("/dev/loop", n), 0)
		config := unix.LoopConfig{Fd: uint32(file.Fd()), Info: unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR}}
		if err = unix.IoctlLoopConfigure(int(device.Fd()), &config); err == nil {
			return device.Name()
		}
	}
	t.Fatal(err)
	return ""
}

func TestWhatIsNotStaged(t *testing.T) {
	device := attached(t, "vol-1")
	mount := &csi.VolumeCapability{AccessType: &csi.VolumeCapability_Mount{Mount: &csi.VolumeCapability_MountVolume{}}}
	block := &csi.VolumeCapability{AccessType: &csi.VolumeCapability_Block{Block: &csi.VolumeCapability_BlockVolume{}}}
	for want, r := range map[string]*csi.NodeStageVolumeRequest{
		"already holds data": {VolumeId: "vol-1", VolumeCapability: mount},
		"which is vol-1":     {VolumeId: "vol-2", VolumeCapability: mount},
		"volumeMode: Block":  {VolumeId: "vol-1", VolumeCapability: block},
	} {
		r.StagingTargetPath, r.PublishContext = t.TempDir(), map[string]string{ebs.DevicePath: device}
		if _, err := new(service).NodeStageVolume(t.Context(), r); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
