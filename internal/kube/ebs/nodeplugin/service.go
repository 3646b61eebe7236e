package nodeplugin

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/kube/ebs"
)

// service needs no locks: the kubelet runs one operation at a time on a volume's path.
type service struct {
	csi.UnimplementedNodeServer
	instance, zone string
}

func (s *service) NodeGetInfo(context.Context, *csi.NodeGetInfoRequest) (*csi.NodeGetInfoResponse, error) {
	return &csi.NodeGetInfoResponse{
		NodeId: s.instance, MaxVolumesPerNode: maxVolumes,
		AccessibleTopology: &csi.Topology{Segments: map[string]string{ebs.ZoneLabel: s.zone, corev1.LabelTopologyZone: s.zone}},
	}, nil
}

func (*service) NodeGetCapabilities(context.Context, *csi.NodeGetCapabilitiesRequest) (*csi.NodeGetCapabilitiesResponse, error) {
	reply := &csi.NodeGetCapabilitiesResponse{}
	for _, call := range []csi.NodeServiceCapability_RPC_Type{
		csi.NodeServiceCapability_RPC_STAGE_UNSTAGE_VOLUME, csi.NodeServiceCapability_RPC_EXPAND_VOLUME, csi.NodeServiceCapability_RPC_GET_VOLUME_STATS,
	} {
		reply.Capabilities = append(reply.Capabilities, &csi.NodeServiceCapability{Type: &csi.NodeServiceCapability_Rpc{Rpc: &csi.NodeServiceCapability_RPC{Type: call}}})
	}
	return reply, nil
}

func (*service) NodeStageVolume(ctx context.Context, r *csi.NodeStageVolumeRequest) (*csi.NodeStageVolumeResponse, error) {
	reply, wanted := &csi.NodeStageVolumeResponse{}, r.GetVolumeCapability().GetMount()
	if wanted == nil {
		return nil, ebs.ErrRawBlock
	}
	if isMounted(r.GetStagingTargetPath()) {
		return reply, nil
	}
	device := r.GetPublishContext()[ebs.DevicePath]
	if err := requireVolume(device, r.GetVolumeId()); err != nil {
		return nil, err
	}
	// Formatting that is cut short would leave a volume that can be neither mounted nor formatted again.
	ctx = context.WithoutCancel(ctx)
	return reply, mountVolume(ctx, device, r.GetStagingTargetPath(), cmp.Or(wanted.GetFsType(), ext4), wanted.GetMountFlags())
}

func (*service) NodeUnstageVolume(_ context.Context, r *csi.NodeUnstageVolumeRequest) (*csi.NodeUnstageVolumeResponse, error) {
	return &csi.NodeUnstageVolumeResponse{}, unmount(r.GetStagingTargetPath())
}

func (*service) NodePublishVolume(ctx context.Context, r *csi.NodePublishVolumeRequest) (*csi.NodePublishVolumeResponse, error) {
	reply, source, target := &csi.NodePublishVolumeResponse{}, r.GetStagingTargetPath(), r.GetTargetPath()
	var err error
	switch {
	case isMounted(target):
		return reply, nil
	case !isMounted(source): // the pod would write to the node's own disk
		err = errors.New("the volume is not mounted at " + source)
	default:
		err = os.MkdirAll(target, 0o750)
	}
	if err != nil {
		return nil, err
	}
	options := []string{"bind"}
	if r.GetReadonly() {
		options = append(options, "ro")
	}
	return reply, run(ctx, "mount", "-o", strings.Join(options, ","), "--", source, target)
}

func (*service) NodeUnpublishVolume(_ context.Context, r *csi.NodeUnpublishVolumeRequest) (*csi.NodeUnpublishVolumeResponse, error) {
	err := unmount(r.GetTargetPath())
	if err == nil {
		err = os.Remove(r.GetTargetPath())
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return &csi.NodeUnpublishVolumeResponse{}, err
}

func (*service) NodeExpandVolume(ctx context.Context, r *csi.NodeExpandVolumeRequest) (*csi.NodeExpandVolumeResponse, error) {
	return &csi.NodeExpandVolumeResponse{}, growMounted(ctx, r.GetVolumePath())
}

func (*service) NodeGetVolumeStats(_ context.Context, r *csi.NodeGetVolumeStatsRequest) (*csi.NodeGetVolumeStatsResponse, error) {
	var s unix.Statfs_t
	err := unix.Statfs(r.GetVolumePath(), &s)
	return &csi.NodeGetVolumeStatsResponse{Usage: []*csi.VolumeUsage{
		{Unit: csi.VolumeUsage_BYTES, Total: int64(s.Blocks) * s.Bsize, Available: int64(s.Bavail) * s.Bsize, Used: int64(s.Blocks-s.Bfree) * s.Bsize},
		{Unit: csi.VolumeUsage_INODES, Total: int64(s.Files), Available: int64(s.Ffree), Used: int64(s.Files - s.Ffree)},
	}}, err
}
