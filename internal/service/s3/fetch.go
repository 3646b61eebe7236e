package s3

import (
	"errors"
	"net/url"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Fetch returns, in the call's transaction and as its caller, the object at a URL in any of S3's styles.
// It contacts nobody, and refuses an object of more than limit bytes.
func (s *Service) Fetch(c *api.Call, at *url.URL, limit int64) ([]byte, error) {
	name, key := locate(at.Host, at.Path, s.config.Hosts)
	b, err := find(c, name)
	if err != nil {
		return nil, err
	}
	if err := s.permit(c, b, "s3:GetObject", key); err != nil {
		return nil, err
	}
	o, err := objects.Get(c.Tx, b.Name, key)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil, errNoSuchKey()
	case err != nil:
		return nil, err
	case o.Size > limit:
		return nil, api.InvalidParameter.Errorf("The object has %d bytes, and may have at most %d.", o.Size, limit)
	}
	data := make([]byte, 0, o.Size)
	for _, part := range o.Bodies {
		chunks, err := store.Values[[]byte](c.Tx, "SELECT data FROM s3_chunks WHERE body_id = $1 ORDER BY number", part.ID)
		if err != nil {
			return nil, err
		}
		for _, chunk := range chunks {
			data = append(data, chunk...)
		}
	}
	return data, nil
}
