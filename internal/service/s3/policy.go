package s3

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

const maxPolicy = 20 << 10

var (
	malformedPolicy    = api.Code{Name: "MalformedPolicy", Status: http.StatusBadRequest}
	noSuchBucketPolicy = api.Code{Name: "NoSuchBucketPolicy", Status: http.StatusNotFound}
)

// openPolicy is open for the calls on a bucket's policy. No policy can lock the owner's root out of them, or let another account in.
func (r *request) openPolicy(c *api.Call, action string) (bucket, error) {
	b, err := r.find(c)
	if err != nil {
		return b, err
	}
	if c.Caller.Kind == api.Root && c.Caller.Account == b.Account {
		return b, c.Authorize(action, b.arn())
	}
	if err = r.permit(c, b, action, "", r.conditionKeys()...); err == nil && c.Caller.Account != b.Account {
		err = methodNotAllowed.Errorf("The specified method is not allowed against this resource.")
	}
	return b, err
}

func (r *request) getBucketPolicy() error {
	var b bucket
	err := r.Read(func(c *api.Call) (err error) {
		b, err = r.openPolicy(c, "s3:GetBucketPolicy")
		return err
	})
	if err != nil {
		return err
	}
	if b.Policy == "" {
		return noSuchBucketPolicy.Errorf("The bucket policy does not exist")
	}
	r.send("application/json", []byte(b.Policy))
	return nil
}

func (r *request) putBucketPolicy() error {
	text, err := r.document()
	if err != nil {
		return err
	}
	return r.noContent(r.Write(func(c *api.Call) error {
		b, err := r.openPolicy(c, "s3:PutBucketPolicy")
		if err != nil {
			return err
		}
		if b.Policy = string(text); len(text) > maxPolicy {
			return malformedPolicy.Errorf("Policies must be no larger than %d bytes.", maxPolicy)
		}
		if b.Bindings, err = r.config.IAM.BindResourcePolicy(c.Tx, b.Policy, malformedPolicy); err != nil {
			return err
		}
		if err := b.checkPolicy(); err != nil {
			return err
		}
		return buckets.Update(c.Tx, b)
	}))
}

func (r *request) deleteBucketPolicy() error {
	return r.noContent(r.Write(func(c *api.Call) error {
		b, err := r.openPolicy(c, "s3:DeleteBucketPolicy")
		if err != nil {
			return err
		}
		b.Policy, b.Bindings = "", nil
		return buckets.Update(c.Tx, b)
	}))
}

// oneOrMore is a policy's way to write a list.
type oneOrMore[T any] []T

// UnmarshalJSON takes a list, or its only item.
func (l *oneOrMore[T]) UnmarshalJSON(text []byte) error {
	if text[0] == '[' {
		return json.Unmarshal(text, (*[]T)(l))
	}
	*l = make([]T, 1)
	return json.Unmarshal(text, &(*l)[0])
}

type statement struct {
	Effect                                   string
	Principal, NotPrincipal                  json.RawMessage
	Action, NotAction, Resource, NotResource oneOrMore[string]
	Condition                                map[string]json.RawMessage
}

// checkPolicy applies S3's own rules to a policy that IAM has found well-formed.
func (b bucket) checkPolicy() error {
	var document struct{ Statement oneOrMore[statement] }
	if err := json.Unmarshal([]byte(b.Policy), &document); err != nil {
		return malformedPolicy.Errorf("Policies must be valid JSON: %s", err)
	}
	for _, s := range document.Statement {
		resources := slices.Concat(s.Resource, s.NotResource)
		if len(resources) == 0 {
			return malformedPolicy.Errorf("Missing required field Resource")
		}
		for _, resource := range resources {
			if resource != b.arn() && !strings.HasPrefix(resource, b.arn()+"/") {
				return malformedPolicy.Errorf("Policy has invalid resource: %.200s is not in %s.", resource, b.arn())
			}
		}
		for _, action := range slices.Concat(s.Action, s.NotAction) {
			if action != "*" && !strings.HasPrefix(strings.ToLower(action), "s3:") {
				return malformedPolicy.Errorf("Policy has invalid action: %.200s", action)
			}
		}
		if s.public() {
			return api.Denied("Public policies are blocked by the BlockPublicPolicy block public access setting.",
				"A statement allows everyone, with no condition. As on AWS a new bucket blocks that, and Slipway cannot turn the block off.")
		}
	}
	return nil
}

func (s statement) public() bool {
	var named struct{ AWS oneOrMore[string] }
	everyone := json.Unmarshal(s.Principal, &named) != nil || slices.Contains(named.AWS, "*") // a bare "*", or a NotPrincipal
	return s.Effect == "Allow" && everyone && len(s.Condition) == 0
}
