package idtoken

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/internal/service/eks/access/idtoken/idtokentest"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type claims = idtokentest.Claims

func verify(t *testing.T, raw string, p Provider, keys *Keys, now time.Time) (User, error) {
	t.Helper()
	token, err := Parse(raw)
	if err != nil {
		return User{}, err
	}
	p.ClientID = idtokentest.ClientID
	return token.Verify(t.Context(), p, keys, now)
}

func TestClaimsBecomeAUser(t *testing.T) {
	issuer := idtokentest.Start(t)
	keys := NewKeys(issuer.Client())
	for _, c := range []struct {
		provider Provider
		claims   claims
		want     User
	}{
		{Provider{}, claims{"groups": "ignored"}, User{Name: issuer.URL + "#alice"}},
		{Provider{UsernamePrefix: "-"}, claims{"aud": []string{"other", idtokentest.ClientID}}, User{Name: "alice"}},
		{Provider{UsernamePrefix: "corp:"}, nil, User{Name: "corp:alice"}},
		{Provider{UsernameClaim: "email"}, claims{"email": "a@example.com", "email_verified": true}, User{Name: "a@example.com"}},
		{Provider{UsernamePrefix: "-", GroupsClaim: "g", GroupsPrefix: "corp:"}, claims{"g": []string{"a", "b"}}, User{"alice", []string{"corp:a", "corp:b"}}},
		{Provider{UsernamePrefix: "-", GroupsClaim: "g"}, claims{"g": "a"}, User{"alice", []string{"a"}}},
	} {
		c.provider.IssuerURL = issuer.URL
		got, err := verify(t, issuer.Token(c.claims), c.provider, keys, time.Now())
		if err != nil || !cmp.Equal(got, c.want) {
			t.Errorf("%+v: got %+v, %v; want %+v", c.provider, got, err, c.want)
		}
	}
	if n := issuer.Requests.Load(); n != 2 {
		t.Errorf("the issuer got %d requests, want one for discovery and one for its keys", n)
	}
}

func TestATokenWithWrongClaimsCausesNoRequest(t *testing.T) {
	issuer := idtokentest.Start(t)
	p := Provider{IssuerURL: issuer.URL, UsernameClaim: "email", GroupsClaim: "groups"}
	for words, c := range map[string]claims{
		"issuer is":             {"iss": issuer.URL + "/other"},
		"lacks the client id":   {"aud": "other"},
		"no expiry":             {"exp": nil},
		"expired":               {"exp": time.Now().Add(-time.Minute).Unix()},
		"not valid before":      {"nbf": time.Now().Add(time.Hour).Unix()},
		`no text claim "email"`: {},
		"not verified":          {"email": "a@example.com", "email_verified": []bool{true}},
		"neither a group":       {"email": "a@example.com", "groups": []int{1}},
		"longer than":           {"padding": strings.Repeat("x", MaxSize)},
		"malformed":             {"exp": "soon"},
	} {
		_, err := verify(t, issuer.Token(c), p, NewKeys(issuer.Client()), time.Now())
		check.ErrorSays(t, err, words)
	}
	p.RequiredClaims = map[string]string{"tenant": "blue"}
	_, err := verify(t, issuer.Token(claims{"tenant": "red"}), p, NewKeys(issuer.Client()), time.Now())
	check.ErrorSays(t, err, `"tenant" is "red", and must be "blue"`)
	_, err = Parse("eyJhbGciOiJub25lIn0.e30.")
	check.ErrorSays(t, err, "not a JWT with an RSA or ECDSA signature")
	if n := issuer.Requests.Load(); n != 0 {
		t.Errorf("the issuer got %d requests", n)
	}
}

func TestKeysFollowRotationAndOutlastAnOutage(t *testing.T) {
	issuer := idtokentest.Start(t)
	p, keys, now := Provider{IssuerURL: issuer.URL}, NewKeys(issuer.Client()), time.Now()
	old := issuer.Token(nil)
	if _, err := verify(t, old, p, keys, now); err != nil {
		t.Fatal(err)
	}
	issuer.Rotate()
	_, err := verify(t, issuer.Token(nil), p, keys, now)
	check.ErrorSays(t, err, "none of the issuer's keys")
	if n := issuer.Requests.Load(); n != 2 {
		t.Errorf("an unknown key made the issuer's requests %d at once", n)
	}
	_, err = verify(t, old, p, keys, now.Add(keyLifetime))
	check.ErrorSays(t, err, "none of the issuer's keys")
	issuer.Close()
	if _, err := verify(t, issuer.Token(nil), p, keys, now.Add(3*keyLifetime)); err != nil {
		t.Errorf("during an outage: %v", err)
	}
}

func TestAnIssuerThatMisbehavesIsRefused(t *testing.T) {
	signer := idtokentest.Start(t)
	for words, serve := range map[string]http.HandlerFunc{
		"status 302":       func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, signer.URL, http.StatusFound) },
		"larger than":      func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, maxDocument+1)) },
		"names the issuer": func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintf(w, `{"issuer":%q}`, signer.URL) },
		"not an https URL": func(w http.ResponseWriter, r *http.Request) {
			_, _ = fmt.Fprintf(w, `{"issuer":"https://%s","jwks_uri":"http://%[1]s/keys"}`, r.Host)
		},
	} {
		server := httptest.NewTLSServer(serve)
		_, err := verify(t, signer.Token(claims{"iss": server.URL}), Provider{IssuerURL: server.URL}, NewKeys(server.Client()), time.Now())
		check.ErrorSays(t, err, words)
		server.Close()
	}
	_, err := verify(t, signer.Token(nil), Provider{IssuerURL: signer.URL}, NewKeys(nil), time.Now())
	check.ErrorSays(t, err, "certificate")
	if n := signer.Requests.Load(); n != 0 {
		t.Errorf("another issuer got %d requests", n)
	}
}
