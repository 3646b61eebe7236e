package guardduty

import (
	"bytes"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Summary is a finding at a glance.
type Summary struct {
	ID, Type, Title string
	Severity        float64
	Count           int
	LastSeen        time.Time
	User, Request   string // of the latest occurrence
}

// Summaries lists the latest findings that are not archived of the cluster with this ARN, and says whether a detector watches it.
func Summaries(tx *store.Tx, scope api.Scope, clusterARN string, limit int) (listed []Summary, watched bool, err error) {
	d, err := detectorOf(tx, scope)
	if err != nil {
		return nil, false, err
	}
	all, err := findings.All(tx, "WHERE detector_id = $1 AND NOT archived ORDER BY updated_at DESC, id", d.ID)
	if err != nil {
		return nil, false, err
	}
	for _, f := range all {
		if len(listed) == limit || !bytes.Contains(f.Latest, []byte(clusterARN)) {
			continue
		}
		doc, err := f.describe(d)
		if err != nil {
			return nil, false, err
		}
		if call := doc.Service.Action.KubernetesAPICallAction; doc.Resource.EKSClusterDetails.ARN == clusterARN {
			listed = append(listed, Summary{
				ID: f.ID, Type: doc.Type, Title: doc.Title, Severity: doc.Severity, Count: f.Count, LastSeen: f.LastSeen,
				User: doc.Resource.KubernetesDetails.KubernetesUserDetails.Username, Request: call.Verb + " " + call.RequestURI,
			})
		}
	}
	return listed, !d.WatchingSince.IsZero(), nil
}
