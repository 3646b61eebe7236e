package pullcache

import (
	"slices"
	"strings"
	"testing"
)

// FuzzUpstream reads a text as what a registry sends, and as a --registry-mirror.
func FuzzUpstream(f *testing.F) {
	for _, seed := range []string{
		`{"schemaVersion":2,"config":{"digest":"a"},"layers":[{"digest":"b","urls":["c"]}]}`,
		`{"schemaVersion":2,"manifests":[{"digest":"a","platform":{"os":"linux","architecture":"amd64"}},null]}`,
		"index.docker.io=https://mirror.example.test/a",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if m, err := parseManifest([]byte(text)); err == nil {
			_, isIndex := m.forThisHost()
			if !slices.Contains(manifestTypes, m.MediaType) || len(m.blobs()) > 1+len(m.Layers) || isIndex && len(m.Manifests) == 0 {
				t.Errorf("%s is read as %+v", text, m)
			}
		}
		registries, _ := ReadRegistries("", []string{text})
		for name, upstream := range registries {
			if u := upstream.Mirror; strings.Contains(name, "/") || u.User != nil || !strings.HasPrefix(u.String(), "http") {
				t.Errorf("%q sends %s to %s", text, name, u)
			}
		}
	})
}
