// Package console is the web console: pages that show an installation and change nothing in it.
// The server renders every page whole. A small script fetches it again and patches in what differs.
package console

import (
	"context"
	"embed"
	"log/slog"
	"net/http"

	"github.com/slipway-k8s/slipway/internal/store"
)

// Prefix is where the console lives on the server's port.
const Prefix = "/console/"

// Source is what the pages show. Its methods return store.ErrNotFound for an unknown id. A cluster
// that does not answer is no error: the result then says so, and has what the store knows.
type Source interface {
	// Clusters and Cluster read only the store, so no cluster can slow them.
	Clusters(ctx context.Context) ([]Cluster, error)
	Cluster(ctx context.Context, id string) (Cluster, error)
	// Observe adds what the cluster itself says of its members, nodes and pods.
	Observe(ctx context.Context, c Cluster) Cluster

	// Rollouts lists the latest first.
	Rollouts(ctx context.Context, clusterID string) ([]Rollout, error)
	Access(ctx context.Context, clusterID string) (Access, error)
	Addons(ctx context.Context, clusterID string) (Addons, error)
	Log(ctx context.Context, clusterID string, of LogSubject, stream string) (Log, error)
	Findings(ctx context.Context, clusterID string) (Findings, error)

	// Calls lists the latest first.
	Calls(ctx context.Context, which CallFilter) ([]Call, error)
	// Call has the explanation that `slipway why` gives.
	Call(ctx context.Context, requestID string) (Call, error)
}

// Config is what the console is made from.
type Config struct {
	DB     *store.DB
	Source Source
	Log    *slog.Logger
	// Installation tells this cookie from that of another server on the same host: cookies ignore ports.
	Installation string
	// OwnHost reports whether a name or an address, without a port, is this server's.
	OwnHost func(host string) bool
}

type console struct{ Config }

//go:embed assets
var assets embed.FS

// Handler serves everything under Prefix.
func Handler(config Config) http.Handler {
	c := console{config}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+Prefix+"assets/{name}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, assets, "assets/"+r.PathValue("name"))
	})
	mux.HandleFunc("GET "+Prefix+"sign-in", c.signIn)
	mux.Handle("POST "+Prefix+"sign-out", c.private(c.signOut))
	for path, show := range map[string]view{
		"{$}":                    c.clusters,
		"clusters/{id}":          c.ofCluster("picture", "Overview", c.picture),
		"clusters/{id}/rollouts": c.ofCluster("rollouts", "Rollouts", c.rollouts),
		"clusters/{id}/access":   c.ofCluster("access", "Access", c.access),
		"clusters/{id}/addons":   c.ofCluster("addons", "Add-ons", c.addons),
		"clusters/{id}/logs":     c.ofCluster("logs", "Logs", c.logs),
		"clusters/{id}/findings": c.ofCluster("findings", "Findings", c.findings),
		"calls":                  c.calls,
		"calls/{id}":             c.call,
		"":                       func(*http.Request) (page, error) { return page{}, store.ErrNotFound },
	} {
		mux.Handle("GET "+Prefix+path, c.private(c.serve(show)))
	}
	return c.guard(mux)
}
