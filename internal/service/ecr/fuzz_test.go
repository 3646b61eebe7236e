package ecr

import (
	"slices"
	"strings"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/slipway-k8s/slipway/internal/aws/ecrname"
)

// FuzzRegistryInput reads a text as a password, a repository's path and a manifest.
func FuzzRegistryInput(f *testing.F) {
	s := &Service{tokenKey: []byte("key")}
	password, layer := s.seal("e30"), `{"digest":"sha256:`+strings.Repeat("a", 64)+`","size":1}`
	for _, seed := range []string{password, "111122223333.dkr.ecr.us-east-1.amazonaws.com/a/b", `{"schemaVersion":2,"config":` + layer + `,"layers":[` + layer + `]}`} {
		f.Add(seed, ocispec.MediaTypeImageManifest)
	}
	f.Fuzz(func(t *testing.T, text, mediaType string) {
		if _, err := s.readToken(ecrname.User, text); (err == nil) != (text == password) {
			t.Errorf("the password %q gives %v", text, err)
		}
		if r, rest, found := ecrname.Cut(text); found && strings.TrimSuffix(r.Host()+"/"+rest, "/") != strings.TrimSuffix(text, "/") || !found && rest != text {
			t.Errorf("%q is %q in %v", text, rest, r)
		}
		// A digest becomes the name of a file.
		if m, err := parseManifest([]byte(text), mediaType); err == nil && slices.ContainsFunc(m.parts(), func(d ocispec.Descriptor) bool { return d.Digest.Validate() != nil }) {
			t.Errorf("accepted %s", text)
		}
	})
}
