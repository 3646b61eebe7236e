package cloudtrail

import (
	"errors"
	"net/netip"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/journal"
	"github.com/slipway-k8s/slipway/internal/lazy"
	"github.com/slipway-k8s/slipway/internal/store"
)

var trailName = lazy.Regexp(`^[a-zA-Z0-9]+([._-][a-zA-Z0-9]+)*$`)

type trail struct {
	ID           string             `db:"id"`
	Account      string             `db:"account"`
	Region       string             `db:"region"`
	Name         string             `db:"name"`
	Bucket       string             `db:"bucket"`
	Prefix       string             `db:"prefix"`
	GlobalEvents bool               `db:"global_events"`
	MultiRegion  bool               `db:"multi_region"`
	Selectors    []selector         `db:"selectors"` // this or Advanced is empty, or both
	Advanced     []advancedSelector `db:"advanced_selectors"`
	Tags         map[string]string  `db:"tags"`
	Logging      bool               `db:"logging"`
	Started      time.Time          `db:"started"`
	Stopped      time.Time          `db:"stopped"`
}

var trails = store.NewTable[trail]("cloudtrail_trails", "id")

func (t trail) scope() api.Scope { return api.NewScope(t.Account, t.Region) }

func (t trail) arn() string { return t.scope().ARN("cloudtrail", "trail/"+t.Name) }

// covers reports whether the trail has the events of a Region.
func (t trail) covers(region string) bool { return t.MultiRegion || t.Region == region }

// wants reports whether an event of the trail's account belongs in it. It goes by the event's own time,
// since events are passed on a moment after their calls.
func (t trail) wants(r journal.Record) bool {
	inTime := !r.Time.Before(t.Started) && (t.Logging || !r.Time.After(t.Stopped))
	return inTime && t.covers(r.Scope.Region) && (t.GlobalEvents || r.Service != "iam") && t.selects(r)
}

func checkName(name string) error {
	if _, err := netip.ParseAddr(name); err == nil || len(name) < 3 || len(name) > 128 || !trailName.MatchString(name) {
		return invalidName.Errorf("The trail name %.130q is not valid. It has 3 to 128 letters and digits, with single dots, underscores or dashes between them, and is not an IP address.", name)
	}
	return nil
}

// named returns the identity of the trail that a name or an ARN stands for in a scope.
func named(scope api.Scope, ref string) (trail, error) {
	if !arn.IsARN(ref) {
		return trail{Account: scope.Account, Region: scope.Region, Name: ref}, checkName(ref)
	}
	parsed, _ := arn.Parse(ref)
	t := trail{Account: parsed.AccountID, Region: parsed.Region, Name: strings.TrimPrefix(parsed.Resource, "trail/")}
	if t.arn() != ref {
		return t, invalidARN.Errorf("%.300s is not the ARN of a trail.", ref)
	}
	return t, checkName(t.Name)
}

// load completes a trail's identity, or returns store.ErrNotFound if it cannot be seen from the call's scope.
func load(c *api.Call, id trail) (trail, error) {
	t, err := trails.One(c.Tx, "WHERE account = $1 AND region = $2 AND name = $3", id.Account, id.Region, id.Name)
	if err == nil && (t.Account != c.Scope.Account || !t.covers(c.Scope.Region)) {
		return trail{}, store.ErrNotFound
	}
	return t, err
}

// open returns a trail on which the caller may run the operation.
func open(c *api.Call, operation, ref string, keys ...api.Key) (trail, error) {
	id, err := named(c.Scope, ref)
	if err != nil {
		return id, err
	}
	t, err := load(c, id)
	if denial := c.Authorize("cloudtrail:"+operation, id.arn(), append(keys, api.ResourceTagKeys(t.Tags)...)...); denial != nil {
		return t, denial
	}
	if errors.Is(err, store.ErrNotFound) {
		err = trailNotFound.Errorf("Unknown trail: %s for the user: %s", id.arn(), c.Scope.Account)
	}
	return t, err
}

// openHome is open for a change, which only the trail's own Region takes.
func openHome(c *api.Call, operation, ref string, keys ...api.Key) (trail, error) {
	t, err := open(c, operation, ref, keys...)
	if err == nil && t.Region != c.Scope.Region {
		err = invalidHome.Errorf("%s must be called in %s, the Region in which the trail was created.", operation, t.Region)
	}
	return t, err
}
