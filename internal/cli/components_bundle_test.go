package cli

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/host/component"
)

func TestABundleMustHoldWhatTheFlagsName(t *testing.T) {
	dir, bundle := t.TempDir(), filepath.Join(t.TempDir(), "empty.tar.zst")
	cache, err := component.Open(component.Options{Dir: dir, Offline: true})
	if err != nil {
		t.Fatal(err)
	}
	if err := replaceFile(bundle, func(w io.Writer) error { return cache.WriteBundle(t.Context(), w, nil) }); err != nil {
		t.Fatal(err)
	}
	install := "components install --cache-dir " + dir + " --from " + bundle
	if _, err := run(t, install); err != nil {
		t.Fatal(err)
	}
	for _, flag := range []string{"--kubernetes 1.34", "--with karpenter"} {
		if _, err := run(t, install+" "+flag); err == nil || !strings.Contains(err.Error(), "does not hold") {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}
