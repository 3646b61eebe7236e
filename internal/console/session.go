package console

import (
	"net/http"

	"github.com/slipway-k8s/slipway/internal/store"
)

func (c console) cookieName() string { return "slipway-console-" + digest(c.Installation)[:8] }

func (c console) setCookie(w http.ResponseWriter, r *http.Request, session string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: c.cookieName(), Value: session, Path: Prefix, MaxAge: maxAge, HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteStrictMode,
	})
}

// session returns the request's session, or "" if it has none that holds.
func (c console) session(r *http.Request) (string, error) {
	for _, cookie := range r.CookiesNamed(c.cookieName()) {
		ok, err := store.Load(r.Context(), c.DB, func(tx *store.Tx) (bool, error) { return valid(tx, sessionTicket, cookie.Value) })
		if err != nil {
			return "", err
		}
		if ok {
			return cookie.Value, nil
		}
	}
	return "", nil
}

// private lets only a signed-in browser through.
func (c console) private(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch session, err := c.session(r); {
		case err != nil:
			c.unavailable(w, err)
		case session == "":
			c.askToSignIn(w, "Sign in to Slipway")
		default:
			next(w, r)
		}
	}
}

func (c console) askToSignIn(w http.ResponseWriter, title string) {
	c.render(w, http.StatusUnauthorized, page{Template: "sign-in", Title: title})
}

// unavailable keeps the cause from a caller who may not be signed in.
func (c console) unavailable(w http.ResponseWriter, err error) {
	c.Log.Warn("checking a console session", "error", err)
	http.Error(w, "The server's database does not answer; try again.", http.StatusServiceUnavailable)
}

func (c console) signIn(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodHead || r.Header.Get("Sec-Purpose") != "" {
		http.Error(w, "A preview would use up the link.", http.StatusForbidden)
		return
	}
	session, err := redeem(r.Context(), c.DB, r.URL.Query().Get("token"))
	if err == nil && session != "" {
		c.setCookie(w, r, session, int(sessionLifetime.Seconds()))
	} else if err == nil {
		session, err = c.session(r) // a browser may restore the tab of a link that it has used
	}
	switch {
	case err != nil:
		c.unavailable(w, err)
	case session == "":
		c.askToSignIn(w, "This link has expired or has been used")
	default:
		http.Redirect(w, r, Prefix, http.StatusSeeOther)
	}
}

func (c console) signOut(w http.ResponseWriter, r *http.Request) {
	session, err := c.session(r)
	if err == nil {
		err = c.DB.Write(r.Context(), func(tx *store.Tx) error { return tickets.Delete(tx, digest(session)) })
	}
	if err != nil {
		c.unavailable(w, err)
		return
	}
	c.setCookie(w, r, "", -1)
	http.Redirect(w, r, Prefix, http.StatusSeeOther)
}
