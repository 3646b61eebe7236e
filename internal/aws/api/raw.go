package api

import (
	"io"
	"net/http"
)

// Raw is a service that reads and writes its own HTTP. Only S3 is one: its bodies stream, and the SDK has no schemas for it.
type Raw struct {
	Operations []string
	// Serve answers a request whose signature holds. If it returns an error, it has written no status.
	Serve func(w http.ResponseWriter, r *http.Request, x Exchange) error
}

// Exchange is what the gateway does for one request to a Raw service.
type Exchange interface {
	// Describe names the request in its record. The parameters hold no secret.
	Describe(operation string, readOnly bool, parameters map[string]string)
	// Body decodes the request's body. Only its io.EOF says that the signer sent these bytes.
	Body() io.Reader
	// Trailer returns a header that followed the body, once that has been read.
	Trailer(name string) string
	// Read runs a command on a snapshot.
	Read(command func(*Call) error) error
	// Write runs a command and journals the request with it. A request does so at most once.
	Write(command func(*Call) error) error
}
