package image

import (
	"runtime"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestASystemImageStandsInOnlyForItsOwnRelease(t *testing.T) {
	opts, img := newOptions(t), pinned.KarpenterImage()
	s, upstream := check.Must(Open(opts)), img.Upstream+":"+img.Component.Version
	_, err := pullImage(s, img.Reference())
	check.ErrorSays(t, err, "components install --with karpenter")
	_, err = pullImage(s, upstream)
	check.ErrorSays(t, err, "not in the image cache")

	install(opts, img.Component, img.Programs...)
	wantServed(t, s, upstream, check.Must(pullImage(s, img.Reference())))
	for _, other := range []string{":1.13.0", ":" + img.Tag, "@sha256:" + strings.Repeat("a", 64)} {
		_, err = pullImage(s, img.Upstream+other)
		check.ErrorSays(t, err, "--offline")
	}

	loaded := newImage(runtime.GOARCH)
	load(t, s, ociLayout(t, upstream, loaded).tar())
	wantServed(t, s, upstream, loaded)
}
