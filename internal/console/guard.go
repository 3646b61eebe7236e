package console

import (
	"net/http"
	"net/url"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// guard refuses what another site makes a browser send, also under a name that it has pointed at this server.
func (c console) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		switch {
		// Any port will do, as one may be forwarded here.
		case !c.OwnHost((&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "The Host header is not a name of this server. Use the link from `slipway console --url`, or give the name to `slipway serve --public-host`.", http.StatusMisdirectedRequest)
		case crossSite(r):
			http.Error(w, "The console refuses requests that come from another site. Paste its address into the address bar.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// crossSite is stricter than http.CrossOriginProtection, which lets every GET pass. SameSite cookies
// are not enough either: to a browser, every other port of this host is the same site.
func crossSite(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none"
	}
	// Browsers leave that header out over plain HTTP, except to loopback.
	for _, header := range []string{"Origin", "Referer"} {
		if value := r.Header.Get(header); value != "" {
			if from, err := url.Parse(value); err != nil || from.Host != r.Host {
				return true
			}
		}
	}
	return false
}
