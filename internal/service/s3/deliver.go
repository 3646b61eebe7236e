package s3

import "github.com/slipway-k8s/slipway/internal/aws/api"

// Delivery is a file that a service writes to a customer's bucket.
type Delivery struct {
	Bucket, Key                  string
	ContentType, ContentEncoding string
	Data                         []byte
	Keys                         []api.Key // such as aws:SourceArn
}

// CheckDelivery returns nil if the caller may do what AWS's services do to deliver: read the bucket's ACL,
// and put the object under its owner's control. Its refusals are NoSuchBucket and api.AccessDenied.
func (s *Service) CheckDelivery(c *api.Call, d Delivery) error {
	b, err := find(c, d.Bucket)
	if err != nil {
		return err
	}
	if err := s.permit(c, b, "s3:GetBucketAcl", "", d.Keys...); err != nil {
		return err
	}
	return s.permit(c, b, "s3:PutObject", d.Key, append([]api.Key{api.NewKey("s3:x-amz-acl", ownerControl)}, d.Keys...)...)
}

// Deliver writes the file in the call's transaction, if CheckDelivery allows it.
func (s *Service) Deliver(c *api.Call, d Delivery) error {
	if err := s.CheckDelivery(c, d); err != nil {
		return err
	}
	a, sums := newArrival(), newDigest(defaultAlgorithm)
	a.Size, a.tail = int64(len(d.Data)), d.Data
	if _, err := sums.Write(d.Data); err != nil {
		return err
	}
	if err := a.settle(c.Tx, c.Now); err != nil {
		return err
	}
	return replace(c, wholeObject(d.Bucket, d.Key, a.body, sums, map[string]string{"Content-Type": d.ContentType, "Content-Encoding": d.ContentEncoding}))
}
