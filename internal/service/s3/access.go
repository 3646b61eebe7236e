package s3

import (
	"errors"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/store"
)

// find says that a bucket is missing to any caller, as AWS does: the names are one public namespace.
func find(c *api.Call, name string) (bucket, error) {
	b, err := buckets.Get(c.Tx, name)
	if errors.Is(err, store.ErrNotFound) {
		return b, NoSuchBucket.Errorf("The specified bucket does not exist: %.100s", name)
	}
	return b, err
}

// permit decides an action on the bucket, or with a key on that object, by the caller's policies and the bucket's.
func (s *Service) permit(c *api.Call, b bucket, action, key string, keys ...api.Key) error {
	c.NeedsNoPermission()
	resource := b.arn()
	if key != "" {
		resource += "/" + key
	}
	return s.config.IAM.AuthorizeResource(c, iam.ResourceAccess{
		Access:     api.Access{Action: action, Resource: resource, Keys: append(keys, api.NewKey("s3:ResourceAccount", b.Account))},
		PolicyName: "the policy of the bucket " + b.Name, Policy: b.Policy, Bindings: b.Bindings, Owner: b.Account,
	})
}

// find returns the request's bucket, if it has the owner that the caller expects.
func (r *request) find(c *api.Call) (bucket, error) {
	b, err := find(c, r.bucket)
	if owner := r.header.Get("X-Amz-Expected-Bucket-Owner"); err == nil && owner != "" && owner != b.Account {
		err = api.Denied("Access Denied", "The bucket "+b.Name+" belongs to "+b.Account+", not to the account in x-amz-expected-bucket-owner.")
	}
	return b, err
}

// open returns the request's bucket if the caller may take the action on what the URL names.
func (r *request) open(c *api.Call, action string) (bucket, error) {
	b, err := r.find(c)
	if err != nil {
		return b, err
	}
	return b, r.permit(c, b, action, r.key, r.conditionKeys()...)
}

// read returns the request's bucket if the caller may take the action now.
func (r *request) read(action string) (b bucket, err error) {
	err = r.Read(func(c *api.Call) (err error) {
		b, err = r.open(c, action)
		return err
	})
	return b, err
}

// write runs a command on the request's bucket if the caller may take the action.
func (r *request) write(action string, command func(*api.Call, bucket) error) error {
	return r.Write(func(c *api.Call) error {
		b, err := r.open(c, action)
		if err != nil {
			return err
		}
		return command(c, b)
	})
}

func (r *request) conditionKeys() []api.Key {
	authType := "REST-HEADER"
	if r.query.Has("X-Amz-Signature") {
		authType = "REST-QUERY-STRING"
	}
	keys := []api.Key{api.NewKey("s3:authType", authType), api.NewKey("s3:signatureversion", "AWS4-HMAC-SHA256")}
	for name := range strings.FieldsSeq("prefix delimiter max-keys") {
		keys = append(keys, api.NewKey("s3:"+name, r.query[name]...))
	}
	for name := range strings.FieldsSeq("x-amz-acl x-amz-storage-class x-amz-content-sha256 if-match if-none-match") {
		keys = append(keys, api.NewKey("s3:"+name, r.header.Values(name)...))
	}
	return keys
}
