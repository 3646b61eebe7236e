package nodesync

import (
	"net/url"
	"time"
)

// Path is where the server answers a GET whose query is a Report with a List.
// A node outlives an upgrade of the server, so both only ever gain fields.
const Path = "/machine/v1/images"

// Hold is how long the server keeps a request open while the node has the current list.
const Hold = 25 * time.Second

const maxFailure = 1000 // bytes

// List is every image that a node should have.
type List struct {
	Version string  `json:"version"`
	Images  []Image `json:"images"`
}

// Image is one loaded image.
type Image struct {
	Repository string `json:"repository"`
	Tag        string `json:"tag,omitempty"`

	// Digests has first the one that the tag stands for. If that is
	// an index, the digest of this host's manifest follows.
	Digests []string `json:"digests"`
}

// Report tells the server how the node's last pass went.
type Report struct {
	Version string // of the list; empty before the first pass
	Failure string // empty if the node has all its images
}

// ParseReport reads a request's query.
func ParseReport(query url.Values) Report {
	return Report{Version: query.Get("version"), Failure: shorten(query.Get("failure"))}
}

func (r Report) query() string {
	return url.Values{"version": {r.Version}, "failure": {shorten(r.Failure)}}.Encode()
}

func shorten(failure string) string { return failure[:min(len(failure), maxFailure)] }
