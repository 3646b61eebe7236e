package gateway

import (
	"context"
	"net/http"
)

// Admit says whether a request may reach a service at all, whoever signed it. An *api.Error refuses it.
type Admit func(r *http.Request, service string) error

type admitKey struct{}

// Behind is the gateway as a network sees it from which not every service can be reached.
func (g *Gateway) Behind(admit Admit) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), admitKey{}, admit)))
	})
}

func (x *exchange) admit() error {
	if admit, ok := x.http.Context().Value(admitKey{}).(Admit); ok {
		return admit(x.http, x.record.Service)
	}
	return nil
}
