package eventbridge

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/tagset"
	"github.com/slipway-k8s/slipway/internal/lazy"
	"github.com/slipway-k8s/slipway/internal/store"
)

// defaultBus exists in every scope, and has a row only once it is tagged.
const defaultBus = "default"

type bus struct {
	Scope       api.Scope         `db:"scope"`
	Name        string            `db:"name"`
	Description string            `db:"description"`
	Created     time.Time         `db:"created"`
	Tags        map[string]string `db:"tags"`
}

var (
	buses         = store.NewTable[bus]("events_buses", "scope", "name")
	busNameSyntax = lazy.Regexp(`^[.\-_A-Za-z0-9]{1,256}$`)
)

func busARN(scope api.Scope, name string) string { return scope.ARN(serviceName, "event-bus/"+name) }

// busName takes a bus's name or ARN, or nothing for the default bus.
func busName(scope api.Scope, given string) (string, error) {
	name := cmp.Or(strings.TrimPrefix(given, busARN(scope, "")), defaultBus)
	if strings.HasPrefix(name, "arn:") {
		return "", api.NotBuilt("event buses of another account or Region, such as %.300s", given)
	}
	if !busNameSyntax.MatchString(name) {
		return "", invalid.Errorf("The name of an event bus has 1 to 256 letters, digits, dots, hyphens or underscores.")
	}
	return name, nil
}

// findBus returns a bus with only its scope and name if there is none.
func findBus(c *api.Call, given string) (b bus, exists bool, err error) {
	name, err := busName(c.Scope, given)
	if err != nil {
		return b, false, err
	}
	b, err = buses.Get(c.Tx, c.Scope, name)
	if errors.Is(err, store.ErrNotFound) {
		return bus{Scope: c.Scope, Name: name}, name == defaultBus, nil
	}
	return b, err == nil, err
}

func (b bus) authorize(c *api.Call, action string, keys ...api.Key) error {
	return c.Authorize(serviceName+":"+action, busARN(b.Scope, b.Name), append(keys, api.ResourceTagKeys(b.Tags)...)...)
}

func (b bus) missing() error { return notFound.Errorf("Event bus %s does not exist.", b.Name) }

func openBus(c *api.Call, action, given string, keys ...api.Key) (bus, error) {
	b, exists, err := findBus(c, given)
	if err != nil {
		return b, err
	}
	if err := b.authorize(c, action, keys...); err != nil || exists {
		return b, err
	}
	return b, b.missing()
}

func checkDescription(text string) error {
	if utf8.RuneCountInString(text) > 512 {
		return invalid.Errorf("Description has more than 512 characters.")
	}
	return nil
}

type createBusInput struct {
	Name        string `wire:",required"`
	Description string
	Tags        []tagset.Tag
}

type createBusOutput struct{ EventBusARN, Description string }

func createEventBus(c *api.Call, in createBusInput) (out createBusOutput, err error) {
	b, exists, err := findBus(c, in.Name)
	if err != nil {
		return out, err
	}
	if err := b.authorize(c, "CreateEventBus", api.RequestTagKeys(tagset.Map(in.Tags))...); err != nil {
		return out, err
	}
	if err := c.AuthorizeTagging(serviceName+":TagResource", busARN(b.Scope, b.Name), tagset.Map(in.Tags)); err != nil {
		return out, err
	}
	if exists {
		return out, alreadyExists.Errorf("Event bus %s already exists.", b.Name)
	}
	if err := checkDescription(in.Description); err != nil {
		return out, err
	}
	if b.Tags, err = api.MergeTags(nil, tagset.Map(in.Tags), invalid, invalid); err != nil {
		return out, err
	}
	n, err := buses.Count(c.Tx, "WHERE scope = $1 AND name <> $2", c.Scope, defaultBus)
	if err != nil {
		return out, err
	}
	if err := busQuota.Check(c.Tx, n+1, limitExceeded); err != nil {
		return out, err
	}
	b.Description, b.Created = in.Description, c.Now
	return createBusOutput{busARN(c.Scope, b.Name), b.Description}, buses.Insert(c.Tx, b)
}

type busView struct {
	Name, ARN, Description         string
	CreationTime, LastModifiedTime time.Time
}

func (b bus) view() busView {
	return busView{b.Name, busARN(b.Scope, b.Name), b.Description, b.Created, b.Created}
}

func describeEventBus(c *api.Call, in struct{ Name string }) (busView, error) {
	b, err := openBus(c, "DescribeEventBus", in.Name)
	return b.view(), err
}

type listBusesInput struct {
	paging
	NamePrefix string
}

type listBusesOutput struct {
	EventBuses []busView
	NextToken  string
}

func listEventBuses(c *api.Call, in listBusesInput) (out listBusesOutput, err error) {
	if err := c.Authorize(serviceName+":ListEventBuses", "*"); err != nil {
		return out, err
	}
	custom, err := buses.All(c.Tx, "WHERE scope = $1 AND name <> $2", c.Scope, defaultBus)
	if err != nil {
		return out, err
	}
	views := []busView{bus{Scope: c.Scope, Name: defaultBus}.view()}
	for _, b := range custom {
		views = append(views, b.view())
	}
	views = slices.DeleteFunc(views, func(v busView) bool { return !strings.HasPrefix(v.Name, in.NamePrefix) })
	out.EventBuses, out.NextToken, err = page(c, in.paging, "ListEventBuses/"+in.NamePrefix, views, func(v busView) string { return v.Name })
	return out, err
}

type deleteBusInput struct {
	Name string `wire:",required"`
}

func deleteEventBus(c *api.Call, in deleteBusInput) (out api.None, err error) {
	b, _, err := findBus(c, in.Name)
	if err != nil {
		return out, err
	}
	if err := b.authorize(c, "DeleteEventBus"); err != nil {
		return out, err
	}
	if b.Name == defaultBus {
		return out, invalid.Errorf("Cannot delete event bus default.")
	}
	n, err := rules.Count(c.Tx, "WHERE scope = $1 AND bus = $2", c.Scope, b.Name)
	if err != nil {
		return out, err
	}
	if n > 0 {
		return out, invalid.Errorf("Event bus %s can't be deleted since it has rules.", b.Name)
	}
	return out, buses.Delete(c.Tx, c.Scope, b.Name)
}
