package api_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

var scope = api.NewScope("111122223333", "us-east-1")

func itself(s string) string { return s }

func TestPagesHoldEveryItemOnceInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOfDistinct(rapid.StringN(0, 20, -1), itself).Draw(t, "items")
		listing := api.Listing{Name: "things", Limit: rapid.IntRange(1, 5).Draw(t, "limit"), Invalid: api.InvalidParameter}
		var all []string
		for more := true; more; more = listing.Token != "" {
			page, next, err := api.Page(scope, listing, items, itself)
			if err != nil || len(page) > listing.Limit {
				t.Fatalf("got %q, %v", page, err)
			}
			all, listing.Token = append(all, page...), next
		}
		if want := slices.Sorted(slices.Values(items)); !slices.Equal(all, want) {
			t.Fatalf("got %q, want %q", all, want)
		}
	})
}

func TestATokenWorksOnlyWhereItWasIssued(t *testing.T) {
	items := []string{"a", "b"}
	_, token, err := api.Page(scope, api.Listing{Name: "things", Limit: 1}, items, itself)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		scope          api.Scope
		listing, token string
	}{
		"another account": {api.NewScope("444455556666", scope.Region), "things", token},
		"another Region":  {api.NewScope(scope.Account, "eu-west-1"), "things", token},
		"another listing": {scope, "others", token},
		"cut short":       {scope, "things", token[:8]},
		"oversized":       {scope, "things", strings.Repeat("A", 5000)},
	} {
		_, _, err := api.Page(c.scope, api.Listing{Name: c.listing, Token: c.token, Limit: 1, Invalid: api.InvalidParameter}, items, itself)
		if !api.InvalidParameter.Is(err) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
