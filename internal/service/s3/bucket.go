package s3

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/tagset"
	"github.com/slipway-k8s/slipway/internal/lazy"
	"github.com/slipway-k8s/slipway/internal/store"
)

// firstRegion has no location constraint.
const firstRegion = "us-east-1"

var (
	bucketExists      = api.Code{Name: "BucketAlreadyExists", Status: http.StatusConflict}
	bucketOwned       = api.Code{Name: "BucketAlreadyOwnedByYou", Status: http.StatusConflict}
	bucketNotEmpty    = api.Code{Name: "BucketNotEmpty", Status: http.StatusConflict}
	illegalLocation   = api.Code{Name: "IllegalLocationConstraintException", Status: http.StatusBadRequest}
	invalidLocation   = api.Code{Name: "InvalidLocationConstraint", Status: http.StatusBadRequest}
	invalidBucketName = api.Code{Name: "InvalidBucketName", Status: http.StatusBadRequest}
	tooManyBuckets    = api.Code{Name: "TooManyBuckets", Status: http.StatusBadRequest}

	bucketQuota = api.Quota{Name: "s3.buckets", Description: "Buckets per account", Default: 10_000, Adjustable: true}
	bucketName  = lazy.Regexp(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)
)

type bucket struct {
	Name     string            `db:"name"`
	Account  string            `db:"account"`
	Region   string            `db:"region"`
	Created  time.Time         `db:"created"`
	Policy   string            `db:"policy"`
	Bindings map[string]string `db:"bindings"`
	Tags     []tagset.Tag      `db:"tags"`
}

var buckets = store.NewTable[bucket]("s3_buckets", "name")

func (b bucket) arn() string { return api.NewScope("", "").ARN("s3", b.Name) }

type owner struct{ ID string }

// ownerOf gives an account an id of the canonical form.
func ownerOf(account string) *owner {
	sum := sha256.Sum256([]byte(account))
	return &owner{hex.EncodeToString(sum[:])}
}

func checkBucketName(name string) error {
	_, notAddress := netip.ParseAddr(name)
	reserved := slices.ContainsFunc([]string{"xn--", "sthree-", "amzn-s3-demo-"}, func(s string) bool { return strings.HasPrefix(name, s) }) ||
		slices.ContainsFunc([]string{"-s3alias", "--ol-s3", ".mrap", "--x-s3", "--table-s3"}, func(s string) bool { return strings.HasSuffix(name, s) })
	if !bucketName.MatchString(name) || strings.Contains(name, "..") || notAddress == nil || reserved {
		return invalidBucketName.Errorf("The specified bucket is not valid. A name has 3 to 63 lower-case letters, digits, dots and hyphens, " +
			"begins and ends with a letter or digit, and has no two dots in a row, no form of an IP address and no prefix or suffix that AWS reserves.")
	}
	return nil
}

type bucketConfiguration struct {
	LocationConstraint string
	Tags               []tagset.Tag `xml:"Tags>Tag"`
	Others             []element    `xml:",any"`
}

func (r *request) bucketConfiguration() (in bucketConfiguration, err error) {
	text, err := r.document()
	if err == nil && len(text) > 0 {
		err = parseXML(text, &in)
	}
	return in, cmp.Or(err, refuseElements(in.Others), checkBucketName(r.bucket), checkTags(in.Tags), r.only("x-amz-acl", "private"),
		r.only("x-amz-object-ownership", "BucketOwnerEnforced"), r.only("x-amz-bucket-object-lock-enabled", "false"))
}

func (r *request) createBucket() error {
	in, err := r.bucketConfiguration()
	if err != nil {
		return err
	}
	b := bucket{Name: r.bucket, Region: cmp.Or(in.LocationConstraint, firstRegion), Tags: in.Tags}
	err = r.Write(func(c *api.Call) error {
		b.Account, b.Created = c.Scope.Account, c.Now
		keys := append(api.RequestTagKeys(tagset.Map(in.Tags)), api.NewKey("s3:LocationConstraint", strings.Fields(in.LocationConstraint)...))
		if err := c.Authorize("s3:CreateBucket", b.arn(), keys...); err != nil {
			return err
		}
		if len(in.Tags) > 0 {
			if err := c.Authorize("s3:TagResource", b.arn(), keys...); err != nil {
				return err
			}
		}
		switch {
		case in.LocationConstraint == firstRegion, !api.IsRegion(b.Region):
			return invalidLocation.Errorf("The specified location-constraint is not valid: %.100s", b.Region)
		case c.Scope.Region != firstRegion && c.Scope.Region != b.Region:
			return illegalLocation.Errorf("The %s location constraint is incompatible for the region specific endpoint this request was sent to.",
				cmp.Or(in.LocationConstraint, "unspecified"))
		}
		return addBucket(c.Tx, b)
	})
	if err == nil {
		r.w.Header().Set("Location", "/"+b.Name)
		r.w.Header().Set("X-Amz-Bucket-Arn", b.arn())
	}
	return err
}

func addBucket(tx *store.Tx, b bucket) error {
	switch old, err := buckets.Get(tx, b.Name); {
	case errors.Is(err, store.ErrNotFound):
	case err != nil:
		return err
	case old.Account != b.Account:
		return bucketExists.Errorf("The requested bucket name is not available. The bucket namespace is shared by all users of the system.")
	case old.Region == firstRegion && b.Region == firstRegion:
		return nil // as on AWS, there alone
	default:
		return bucketOwned.Errorf("Your previous request to create the named bucket succeeded and you already own it.")
	}
	count, err := buckets.Count(tx, "WHERE account = $1", b.Account)
	if err != nil {
		return err
	}
	if err := bucketQuota.Check(tx, count+1, tooManyBuckets); err != nil {
		return err
	}
	return buckets.Insert(tx, b)
}

func (r *request) headBucket() error {
	b, err := r.read("s3:ListBucket")
	if b.Region != "" { // clients ask for it with no right to the bucket
		r.w.Header().Set("X-Amz-Bucket-Region", b.Region)
	}
	if err == nil {
		r.w.Header().Set("X-Amz-Bucket-Arn", b.arn())
	}
	return err
}

func (r *request) getBucketLocation() error {
	b, err := r.read("s3:GetBucketLocation")
	if err != nil {
		return err
	}
	return r.reply("LocationConstraint", strings.TrimPrefix(b.Region, firstRegion))
}

func (r *request) deleteBucket() error {
	return r.noContent(r.write("s3:DeleteBucket", func(c *api.Call, b bucket) error {
		if _, err := summaries.One(c.Tx, "WHERE bucket = $1 LIMIT 1", b.Name); err == nil {
			return bucketNotEmpty.Errorf("The bucket you tried to delete is not empty")
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if err := dropUploads(c.Tx, c.Now, "WHERE bucket = $1", b.Name); err != nil {
			return err
		}
		return buckets.Delete(c.Tx, b.Name)
	}))
}

type bucketList struct {
	Buckets           []listedBucket `xml:"Buckets>Bucket"`
	Owner             *owner
	ContinuationToken string `xml:",omitempty"`
	Prefix            string `xml:",omitempty"`
}

type listedBucket struct{ Name, CreationDate, BucketRegion, BucketArn string }

func (r *request) listBuckets() error {
	const most = 10_000
	limit, err := r.number("max-buckets", most)
	if err != nil || limit < 1 || limit > most {
		return api.InvalidParameter.Errorf("Argument max-buckets must be an integer between 1 and %d.", most)
	}
	out := bucketList{Prefix: r.query.Get("prefix")}
	err = r.Read(func(c *api.Call) error {
		if err := c.Authorize("s3:ListAllMyBuckets", "*"); err != nil {
			return err
		}
		all, err := buckets.All(c.Tx, "WHERE account = $1 AND $2 IN ('', region)", c.Scope.Account, r.query.Get("bucket-region"))
		if err != nil {
			return err
		}
		var listed []listedBucket
		for _, b := range all {
			if strings.HasPrefix(b.Name, out.Prefix) {
				listed = append(listed, listedBucket{b.Name, stamp(b.Created), b.Region, b.arn()})
			}
		}
		listing := api.Listing{Name: "ListBuckets", Token: r.query.Get("continuation-token"), Limit: limit, Invalid: api.InvalidParameter}
		out.Owner = ownerOf(c.Scope.Account)
		out.Buckets, out.ContinuationToken, err = api.Page(c.Scope.Global(), listing, listed, func(b listedBucket) string { return b.Name })
		return err
	})
	if err != nil {
		return err
	}
	return r.reply("ListAllMyBucketsResult", out)
}
