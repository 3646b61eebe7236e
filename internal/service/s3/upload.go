package s3

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

const maxParts = 10_000

var noSuchUpload = api.Code{Name: "NoSuchUpload", Status: http.StatusNotFound}

// upload is a multipart upload that is neither completed nor aborted.
type upload struct {
	ID           string            `db:"id"`
	Bucket       string            `db:"bucket"`
	Key          string            `db:"object_key"`
	Started      time.Time         `db:"started"`
	Algorithm    algorithm         `db:"algorithm"`
	ChecksumType string            `db:"checksum_type"`
	Headers      map[string]string `db:"headers"`
}

type part struct {
	UploadID string `db:"upload_id"`
	Number   int    `db:"number"`
	body
	MD5      []byte `db:"md5"`
	Checksum []byte `db:"checksum"`
}

var (
	uploads = store.NewTable[upload]("s3_uploads", "id")
	parts   = store.NewTable[part]("s3_parts", "upload_id", "number")
)

// checksumType checks the type that an upload asks for, or chooses its algorithm's default.
func (a algorithm) checksumType(asked string) (string, error) {
	switch {
	case asked == "" && a == "":
		return "", nil
	case (asked == "" || asked == composite) && a != "" && a != defaultAlgorithm:
		return composite, nil
	case (asked == "" || asked == fullObject) && algorithms[a].polynomial != 0:
		return fullObject, nil
	}
	return "", invalidRequest.Errorf("The %.100s checksum type cannot be used with the checksum algorithm %q.", asked, a)
}

func (r *request) createUpload() (err error) {
	u := upload{ID: api.RandomHex(48), Bucket: r.bucket, Key: r.key}
	if u.Headers, err = r.attributes(); err != nil {
		return err
	}
	if u.Algorithm, err = parseAlgorithm(r.header.Get("X-Amz-Checksum-Algorithm")); err != nil {
		return err
	}
	if u.ChecksumType, err = u.Algorithm.checksumType(r.header.Get("X-Amz-Checksum-Type")); err != nil {
		return err
	}
	err = r.write("s3:PutObject", func(c *api.Call, _ bucket) error {
		u.Started = c.Now
		return uploads.Insert(c.Tx, u)
	})
	if err != nil {
		return err
	}
	if u.Algorithm != "" {
		r.w.Header().Set("X-Amz-Checksum-Algorithm", string(u.Algorithm))
		r.w.Header().Set("X-Amz-Checksum-Type", u.ChecksumType)
	}
	return r.reply("InitiateMultipartUploadResult", struct {
		Bucket, Key string
		UploadID    string `xml:"UploadId"`
	}{u.Bucket, u.Key, u.ID})
}

// openUpload returns the request's upload and its bucket if the caller may take the action there.
func (r *request) openUpload(c *api.Call, action string) (bucket, upload, error) {
	b, err := r.open(c, action)
	if err != nil {
		return b, upload{}, err
	}
	u, err := uploads.One(c.Tx, "WHERE id = $1 AND bucket = $2 AND object_key = $3", r.query.Get("uploadId"), b.Name, r.key)
	if errors.Is(err, store.ErrNotFound) {
		err = noSuchUpload.Errorf("The specified upload does not exist. The upload ID may be invalid, or the upload may have been aborted or completed.")
	}
	return b, u, err
}

func (r *request) uploadPart() error {
	number, err := r.number("partNumber", 0)
	if err != nil || number < 1 || number > maxParts {
		return api.InvalidParameter.Errorf("Part number must be an integer between 1 and %d, inclusive", maxParts)
	}
	var u upload
	err = r.Read(func(c *api.Call) (err error) {
		_, u, err = r.openUpload(c, "s3:PutObject")
		return err
	})
	if err != nil {
		return err
	}
	d, err := r.newDigest(u.Algorithm)
	if err != nil {
		return err
	}
	return r.receive(d, func(a *arrival) error {
		p := part{UploadID: u.ID, Number: number, body: a.body, MD5: d.md5.Sum(nil), Checksum: d.checksum.Sum(nil)}
		if err := r.Write(func(c *api.Call) error { return r.keepPart(c, p, a) }); err != nil {
			return err
		}
		r.w.Header().Set("ETag", quoted(p.MD5, ""))
		if d.promised || u.Algorithm != "" {
			r.w.Header().Set(d.algorithm.header(), encodeSum(p.Checksum))
		}
		return nil
	})
}

func (r *request) keepPart(c *api.Call, p part, a *arrival) error {
	if _, _, err := r.openUpload(c, "s3:PutObject"); err != nil {
		return err
	}
	old, err := parts.Get(c.Tx, p.UploadID, p.Number)
	if err == nil {
		err = loosen(c.Tx, c.Now, old.body)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if err := a.settle(c.Tx, c.Now); err != nil {
		return err
	}
	return parts.Put(c.Tx, p)
}

func (r *request) abortUpload() error {
	return r.noContent(r.Write(func(c *api.Call) error {
		_, u, err := r.openUpload(c, "s3:AbortMultipartUpload")
		if err != nil {
			return err
		}
		return dropUploads(c.Tx, c.Now, "WHERE id = $1", u.ID)
	}))
}

// dropUploads ends the uploads that a clause with one argument selects, and gives up their parts.
func dropUploads(tx *store.Tx, now time.Time, where string, arg any) error {
	ofThem := "WHERE upload_id IN (SELECT id FROM s3_uploads " + where + ")"
	left, err := parts.All(tx, ofThem, arg)
	for _, p := range left {
		err = cmp.Or(err, loosen(tx, now, p.body))
	}
	if err != nil {
		return err
	}
	if err := parts.DeleteAll(tx, ofThem, arg); err != nil {
		return err
	}
	return uploads.DeleteAll(tx, where, arg)
}
