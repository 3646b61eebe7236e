package s3

import (
	"crypto/md5"
	"encoding/xml"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// minPart is the least size of any part but the last.
const minPart = 5 << 20

var (
	entityTooSmall   = api.Code{Name: "EntityTooSmall", Status: http.StatusBadRequest}
	invalidPart      = api.Code{Name: "InvalidPart", Status: http.StatusBadRequest}
	invalidPartOrder = api.Code{Name: "InvalidPartOrder", Status: http.StatusBadRequest}
)

type namedPart struct {
	PartNumber int
	ETag       string
	Checksums  []element `xml:",any"`
}

type completion struct {
	Bucket, Key, ETag string
	ChecksumType      string    `xml:",omitempty"`
	Checksums         []element `xml:",any"`
}

func (r *request) completeUpload() error {
	// The checksum in this request's headers is the object's, not the body's.
	text, err := readDocument(r.Body())
	if err != nil {
		return err
	}
	var in struct{ Part []namedPart }
	if err := parseXML(text, &in); err != nil {
		return err
	}
	var o object
	err = r.Write(func(c *api.Call) (err error) {
		o, err = r.complete(c, in.Part)
		return err
	})
	if err != nil {
		return err
	}
	out := completion{Bucket: o.Bucket, Key: o.Key, ETag: o.ETag, ChecksumType: o.ChecksumType}
	if o.Algorithm != "" {
		out.Checksums = []element{{xml.Name{Local: "Checksum" + string(o.Algorithm)}, o.Checksum}}
	}
	return r.reply("CompleteMultipartUploadResult", out)
}

func (r *request) complete(c *api.Call, named []namedPart) (object, error) {
	b, u, err := r.openUpload(c, "s3:PutObject")
	if err != nil {
		return object{}, err
	}
	stored, err := parts.All(c.Tx, "WHERE upload_id = $1 ORDER BY number", u.ID)
	if err != nil {
		return object{}, err
	}
	chosen, err := u.choose(named, stored)
	if err != nil {
		return object{}, err
	}
	o := u.assemble(chosen)
	if err := r.checkAssembled(o); err != nil {
		return o, err
	}
	if err := r.checkWriteConditions(c, b); err != nil {
		return o, err
	}
	for _, p := range chosen {
		if err := parts.Delete(c.Tx, u.ID, p.Number); err != nil {
			return o, err
		}
	}
	if err := dropUploads(c.Tx, c.Now, "WHERE id = $1", u.ID); err != nil {
		return o, err
	}
	return o, replace(c, o)
}

// choose finds the parts that a request names among the stored ones, which are in order.
func (u upload) choose(named []namedPart, stored []part) (chosen []part, err error) {
	if len(named) == 0 {
		return nil, malformedXML.Errorf("You must specify at least one part.")
	}
	for i, n := range named {
		at, found := slices.BinarySearchFunc(stored, n.PartNumber, func(p part, number int) int { return p.Number - number })
		switch {
		case i > 0 && n.PartNumber <= named[i-1].PartNumber:
			return nil, invalidPartOrder.Errorf("The list of parts was not in ascending order. Parts must be ordered by part number.")
		case !found || !n.describes(stored[at], u.Algorithm):
			return nil, invalidPart.Errorf("Part %d has not been uploaded, or its entity tag or checksum does not match.", n.PartNumber)
		case i < len(named)-1 && stored[at].Size < minPart:
			return nil, entityTooSmall.Errorf("Part %d has %d bytes, and any but the last must have %d.", n.PartNumber, stored[at].Size, minPart)
		}
		chosen = append(chosen, stored[at])
	}
	return chosen, nil
}

func (n namedPart) describes(p part, a algorithm) bool {
	wrongSum := func(e element) bool {
		return e.XMLName.Local == "Checksum"+string(a) && e.Text != encodeSum(p.Checksum)
	}
	return `"`+strings.Trim(n.ETag, `"`)+`"` == quoted(p.MD5, "") && !slices.ContainsFunc(n.Checksums, wrongSum)
}

func (u upload) assemble(chosen []part) object {
	o := object{summary: summary{Bucket: u.Bucket, Key: u.Key, Algorithm: u.Algorithm, ChecksumType: u.ChecksumType}, Headers: u.Headers}
	etag, count := md5.New(), "-"+strconv.Itoa(len(chosen))
	for _, p := range chosen {
		etag.Write(p.MD5)
		o.Size, o.Bodies = o.Size+p.Size, append(o.Bodies, p.body)
	}
	o.ETag = quoted(etag.Sum(nil), count)
	switch u.ChecksumType {
	case fullObject:
		o.Checksum = encodeSum(u.Algorithm.joinCRCs(chosen))
	case composite:
		sum := algorithms[u.Algorithm].new()
		for _, p := range chosen {
			sum.Write(p.Checksum)
		}
		o.Checksum = encodeSum(sum.Sum(nil)) + count
	}
	return o
}

// checkAssembled compares the object with what the request's headers say of it.
func (r *request) checkAssembled(o object) error {
	sent, err := r.sentAlgorithm()
	size, kind := r.header.Get("X-Amz-Mp-Object-Size"), r.header.Get("X-Amz-Checksum-Type")
	switch {
	case err != nil:
		return err
	case size != "" && size != strconv.FormatInt(o.Size, 10):
		return invalidRequest.Errorf("The provided 'x-amz-mp-object-size' header value does not match what was computed: %d.", o.Size)
	case kind != "" && kind != o.ChecksumType, sent != "" && sent != o.Algorithm:
		return invalidRequest.Errorf("The upload was created with the checksum algorithm %q and type %q.", o.Algorithm, o.ChecksumType)
	case sent != "" && withoutCount(r.header.Get(sent.header())) != withoutCount(o.Checksum):
		return badDigest.Errorf("The %s you specified did not match the calculated checksum.", sent)
	}
	return nil
}

func withoutCount(checksum string) string {
	sum, _, _ := strings.Cut(checksum, "-")
	return sum
}
