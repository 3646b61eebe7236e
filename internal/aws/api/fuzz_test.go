package api_test

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// FuzzPageToken checks that a token leads past its key, in its own listing alone.
func FuzzPageToken(f *testing.F) {
	f.Add("a", "AAAAAAAAAAAAAAAAYQ")
	f.Add("\x00\xff", "=")
	scope := api.NewScope("111122223333", "us-east-1")
	f.Fuzz(func(t *testing.T, key, forged string) {
		key = key[:min(len(key), 1024)]
		_, token, err := api.Page(scope, api.Listing{Name: "a", Limit: 1}, []string{key, key + "a"}, func(s string) string { return s })
		if err != nil {
			t.Fatal(err)
		}
		if after, err := (api.Listing{Name: "a", Token: token}).After(scope); err != nil || after != key {
			t.Errorf("the token of %q leads past %q, %v", key, after, err)
		}
		for _, text := range []string{token, forged} {
			if _, err := (api.Listing{Name: "b", Token: text}).After(scope); (err == nil) != (text == "") {
				t.Errorf("another listing answers %q with %v", text, err)
			}
		}
	})
}
