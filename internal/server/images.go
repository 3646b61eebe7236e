package server

import (
	"context"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/ecrname"
	"github.com/slipway-k8s/slipway/internal/aws/sigv4"
	"github.com/slipway-k8s/slipway/internal/host/image"
	"github.com/slipway-k8s/slipway/internal/host/image/pullcache"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/server/datadir"
	"github.com/slipway-k8s/slipway/internal/service/ecr"
)

func (s *server) wireECR(ctx context.Context) (err error) {
	s.ecr, err = ecr.Open(ctx, ecr.Config{
		DB: s.db, Now: s.clock.Now, IAM: s.iam, Journal: s.journal, Log: s.Log,
		Dir: s.dir.File(datadir.Registry), Address: s.installation.publicAddress(),
	})
	if err != nil {
		return err
	}
	s.apis, s.loops = append(s.apis, s.ecr.API()), append(s.loops, s.ecr.Run)
	return nil
}

// registryHosts lists what an image's name may start with if it was pushed to this server's port.
func (i installation) registryHosts() []string {
	var hosts []string
	for _, host := range []string{i.publicHost, i.localAddress().Addr().String(), "localhost", "127.0.0.1"} {
		hosts = append(hosts, net.JoinHostPort(host, strconv.Itoa(int(i.listening.Port()))))
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// nodeRegistry is the registry that machines see.
func (s *server) nodeRegistry(network string) http.Handler {
	return s.images.Handler(image.Remote{Routes: vpcRoutes{s.db, network}, ECR: s.ecr.Registry(), IsECR: func(registry string) bool {
		// What the operator has configured is a registry on the real AWS, such as one of EKS's own.
		_, configured := s.Registries[registry]
		_, onAWS := ecrname.ParseHost(registry)
		return (onAWS && !configured) || s.installation.ownHost(registry)
	}})
}

// signedForAWS reports whether a request is for the gateway whatever its path: some forwarded
// services have paths under /v2/, and an S3 bucket may have any name.
func signedForAWS(r *http.Request) bool {
	_, err := sigv4.Parse(r)
	return err == nil
}

func (b backend) Images(context.Context) ([]operator.StoredImage, error) {
	var images []operator.StoredImage
	for _, l := range b.images.ListLoaded() {
		images = append(images, operator.StoredImage{Image: operator.Image{Name: l.Name, Digest: l.Digest}, Source: operator.Loaded, Size: l.Size, Complete: true})
	}
	return append(images, cachedImages(b.images.ListCached())...), nil
}

func (b backend) PruneImages(_ context.Context, unusedFor time.Duration) (operator.Pruned, error) {
	removed, freed, err := b.images.Prune(unusedFor)
	return operator.Pruned{Images: cachedImages(removed), Freed: freed}, err
}

func cachedImages(cached []pullcache.Image) []operator.StoredImage {
	images := make([]operator.StoredImage, len(cached))
	for i, c := range cached {
		images[i] = operator.StoredImage{
			Image: operator.Image{Name: c.Name, Digest: c.Digest.String()}, Source: operator.Cached,
			Size: c.Size, Complete: c.Complete, LastUsed: c.LastUsed,
		}
		if c.Private {
			images[i].Source = operator.CachedPrivate
		}
	}
	return images
}
