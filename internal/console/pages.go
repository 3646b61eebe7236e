package console

import (
	"errors"
	"net/http"

	"github.com/slipway-k8s/slipway/internal/store"
)

// page is what the templates are given. Each reads the part that bears its name.
type page struct {
	Template string
	Title    string
	Section  string   // of the top bar; empty for a browser that is not signed in
	Cluster  *Cluster // set on a cluster's pages

	Clusters []Cluster
	Rollouts []Rollout
	Access   Access
	Addons   Addons
	Logs     logPage
	Findings Findings
	Calls    []Call
	Filter   CallFilter
	Call     Call
	Problem  string
}

const (
	clustersSection = "clusters"
	callsSection    = "calls"
)

type view func(*http.Request) (page, error)

func (c console) serve(show view) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		p, err := show(r)
		status := http.StatusOK
		if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrBadText) {
			status, p = http.StatusNotFound, page{Title: "Nothing is here", Problem: "It may have been deleted, or the address is mistyped."}
		} else if err != nil {
			status, p = http.StatusServiceUnavailable, page{Title: "The server cannot show this now", Problem: err.Error()}
		}
		if err != nil {
			p.Template, p.Section = "problem", "problem"
		}
		c.render(w, status, p)
	}
}

func (c console) clusters(r *http.Request) (page, error) {
	all, err := c.Source.Clusters(r.Context())
	return page{Template: "clusters", Title: "Clusters", Section: clustersSection, Clusters: all}, err
}

// ofCluster is a tab of the cluster that the path names.
func (c console) ofCluster(template, tab string, fill func(*http.Request, *page) error) view {
	return func(r *http.Request) (page, error) {
		cluster, err := c.Source.Cluster(r.Context(), r.PathValue("id"))
		if err != nil {
			return page{}, err
		}
		p := page{Template: template, Title: tab + " · " + cluster.Name, Section: clustersSection, Cluster: &cluster}
		err = fill(r, &p)
		return p, err
	}
}

func (c console) picture(r *http.Request, p *page) error {
	*p.Cluster = c.Source.Observe(r.Context(), *p.Cluster)
	return nil
}

func (c console) rollouts(r *http.Request, p *page) (err error) {
	p.Rollouts, err = c.Source.Rollouts(r.Context(), p.Cluster.ID)
	return err
}

func (c console) access(r *http.Request, p *page) (err error) {
	p.Access, err = c.Source.Access(r.Context(), p.Cluster.ID)
	return err
}

func (c console) addons(r *http.Request, p *page) (err error) {
	p.Addons, err = c.Source.Addons(r.Context(), p.Cluster.ID)
	return err
}

func (c console) findings(r *http.Request, p *page) (err error) {
	p.Findings, err = c.Source.Findings(r.Context(), p.Cluster.ID)
	return err
}

func (c console) calls(r *http.Request) (page, error) {
	filter := CallFilter(r.URL.Query().Get("show"))
	if filter != AllCalls && filter != Changes && filter != Denials {
		return page{}, store.ErrNotFound
	}
	all, err := c.Source.Calls(r.Context(), filter)
	return page{Template: "calls", Title: "API calls", Section: callsSection, Calls: all, Filter: filter}, err
}

func (c console) call(r *http.Request) (page, error) {
	call, err := c.Source.Call(r.Context(), r.PathValue("id"))
	return page{Template: "call", Title: call.Name(), Section: callsSection, Call: call}, err
}
