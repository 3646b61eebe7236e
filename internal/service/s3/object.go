package s3

import (
	"cmp"
	"encoding/hex"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	metadataPrefix = "x-amz-meta-"
	maxMetadata    = 2 << 10
	ownerControl   = "bucket-owner-full-control"
)

var (
	aclNotSupported  = api.Code{Name: "AccessControlListNotSupported", Status: http.StatusBadRequest}
	metadataTooLarge = api.Code{Name: "MetadataTooLarge", Status: http.StatusBadRequest}

	// contentHeaders are stored with an object, and a GET may override them.
	contentHeaders = []string{"Cache-Control", "Content-Disposition", "Content-Encoding", "Content-Language", "Content-Type", "Expires"}
)

// summary is what a listing shows of an object.
type summary struct {
	Bucket       string    `db:"bucket"`
	Key          string    `db:"object_key"`
	Size         int64     `db:"size"`
	ETag         string    `db:"etag"` // with its quotes
	Modified     time.Time `db:"modified"`
	Algorithm    algorithm `db:"algorithm"` // empty if it has no checksum
	ChecksumType string    `db:"checksum_type"`
}

type object struct {
	summary
	Checksum string            `db:"checksum"`
	Headers  map[string]string `db:"headers"`
	Bodies   []body            `db:"bodies"`
}

var (
	summaries = store.NewTable[summary]("s3_objects", "bucket", "object_key")
	objects   = store.NewTable[object]("s3_objects", "bucket", "object_key")
)

func quoted(sum []byte, suffix string) string { return `"` + hex.EncodeToString(sum) + suffix + `"` }

// wholeObject is an object that came in one piece.
func wholeObject(bucket, key string, b body, d *digest, headers map[string]string) object {
	return object{
		summary:  summary{Bucket: bucket, Key: key, Size: b.Size, ETag: quoted(d.md5.Sum(nil), ""), Algorithm: d.algorithm, ChecksumType: fullObject},
		Checksum: encodeSum(d.checksum.Sum(nil)), Headers: headers, Bodies: []body{b},
	}
}

// replace makes o the object at its key.
func replace(c *api.Call, o object) error {
	if err := remove(c, o.Bucket, o.Key); err != nil {
		return err
	}
	o.Modified = c.Now.Truncate(time.Second) // as in a header, so that a listing agrees
	return objects.Insert(c.Tx, o)
}

func remove(c *api.Call, bucket, key string) error {
	old, err := objects.Get(c.Tx, bucket, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if err := loosen(c.Tx, c.Now, old.Bodies...); err != nil {
		return err
	}
	return objects.Delete(c.Tx, bucket, key)
}

// attributes returns the headers to store with a new object.
func (r *request) attributes() (map[string]string, error) {
	if acl := r.header.Get("X-Amz-Acl"); acl != "" && acl != "private" && acl != ownerControl {
		return nil, aclNotSupported.Errorf("The bucket does not allow ACLs")
	}
	headers, size := map[string]string{}, 0
	for name, values := range r.header {
		if name == "Content-Encoding" {
			values = slices.DeleteFunc(strings.Split(strings.Join(values, ","), ","), func(s string) bool { return strings.TrimSpace(s) == "aws-chunked" })
		}
		value := strings.TrimSpace(strings.Join(values, ","))
		if own, ok := strings.CutPrefix(strings.ToLower(name), metadataPrefix); ok {
			headers[metadataPrefix+own], size = value, size+len(own)+len(value)
		} else if value != "" && slices.Contains(contentHeaders, name) {
			headers[name] = value
		}
	}
	if size > maxMetadata {
		return nil, metadataTooLarge.Errorf("Your metadata headers exceed the maximum allowed metadata size of %d bytes.", maxMetadata)
	}
	headers["Content-Type"] = cmp.Or(headers["Content-Type"], "binary/octet-stream")
	return headers, r.only("x-amz-storage-class", "STANDARD")
}

// checkWriteConditions holds a write to If-Match and If-None-Match.
func (r *request) checkWriteConditions(c *api.Call, b bucket) error {
	match, noneMatch := r.header.Get("If-Match"), r.header.Get("If-None-Match")
	if match == "" && noneMatch == "" {
		return nil
	}
	if err := r.only("If-None-Match", "*"); err != nil {
		return err
	}
	if match != "" {
		if err := r.permit(c, b, "s3:GetObject", r.key, r.conditionKeys()...); err != nil {
			return err
		}
	}
	switch old, err := summaries.Get(c.Tx, r.bucket, r.key); {
	case errors.Is(err, store.ErrNotFound) && match != "":
		return errNoSuchKey()
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil:
		return err
	case noneMatch != "" || !matchesETag(match, old.ETag):
		return errPrecondition()
	}
	return nil
}

func errNoSuchKey() error { return noSuchKey.Errorf("The specified key does not exist.") }

func errPrecondition() error {
	return preconditionFailed.Errorf("At least one of the pre-conditions you specified did not hold")
}

func (r *request) putObject() error {
	// A caller without the right stores nothing, and with Expect: 100-continue sends nothing.
	if _, err := r.read("s3:PutObject"); err != nil {
		return err
	}
	headers, err := r.attributes()
	if err != nil {
		return err
	}
	d, err := r.newDigest("")
	if err != nil {
		return err
	}
	return r.receive(d, func(a *arrival) error {
		o := wholeObject(r.bucket, r.key, a.body, d, headers)
		err := r.write("s3:PutObject", func(c *api.Call, b bucket) error {
			if err := r.checkWriteConditions(c, b); err != nil {
				return err
			}
			if err := a.settle(c.Tx, c.Now); err != nil {
				return err
			}
			return replace(c, o)
		})
		if err == nil {
			r.w.Header().Set("ETag", o.ETag)
			o.sendChecksum(r.w.Header())
		}
		return err
	})
}

func (o object) sendChecksum(h http.Header) {
	if o.Algorithm != "" {
		h.Set(o.Algorithm.header(), o.Checksum)
		h.Set("X-Amz-Checksum-Type", o.ChecksumType)
	}
}
