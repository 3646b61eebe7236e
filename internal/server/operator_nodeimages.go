package server

import (
	"context"
	"slices"

	"github.com/slipway-k8s/slipway/internal/host/image"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/store"
)

// RegisterNodeImage only checks what is to be preloaded, since every worker takes all loaded images before its kubelet starts.
func (b backend) RegisterNodeImage(ctx context.Context, wanted operator.NodeImage) (operator.NodeImage, error) {
	for _, name := range wanted.Preloaded {
		if !slices.ContainsFunc(b.images.ListLoaded(), func(l image.Loaded) bool { return l.Name == name }) {
			return wanted, operator.Refusef("no image called %q is loaded", name)
		}
	}
	var made ec2.CustomImage
	err := b.db.Write(ctx, func(tx *store.Tx) (err error) {
		made, err = b.ec2.RegisterImage(tx, ec2.CustomImage{
			Name: wanted.Name, Minor: wanted.Kubernetes, Arch: wanted.Architecture, Preloaded: wanted.Preloaded, Created: b.clock.Now(),
		})
		return err
	})
	return showNodeImage(made), refusal(err)
}

func (b backend) NodeImages(ctx context.Context) (shown []operator.NodeImage, err error) {
	all, err := store.Load(ctx, b.db, b.ec2.CustomImages)
	for _, i := range all {
		shown = append(shown, showNodeImage(i))
	}
	return shown, err
}

func showNodeImage(i ec2.CustomImage) operator.NodeImage {
	return operator.NodeImage{
		ID: i.ID, Name: i.Name, Kubernetes: i.Minor, ReleaseVersion: i.Image().ReleaseVersion, Architecture: i.Arch, Preloaded: i.Preloaded,
	}
}
