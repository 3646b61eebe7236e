package s3

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

var invalidRange = api.Code{Name: "InvalidRange", Status: http.StatusRequestedRangeNotSatisfiable}

// span is some of an object's bytes.
type span struct{ start, length int64 }

// parseRange ignores a header that is not one range of bytes, as S3 does.
func parseRange(header string, size int64) (want span, partial bool, err error) {
	bounds, isBytes := strings.CutPrefix(header, "bytes=")
	from, to, hasDash := strings.Cut(bounds, "-")
	first, noFirst := strconv.ParseUint(from, 10, 62)
	last, noLast := strconv.ParseUint(to, 10, 63)
	switch {
	case isBytes && from == "" && noLast == nil:
		want.length = min(int64(last), size)
		want.start = size - want.length
	case isBytes && hasDash && noFirst == nil && to == "":
		want = span{int64(first), size - int64(first)}
	case isBytes && noFirst == nil && noLast == nil && first <= last:
		want = span{int64(first), min(int64(last), size-1) + 1 - int64(first)}
	default:
		return span{0, size}, false, nil
	}
	if want.length <= 0 {
		return span{}, false, invalidRange.Errorf("The requested range is not satisfiable: the object has %d bytes.", size)
	}
	return want, true, nil
}

func matchesETag(list, etag string) bool {
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item == "*" || strings.Trim(item, `"`) == strings.Trim(etag, `"`) {
			return true
		}
	}
	return false
}

// unchanged judges an object by a header of ETags or, without that, by a header with a time.
func (o summary) unchanged(etags, since string) (unchanged, asked bool) {
	if etags != "" {
		return matchesETag(etags, o.ETag), true
	}
	t, err := http.ParseTime(since)
	return !o.Modified.After(t), err == nil
}

func (r *request) findObject() (o object, err error) {
	err = r.Read(func(c *api.Call) error {
		b, err := r.open(c, "s3:GetObject")
		if err != nil {
			return err
		}
		if o, err = objects.Get(c.Tx, b.Name, r.key); !errors.Is(err, store.ErrNotFound) {
			return err
		}
		// Only a caller who may list the bucket learns that a key is missing.
		if err := r.permit(c, b, "s3:ListBucket", "", api.NewKey("s3:prefix", r.key)); err != nil {
			return err
		}
		return errNoSuchKey()
	})
	return o, err
}

// getObject is also HeadObject.
func (r *request) getObject() error {
	o, err := r.findObject()
	if err != nil {
		return err
	}
	if same, asked := o.unchanged(r.header.Get("If-Match"), r.header.Get("If-Unmodified-Since")); asked && !same {
		return errPrecondition()
	}
	want, partial, err := parseRange(r.header.Get("Range"), o.Size)
	if err != nil {
		return err
	}
	if version := r.header.Get("If-Range"); version != "" && version != o.ETag {
		want, partial = span{0, o.Size}, false
	}
	h := r.w.Header()
	r.describe(o)
	if same, asked := o.unchanged(r.header.Get("If-None-Match"), r.header.Get("If-Modified-Since")); asked && same {
		r.w.WriteHeader(http.StatusNotModified)
		return nil
	}
	h.Set("Content-Length", strconv.FormatInt(want.length, 10))
	if partial {
		h.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", want.start, want.start+want.length-1, o.Size))
		r.w.WriteHeader(http.StatusPartialContent)
	} else if strings.EqualFold(r.header.Get("X-Amz-Checksum-Mode"), "ENABLED") {
		o.sendChecksum(h)
	}
	if r.method == http.MethodGet {
		r.stream(o, want)
	}
	return nil
}

func (r *request) describe(o object) {
	h := r.w.Header()
	for name, value := range o.Headers {
		h[name] = []string{value} // clients show metadata's names in the case in which they arrive
	}
	for _, name := range contentHeaders {
		if value := r.query.Get("response-" + strings.ToLower(name)); value != "" {
			h.Set(name, value)
		}
	}
	h.Set("ETag", o.ETag)
	h.Set("Last-Modified", o.Modified.UTC().Format(http.TimeFormat))
	h.Set("Accept-Ranges", "bytes")
	// A page in a bucket shares its origin with the server's own pages, and must not run as one of them.
	h.Set("Content-Security-Policy", "sandbox")
}

func (r *request) stream(o object, want span) {
	if err := r.copySpan(r.ctx, r.w, o.Bodies, want); err != nil {
		if r.ctx.Err() == nil {
			r.config.Log.Warn("a download broke off", "bucket", o.Bucket, "error", err)
		}
		panic(http.ErrAbortHandler) // the status may be gone, and the client must not take a part for the whole
	}
}
