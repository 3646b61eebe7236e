package issuer_test

import (
	"crypto/sha1"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/slipway-k8s/slipway/internal/kube/pki"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/idtoken/idtokentest"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/issuer"
	"github.com/slipway-k8s/slipway/internal/service/eks/node/nodetest"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const address = "slipway.test:4566"

// start gives the cluster a current key, one replaced a day ago and one replaced two days ago.
func start(t *testing.T) (config issuer.Config, url string) {
	s := nodetest.New(t)
	s.Serve(t, cluster.Hooks{})
	url = "https://" + address + issuer.Prefix + s.Cluster.ID
	for serial, replaced := range []time.Time{time.Now().Add(-48 * time.Hour), time.Now().Add(-24 * time.Hour), {}} {
		der := check.Must(x509.MarshalPKIXPublicKey(check.Must(pki.PublicKey(check.Must(pki.NewSigningKey())))))
		storetest.Write(t, s.DB, func(tx *store.Tx) error {
			return tx.Exec("INSERT INTO eks_signing_keys VALUES ($1, $2, $3, $3, 1, $4)", s.Cluster.ID, serial, der, replaced)
		})
	}
	storetest.Write(t, s.DB, func(tx *store.Tx) error { return tx.Exec("UPDATE eks_clusters SET issuer = $1", url) })
	return issuer.Config{DB: s.DB, Address: address, Chain: [][]byte{[]byte("leaf"), []byte("root")}}, url
}

func TestPublishesKeysUntilTheirTokensHaveExpired(t *testing.T) {
	config, url := start(t)
	ask := func(method, url string) *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		issuer.New(config).Handler().ServeHTTP(w, httptest.NewRequest(method, url, nil))
		return w
	}
	var discovery struct {
		Issuer string
		Keys   string `json:"jwks_uri"`
	}
	check.OK(t, json.NewDecoder(ask(http.MethodGet, url+"/.well-known/openid-configuration").Body).Decode(&discovery))
	var set jose.JSONWebKeySet
	check.OK(t, json.NewDecoder(ask(http.MethodGet, discovery.Keys).Body).Decode(&set))
	if discovery.Issuer != url || len(set.Keys) != 2 || !set.Keys[0].IsPublic() {
		t.Fatalf("got %+v with the keys %+v", discovery, set)
	}
	for target, want := range map[string]int{url + "/keys": 200, url: 404, url + "00/keys": 404, url + "%00/keys": 404} {
		if got := ask(http.MethodHead, target).Code; got != want {
			t.Errorf("HEAD %s gave %d, want %d", target, got, want)
		}
	}
}

type noNetwork struct{ t *testing.T }

func (n noNetwork) RoundTrip(r *http.Request) (*http.Response, error) {
	n.t.Errorf("%s was fetched", r.URL)
	return nil, http.ErrNotSupported
}

func TestOurIssuersNeedNoNetwork(t *testing.T) {
	config, url := start(t)
	config.Transport = noNetwork{t}
	s := issuer.New(config)
	if got := len(check.Must(s.Keys(t.Context(), url)).Keys); got != 2 {
		t.Fatalf("got %d keys, want 2", got)
	}
	for _, spelling := range []string{url, strings.Replace(url, ":4566", "", 1)} {
		if got, want := check.Must(s.Thumbprint(t.Context(), spelling)), fmt.Sprintf("%x", sha1.Sum([]byte("root"))); got != want {
			t.Errorf("%s has the thumbprint %s, want %s", spelling, got, want)
		}
		if keys := check.Must(s.Keys(t.Context(), spelling+"00")).Keys; len(keys) != 0 {
			t.Errorf("an unknown issuer has the keys %v", keys)
		}
		check.ErrorSays(t, check.ErrorOf(s.Thumbprint(t.Context(), spelling+"00")), "no cluster of this server")
	}

	config.Offline = true
	check.ErrorSays(t, check.ErrorOf(issuer.New(config).Keys(t.Context(), "https://idp.test")), "--offline")
	check.ErrorSays(t, check.ErrorOf(issuer.New(config).Thumbprint(t.Context(), "https://idp.test")), "--offline")
}

func TestForeignIssuers(t *testing.T) {
	config, _ := start(t)
	idp := idtokentest.Start(t)
	check.ErrorSays(t, check.ErrorOf(issuer.New(config).Keys(t.Context(), idp.URL)), "certificate")
	config.Transport = idp.Client().Transport
	s := issuer.New(config)
	check.Must(s.Keys(t.Context(), idp.URL))
	if keys := check.Must(s.Keys(t.Context(), idp.URL)).Keys; len(keys) != 1 || idp.Requests.Load() != 2 {
		t.Fatalf("got %d keys after %d requests, want 1 after one for each document", len(keys), idp.Requests.Load())
	}
	if got, want := check.Must(s.Thumbprint(t.Context(), idp.URL)), fmt.Sprintf("%x", sha1.Sum(idp.Certificate().Raw)); got != want {
		t.Errorf("got the thumbprint %s, want %s", got, want)
	}

	huge := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 2<<20)) }))
	defer huge.Close()
	check.ErrorSays(t, check.ErrorOf(s.Keys(t.Context(), huge.URL)), "larger than")
	plain := strings.Replace(idp.URL, "https", "http", 1)
	check.ErrorSays(t, check.ErrorOf(s.Keys(t.Context(), plain)), "not an https URL")
	check.ErrorSays(t, check.ErrorOf(s.Thumbprint(t.Context(), plain)), "not an https URL")
}
