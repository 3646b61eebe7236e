// Package nodeplugin is the CSI node service for EBS volumes. It registers itself with the kubelet.
package nodeplugin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/signal"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"

	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/kube/ebs"
)

const (
	// socket serves both the registration and CSI. The pod has the kubelet's directory at the node's own path.
	socket = "/var/lib/kubelet/plugins_registry/" + ebs.Driver + "-reg.sock"
	// maxVolumes is as many as EC2 attaches to an instance.
	maxVolumes = 26
)

// Run serves the node that the only argument names, until TERM, INT or the end of ctx.
func Run(ctx context.Context, args []string) error {
	if len(args) != 1 {
		return errors.New("give the node's name")
	}
	node, err := readNode(ctx, args[0])
	if err != nil {
		return fmt.Errorf("reading node %s: %w", args[0], err)
	}
	if err := os.Remove(socket); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, unix.SIGTERM, unix.SIGINT)
	defer stop()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	server := grpc.NewServer()
	registration.RegisterRegistrationServer(server, registrar{fail: fail})
	csi.RegisterNodeServer(server, &service{instance: ebs.InstanceOf(node), zone: node.Labels[corev1.LabelTopologyZone]})
	context.AfterFunc(ctx, server.GracefulStop)
	if err := server.Serve(listener); err != nil || !errors.Is(context.Cause(ctx), errRefused) {
		return err
	}
	return context.Cause(ctx)
}

func readNode(ctx context.Context, name string) (*corev1.Node, error) {
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, err
	}
	kube, err := client.New(config)
	if err != nil {
		return nil, err
	}
	return client.Nodes.In(kube, "").Get(ctx, name)
}

var errRefused = errors.New("the kubelet refused the driver")

type registrar struct {
	registration.UnimplementedRegistrationServer
	fail func(error)
}

func (registrar) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return &registration.PluginInfo{Type: registration.CSIPlugin, Name: ebs.Driver, Endpoint: socket, SupportedVersions: []string{"1.0.0"}}, nil
}

func (r registrar) NotifyRegistrationStatus(_ context.Context, status *registration.RegistrationStatus) (*registration.RegistrationStatusResponse, error) {
	if !status.GetPluginRegistered() {
		r.fail(fmt.Errorf("%w: %s", errRefused, status.GetError()))
	}
	return &registration.RegistrationStatusResponse{}, nil
}
