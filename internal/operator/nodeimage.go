package operator

import (
	"context"
	"net/http"
	"net/url"
)

// NodeImage is a custom node image.
type NodeImage struct {
	ID             string   `json:"id"`
	Name           string   `json:"name"`
	Kubernetes     string   `json:"kubernetes"`     // the minor version
	ReleaseVersion string   `json:"releaseVersion"` // begins with the kubelet's version
	Architecture   string   `json:"architecture"`
	Preloaded      []string `json:"preloaded"` // names of loaded container images
}

// NodeImageRegistry is the part of a Backend that keeps custom node images.
type NodeImageRegistry interface {
	// RegisterNodeImage fills in the id and the release version. What it preloads must be loaded already.
	RegisterNodeImage(ctx context.Context, image NodeImage) (NodeImage, error)

	// NodeImages lists the registered images, oldest first.
	NodeImages(ctx context.Context) ([]NodeImage, error)
}

// RegisterNodeImage adds a custom node image.
func (c *Client) RegisterNodeImage(ctx context.Context, image NodeImage) (NodeImage, error) {
	args := url.Values{"name": {image.Name}, "kubernetes": {image.Kubernetes}, "architecture": {image.Architecture}, "preloaded": image.Preloaded}
	return call[NodeImage](ctx, c, http.MethodPost, "node-images", args, nil)
}

// NodeImages lists the custom node images.
func (c *Client) NodeImages(ctx context.Context) ([]NodeImage, error) {
	return call[[]NodeImage](ctx, c, http.MethodGet, "node-images", nil, nil)
}

func (s server) registerNodeImage(r *http.Request) (NodeImage, error) {
	return s.backend.RegisterNodeImage(r.Context(), NodeImage{
		Name: arg(r, "name"), Kubernetes: arg(r, "kubernetes"), Architecture: arg(r, "architecture"), Preloaded: list(r.URL.Query()["preloaded"]),
	})
}

func (s server) nodeImages(r *http.Request) ([]NodeImage, error) {
	images, err := s.backend.NodeImages(r.Context())
	return list(images), err
}
