package logs

import (
	"errors"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/lazy"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	standardClass   = "STANDARD"
	infrequentClass = "INFREQUENT_ACCESS"
	day             = 24 * time.Hour
)

type group struct {
	ID            int64             `db:"id"`
	Scope         api.Scope         `db:"scope"`
	Name          string            `db:"name"`
	Class         string            `db:"class"`
	RetentionDays int               `db:"retention_days"` // 0 keeps events for good
	Protected     bool              `db:"protected"`
	Tags          map[string]string `db:"tags"`
	CreatedAt     time.Time         `db:"created_at"`
}

var (
	groups          = store.NewTable[group]("logs_groups", "id")
	groupNameSyntax = lazy.Regexp(`^[.\-_/#A-Za-z0-9]{1,512}$`)
)

func (g group) arn() string { return g.Scope.ARN(serviceName, "log-group:"+g.Name) }

// horizon is the time of the oldest event that the group's retention keeps, in milliseconds.
func (g group) horizon(now time.Time) int64 {
	if g.RetentionDays == 0 {
		return 0
	}
	return now.Add(-time.Duration(g.RetentionDays) * day).UnixMilli()
}

func groupNamed(tx *store.Tx, scope api.Scope, name string) (group, error) {
	return groups.One(tx, "WHERE scope = $1 AND name = $2", scope, name)
}

func checkGroupName(name string) error {
	if !groupNameSyntax.MatchString(name) {
		return invalidParameter.Errorf("The log group name %.100q is invalid: it has 1 to 512 letters, digits or _-/.# characters.", name)
	}
	return nil
}

// wholeGroup is what ends a group's ARN when AWS authorizes a call that names no stream.
const wholeGroup = ":log-stream:"

// open authorizes an action on a group, with the suffix on its ARN, and then finds it.
func open(c *api.Call, action, name, suffix string, keys ...api.Key) (group, error) {
	g, err := groupNamed(c.Tx, c.Scope, name)
	missing := errors.Is(err, store.ErrNotFound)
	if err != nil && !missing {
		return g, err
	}
	resource := group{Scope: c.Scope, Name: name}.arn() + suffix
	if err := c.Authorize(serviceName+":"+action, resource, append(keys, api.ResourceTagKeys(g.Tags)...)...); err != nil {
		return g, err
	}
	if err := checkGroupName(name); err != nil {
		return g, err
	}
	if missing {
		return g, notFound.Errorf("The specified log group does not exist.")
	}
	return g, nil
}

// nameIn reads a group's name from its ARN, which must be in the caller's scope.
func nameIn(scope api.Scope, arn string) (string, bool) {
	name, ok := strings.CutPrefix(arn, group{Scope: scope}.arn())
	return name, ok && groupNameSyntax.MatchString(name)
}

// identifiedName takes a name or an ARN.
func identifiedName(scope api.Scope, identifier string) (string, error) {
	if !strings.HasPrefix(identifier, "arn:") {
		return identifier, nil
	}
	name, ok := nameIn(scope, identifier)
	if !ok {
		return "", invalidParameter.Errorf("The log group identifier %.200q is not the ARN, without a trailing :*, of a log group in this account and Region.", identifier)
	}
	return name, nil
}

// groupRef is how the operations that read name a group.
type groupRef struct {
	LogGroupName       string
	LogGroupIdentifier string
}

func (r groupRef) open(c *api.Call, action, suffix string) (group, error) {
	if (r.LogGroupName == "") == (r.LogGroupIdentifier == "") {
		return group{}, invalidParameter.Errorf("Give exactly one of logGroupName and logGroupIdentifier.")
	}
	name, err := identifiedName(c.Scope, r.LogGroupName+r.LogGroupIdentifier)
	if err != nil {
		return group{}, err
	}
	return open(c, action, name, suffix)
}

func addGroup(tx *store.Tx, g group) error {
	count, err := groups.Count(tx, "WHERE scope = $1", g.Scope)
	if err != nil {
		return err
	}
	if err := groupQuota.Check(tx, count+1, limitExceeded); err != nil {
		return err
	}
	return groups.Insert(tx, g)
}
