package image

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"time"

	"github.com/distribution/reference"
	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/host/image/pullcache"
)

// Remote is where a node's pull goes if the image is neither loaded nor a system image.
type Remote struct {
	// ECR serves the registries for which IsECR is true, and the requests that name no registry.
	// The pull-through cache serves the others.
	ECR   http.Handler
	IsECR func(registry string) bool
	// Routes may be nil, and then every node reaches every registry.
	Routes Routes
}

// Routes knows what a node's subnet can reach.
type Routes interface {
	// CheckPull returns nil if the machine at this address has a way to ECR, or else to the internet.
	// It is asked about cached images too. Its error's text goes to the pod's events.
	CheckPull(ctx context.Context, from netip.Addr, ecr bool) error
}

// reaches refuses the request itself if it returns false.
func (reg registry) reaches(w http.ResponseWriter, r *http.Request, ecr bool) bool {
	if reg.remote.Routes == nil {
		return true
	}
	source, _ := netip.ParseAddrPort(r.RemoteAddr)
	err := reg.remote.Routes.CheckPull(r.Context(), source.Addr().Unmap(), ecr)
	if err != nil {
		deny(w, err)
	}
	return err == nil
}

func (reg registry) serveECR(w http.ResponseWriter, r *http.Request) {
	if reg.reaches(w, r, true) {
		reg.remote.ECR.ServeHTTP(w, r)
	}
}

func (reg registry) servePublic(w http.ResponseWriter, r *http.Request, p pull) {
	if !reg.reaches(w, r, false) {
		return
	}
	source := pullcache.Source{Registry: reference.Domain(p.name), Path: reference.Path(p.name)}
	var hasLogin bool
	source.Login.Username, source.Login.Password, hasLogin = r.BasicAuth()

	switch o, err := reg.fetch(r.Context(), source, p); {
	case errors.Is(err, pullcache.ErrUnknown):
		refuseUnknown(w, p)
	case errors.Is(err, pullcache.ErrLogin) && !hasLogin:
		// This makes containerd send the pod's image pull secret, if it has one.
		w.Header().Set("WWW-Authenticate", `Basic realm="slipway"`)
		refuse(w, http.StatusUnauthorized, "UNAUTHORIZED", err.Error())
	case err != nil:
		deny(w, err)
	default:
		defer o.Close() //nolint:errcheck // read only
		w.Header().Set("Content-Type", o.MediaType)
		w.Header().Set("Docker-Content-Digest", o.Digest.String())
		http.ServeContent(w, r, "", time.Time{}, o)
	}
}

func (reg registry) fetch(ctx context.Context, source pullcache.Source, p pull) (pullcache.Object, error) {
	if p.manifest {
		return reg.cache.Manifest(ctx, source, p.ref)
	}
	return reg.cache.Blob(ctx, source, digest.Digest(p.ref))
}
