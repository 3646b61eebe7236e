package s3

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

const maxKeys = 1000

// listing is one page of a bucket's keys and common prefixes, as it is gathered.
type listing struct {
	prefix, delimiter string
	limit             int
	last              string // the entry that the next must follow

	objects   []summary
	prefixes  []string
	truncated bool
}

// successor is the least text after s, since no key holds a NUL.
func successor(s string) string { return s + "\x01" }

// gather reads the keys in order, and jumps over those that a common prefix stands for.
func (l *listing) gather(tx *store.Tx, bucket string) error {
	const batch = 100
	for from := max(l.prefix, successor(l.last)); l.limit > 0; {
		rows, err := summaries.All(tx, "WHERE bucket = $1 AND object_key >= $2 ORDER BY object_key LIMIT $3", bucket, from, batch)
		if err != nil {
			return err
		}
		for _, o := range rows {
			if !strings.HasPrefix(o.Key, l.prefix) || !l.add(o) {
				return nil
			}
			from = successor(o.Key)
			if common := l.commonPrefix(o.Key); common != "" {
				from = max(from, common+string(utf8.MaxRune))
			}
		}
		if len(rows) < batch {
			break
		}
	}
	return nil
}

func (l *listing) commonPrefix(key string) string {
	if before, _, found := strings.Cut(key[len(l.prefix):], l.delimiter); found && l.delimiter != "" {
		return l.prefix + before + l.delimiter
	}
	return ""
}

// add reports whether there was room.
func (l *listing) add(o summary) bool {
	common := l.commonPrefix(o.Key)
	entry := cmp.Or(common, o.Key)
	switch {
	case entry <= l.last:
		return true
	case len(l.objects)+len(l.prefixes) == l.limit:
		l.truncated = true
		return false
	case common != "":
		l.prefixes = append(l.prefixes, common)
	default:
		l.objects = append(l.objects, o)
	}
	l.last = entry
	return true
}

// listResult has the members of both versions.
type listResult struct {
	Name, Prefix                                         string
	Marker                                               *string
	KeyCount                                             *int
	NextMarker, Delimiter, EncodingType                  string `xml:",omitempty"`
	StartAfter, ContinuationToken, NextContinuationToken string `xml:",omitempty"`
	MaxKeys                                              int
	IsTruncated                                          bool
	Contents                                             []listedObject
	CommonPrefixes                                       []commonPrefix
}

type listedObject struct {
	Key, LastModified, ETag, StorageClass string
	ChecksumAlgorithm, ChecksumType       string `xml:",omitempty"`
	Size                                  int64
	Owner                                 *owner
}

type commonPrefix struct{ Prefix string }

// encode escapes a key if the client asked for that, since XML cannot hold every character.
func (r *request) encode(key string) string {
	if r.query.Has("encoding-type") {
		return strings.ReplaceAll(url.QueryEscape(key), "%2F", "/")
	}
	return key
}

// list returns a page, and its last entry.
func (r *request) list(after string, withOwner bool) (out listResult, last string, err error) {
	out = listResult{Name: r.bucket, EncodingType: r.query.Get("encoding-type")}
	if out.MaxKeys, err = r.number("max-keys", maxKeys); err != nil {
		return out, "", err
	}
	if r.query.Has("encoding-type") && out.EncodingType != "url" {
		return out, "", api.InvalidParameter.Errorf("Invalid Encoding Method specified in Request")
	}
	var l listing
	var whose *owner
	err = r.Read(func(c *api.Call) error {
		b, err := r.open(c, "s3:ListBucket")
		if err != nil {
			return err
		}
		if withOwner {
			whose = ownerOf(b.Account)
		}
		l = listing{prefix: r.query.Get("prefix"), delimiter: r.query.Get("delimiter"), limit: min(out.MaxKeys, maxKeys), last: after}
		return l.gather(c.Tx, b.Name)
	})
	out.Prefix, out.Delimiter, out.IsTruncated = r.encode(l.prefix), r.encode(l.delimiter), l.truncated
	for _, o := range l.objects {
		out.Contents = append(out.Contents, listedObject{r.encode(o.Key), stamp(o.Modified), o.ETag, "STANDARD", string(o.Algorithm), o.ChecksumType, o.Size, whose})
	}
	for _, prefix := range l.prefixes {
		out.CommonPrefixes = append(out.CommonPrefixes, commonPrefix{r.encode(prefix)})
	}
	return out, l.last, err
}

func (r *request) listObjects() error {
	marker := r.query.Get("marker")
	out, last, err := r.list(marker, true)
	if err != nil {
		return err
	}
	if out.Marker = new(r.encode(marker)); out.IsTruncated && out.Delimiter != "" {
		out.NextMarker = r.encode(last)
	}
	return r.reply("ListBucketResult", out)
}

func (r *request) listObjectsV2() error {
	token, start := r.query.Get("continuation-token"), r.query.Get("start-after")
	after, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil {
		return api.InvalidParameter.Errorf("The continuation token provided is incorrect")
	}
	out, last, err := r.list(cmp.Or(string(after), start), r.query.Get("fetch-owner") == "true")
	if err != nil {
		return err
	}
	out.KeyCount, out.StartAfter, out.ContinuationToken = new(len(out.Contents)+len(out.CommonPrefixes)), r.encode(start), token
	if out.IsTruncated {
		out.NextContinuationToken = base64.RawURLEncoding.EncodeToString([]byte(last))
	}
	return r.reply("ListBucketResult", out)
}
