package console

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const origin = "http://127.0.0.1:4566"

// pages maps each page to words that it has with the fixture, and without anything to show.
var pages = map[string]struct{ full, empty string }{
	"":                       {"Rolling out", "No clusters yet"},
	"clusters/SHOP":          {"CrashLoopBackOff", "This cluster has no machines"},
	"clusters/SHOP/rollouts": {"Waiting for the pods to leave i-2", "aws eks update-nodegroup-version --cluster-name shop"},
	"clusters/SHOP/access":   {"RoleBinding developers", "aws eks create-access-entry"},
	"clusters/SHOP/addons":   {"Short of pods", "aws eks create-addon"},
	"clusters/SHOP/logs":     {"line 509 of the log", "No logs"},
	"clusters/SHOP/findings": {"AnonymousAccessGranted", "aws guardduty create-detector"},
	"calls":                  {"eks:DescribeCluster", "No calls yet"},
	"calls?show=denials":     {`href="/console/calls/r1"`, "Nothing has been denied"},
	"calls/r1":               {"To allow it, add this statement", "slipway why r1"},
}

// browser calls one server's handler, and keeps its cookie.
type browser struct {
	t       *testing.T
	db      *store.DB
	handler http.Handler
	cookie  *http.Cookie
}

func newBrowser(t *testing.T, db *store.DB, source Source) *browser {
	return &browser{t: t, db: db, handler: Handler(Config{
		DB: db, Source: source, Log: slog.New(slog.NewTextHandler(t.Output(), nil)), Installation: "one",
		OwnHost: func(host string) bool { return host == "127.0.0.1" || host == "::1" },
	})}
}

func signedIn(t *testing.T, source Source) *browser {
	b := newBrowser(t, storetest.Open(t, Schema), source)
	b.expect(http.StatusSeeOther, b.link())
	return b
}

// link is relative to Prefix.
func (b *browser) link() string {
	link, err := NewLink(b.t.Context(), b.db)
	if err != nil {
		b.t.Fatal(err)
	}
	return strings.TrimPrefix(link, Prefix)
}

// send takes headers as pairs.
func (b *browser) send(method, path string, headers ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, origin+Prefix+path, nil), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	if host := r.Header.Get("Host"); host != "" {
		r.Host = host
	}
	if b.cookie != nil {
		r.AddCookie(b.cookie)
	}
	b.handler.ServeHTTP(w, r)
	if cookie, err := http.ParseSetCookie(w.Header().Get("Set-Cookie")); err == nil {
		b.cookie = cookie
	}
	return w
}

func (b *browser) expect(status int, path string, headers ...string) string {
	b.t.Helper()
	w := b.send(http.MethodGet, path, headers...)
	if w.Code != status {
		b.t.Fatalf("%q with %q: got %d, want %d: %.300s", path, headers, w.Code, status, w.Body)
	}
	return w.Body.String()
}

func TestEachPageShowsItsFactsOrWhatToDo(t *testing.T) {
	full, empty := signedIn(t, fixture{}), signedIn(t, fixture{empty: true})
	for path, want := range pages {
		if !strings.Contains(full.expect(http.StatusOK, path), want.full) {
			t.Errorf("%q lacks %q", path, want.full)
		}
		if !strings.Contains(empty.expect(http.StatusOK, path), want.empty) {
			t.Errorf("%q with nothing to show lacks %q", path, want.empty)
		}
	}
	for _, path := range []string{"clusters/GONE", "clusters/GONE/logs", "calls/r9", "calls?show=x", "elsewhere", "assets/none.css"} {
		full.expect(http.StatusNotFound, path)
	}
	if page := signedIn(t, fixture{err: errors.New("the disk is full")}).expect(http.StatusServiceUnavailable, ""); !strings.Contains(page, "the disk is full") {
		t.Errorf("a failure shows as %s", page)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = `"'><script>alert(1)</script><img src=x onerror=alert(1)>{{7}}` + "\x1b[2J\u202e\x00\xff"
	b := signedIn(t, fixture{extra: hostile})
	paths := []string{"clusters/SHOP/logs?" + url.Values{"pod": {hostile}, "search": {hostile}}.Encode()}
	for path := range pages {
		paths = append(paths, path)
	}
	for _, path := range paths {
		page := b.expect(http.StatusOK, path)
		for _, raw := range []string{"<script>", "<img src=x", `"'>`, "\x1b", "\u202e", "\x00", "\xff", "ZgotmplZ"} {
			if strings.Contains(page, raw) {
				t.Errorf("%q has %q", path, raw)
			}
		}
		if !strings.Contains(page, `&lt;script&gt;alert(1)&lt;/script&gt;&lt;img src=x onerror=alert(1)&gt;{{7}}\u001b[2J\u202e`) {
			t.Errorf("%q does not show the text", path)
		}
	}
}

func TestLogsShowTheLatestLinesThatMatch(t *testing.T) {
	b := signedIn(t, fixture{})
	if page := b.expect(http.StatusOK, "clusters/SHOP/logs"); strings.Count(page, `id="line-`) != LogLines || strings.Contains(page, "line 9 of") {
		t.Errorf("the page has %d lines", strings.Count(page, `id="line-`))
	}
	if page := b.expect(http.StatusOK, "clusters/SHOP/logs?search=LINE+9+"); strings.Count(page, `id="line-`) != 1 {
		t.Errorf("the search finds %d lines", strings.Count(page, `id="line-`))
	}
	if before, after := lastLines("a\nb\nb\n", ""), lastLines("b\r\nb\nc", ""); before[1] != after[0] || before[1].Key == before[2].Key {
		t.Errorf("as the tail moves, %q becomes %q", before, after)
	}
}

func TestNothingShowsWithoutASession(t *testing.T) {
	b := signedIn(t, fixture{})
	name := b.cookie.Name
	_, link, _ := strings.Cut(b.link(), "token=")
	for _, b.cookie = range []*http.Cookie{nil, {Name: name, Value: ""}, {Name: name, Value: "guess"}, {Name: name, Value: link}} {
		for path := range pages {
			if page := b.expect(http.StatusUnauthorized, path); strings.Contains(page, "shop") || !strings.Contains(page, "slipway console") {
				t.Errorf("%q shows %s", path, page)
			}
		}
		b.expect(http.StatusUnauthorized, "clusters/GONE")
	}
	b.expect(http.StatusOK, "assets/base.css")
}

func TestALinkWorksOnceAndOnEveryServer(t *testing.T) {
	storetest.OnBothEngines(t, func(t *testing.T, location string) {
		db := storetest.OpenAt(t, location, Schema)
		first, second := newBrowser(t, db, fixture{}), newBrowser(t, db, fixture{})
		link := first.link()
		first.send(http.MethodHead, link)
		first.expect(http.StatusForbidden, link, "Sec-Purpose", "prefetch")
		second.expect(http.StatusSeeOther, link)
		if c := second.cookie; !c.HttpOnly || c.SameSite != http.SameSiteStrictMode || c.Path != Prefix {
			t.Errorf("the cookie is %s", c)
		}
		second.expect(http.StatusSeeOther, link) // as it is signed in already
		first.expect(http.StatusUnauthorized, link)
		first.expect(http.StatusUnauthorized, "sign-in?token="+second.cookie.Value)
		first.expect(http.StatusUnauthorized, "sign-in?token=%00%ff")

		first.cookie = second.cookie
		first.expect(http.StatusOK, "")
		first.send(http.MethodPost, "sign-out")
		second.expect(http.StatusUnauthorized, "")

		var winners atomic.Int32
		var race sync.WaitGroup
		link = first.link()
		for range 4 {
			race.Go(func() {
				if newBrowser(t, db, fixture{}).send(http.MethodGet, link).Code == http.StatusSeeOther {
					winners.Add(1)
				}
			})
		}
		if race.Wait(); winners.Load() != 1 {
			t.Errorf("one link signed %d browsers in", winners.Load())
		}
	})
}

func TestLinksAndSessionsExpire(t *testing.T) {
	b := signedIn(t, fixture{})
	age := func(by time.Duration) {
		storetest.Write(t, b.db, func(tx *store.Tx) error {
			return tx.Exec("UPDATE console_tickets SET expires = expires - $1", by.Microseconds())
		})
	}
	link := b.link()
	age(linkLifetime)
	newBrowser(t, b.db, fixture{}).expect(http.StatusUnauthorized, link)
	b.expect(http.StatusOK, "")
	age(sessionLifetime - linkLifetime)
	b.expect(http.StatusUnauthorized, "")
	b.link()
	if n := storetest.Load(t, b.db, func(tx *store.Tx) (int, error) { return tickets.Count(tx, "") }); n != 1 {
		t.Errorf("%d tickets are stored, want only the new one", n)
	}
}

func TestOtherSitesAndHostsAreRefused(t *testing.T) {
	b := signedIn(t, fixture{})
	link := b.link()
	for _, c := range []struct {
		header, value string
		want          int
	}{
		{"Sec-Fetch-Site", "none", http.StatusOK},
		{"Sec-Fetch-Site", "same-origin", http.StatusOK},
		{"Sec-Fetch-Site", "same-site", http.StatusForbidden},
		{"Sec-Fetch-Site", "cross-site", http.StatusForbidden},
		{"Origin", origin, http.StatusOK},
		{"Origin", "http://127.0.0.1:8080", http.StatusForbidden},
		{"Origin", "null", http.StatusForbidden},
		{"Referer", origin + Prefix, http.StatusOK},
		{"Referer", "http://other.example/", http.StatusForbidden},
		{"Host", "[::1]:9000", http.StatusOK},
		{"Host", "other.example:4566", http.StatusMisdirectedRequest},
		{"Host", "127.0.0.1.other.example", http.StatusMisdirectedRequest},
	} {
		b.expect(c.want, "", c.header, c.value)
		if c.want != http.StatusOK {
			b.expect(c.want, link, c.header, c.value)
			b.send(http.MethodPost, "sign-out", c.header, c.value)
		}
	}
	if policy := b.send(http.MethodGet, "").Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}
	b.expect(http.StatusOK, "")
	newBrowser(t, b.db, fixture{}).expect(http.StatusSeeOther, link)
}
