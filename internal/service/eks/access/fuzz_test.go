package access

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/service/eks/access/idtoken"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
)

// FuzzTokens checks that of all texts only the sound ones pass for an executor's token or a sealed claim.
func FuzzTokens(f *testing.F) {
	secret, key := []byte("secret"), claim{keyClaim, "AKIA:a"}
	token, sealed := executor.Token(secret, 7), key.seal(secret, "ana")
	for _, seed := range []string{token, sealed, "eyJhbGciOiJSUzI1NiJ9.eyJpc3MiOiJhIiwiYXVkIjpbImIiXSwiZXhwIjoxfQ.YQ"} {
		f.Add(seed, "ana")
	}
	f.Fuzz(func(t *testing.T, text, username string) {
		if epoch, ok := executor.ParseToken(secret, text); ok != (text == token) || ok && epoch != 7 {
			t.Errorf("%q is the token of epoch %d: %t", text, epoch, ok)
		}
		if got, ok := unseal(secret, username, []string{text}); ok != (text == sealed && username == "ana") || ok && got != key {
			t.Errorf("%q proves %v of %q: %t", text, got, username, ok)
		}
		own := claim{oidcClaim, text}
		if got, ok := unseal(secret, username, []string{own.seal(secret, username)}); !ok || got != own {
			t.Errorf("%v came back as %v", own, got)
		}
		if parsed, err := idtoken.Parse(text); (parsed == nil) == (err == nil) {
			t.Errorf("%q gives %v and %v", text, parsed, err)
		}
	})
}
