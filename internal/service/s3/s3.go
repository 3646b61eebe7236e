// Package s3 is enough of Amazon S3 to be a destination: buckets, their policies, and objects.
// Bodies are rows, so a key is never a path and every server that shares the database can read them.
package s3

import (
	"embed"
	"log/slog"
	"net/http"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds the tables of buckets, objects and their bodies.
var Schema = store.Schema{Name: "s3", Files: migrations}

// NoSuchBucket is the refusal of a call to a bucket that does not exist.
var NoSuchBucket = api.Code{Name: "NoSuchBucket", Status: http.StatusNotFound}

var (
	badDigest          = api.Code{Name: "BadDigest", Status: http.StatusBadRequest}
	entityTooLarge     = api.Code{Name: "EntityTooLarge", Status: http.StatusBadRequest}
	invalidRequest     = api.Code{Name: "InvalidRequest", Status: http.StatusBadRequest}
	malformedXML       = api.Code{Name: "MalformedXML", Status: http.StatusBadRequest}
	methodNotAllowed   = api.Code{Name: "MethodNotAllowed", Status: http.StatusMethodNotAllowed}
	noSuchKey          = api.Code{Name: "NoSuchKey", Status: http.StatusNotFound}
	preconditionFailed = api.Code{Name: "PreconditionFailed", Status: http.StatusPreconditionFailed}
)

// IAM is what S3 needs of it.
type IAM interface {
	AuthorizeResource(c *api.Call, a iam.ResourceAccess) error
	BindResourcePolicy(tx *store.Tx, document string, invalid api.Code) (map[string]string, error)
}

// Config is what the service is made from.
type Config struct {
	DB  *store.DB
	Now func() time.Time // the service clock
	Log *slog.Logger
	IAM IAM
	// Hosts are the server's own names. BUCKET.HOST and BUCKET.s3.HOST address a bucket.
	Hosts []string
}

// Service is S3.
type Service struct{ config Config }

// New makes the service. Run frees the space of what has been deleted.
func New(config Config) *Service { return &Service{config} }

// API is S3 for the gateway.
func (s *Service) API() api.Service {
	raw := &api.Raw{Serve: s.serve}
	for _, op := range operations {
		raw.Operations = append(raw.Operations, op.name)
	}
	return api.Service{Name: "s3", Raw: raw, Quotas: []api.Quota{bucketQuota}}
}
