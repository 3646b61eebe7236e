package catalog_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/aws/local"
	"github.com/slipway-k8s/slipway/internal/service/autoscaling"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/catalog"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
	"github.com/slipway-k8s/slipway/internal/service/eventbridge"
	"github.com/slipway-k8s/slipway/internal/service/kms"
	"github.com/slipway-k8s/slipway/internal/service/logs"
	"github.com/slipway-k8s/slipway/internal/service/logs/bulk"
	"github.com/slipway-k8s/slipway/internal/service/sqs"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// rig runs handlers over the real services, as a stack would.
type rig struct {
	*ec2test.Server
	t      *testing.T
	types  *resource.Registry
	values map[string]string // what ${Name} and ${Name.Attribute} stand for
}

func start(t *testing.T) *rig {
	s := ec2test.New(t, autoscaling.Schema, kms.Schema, logs.Schema, sqs.Schema, eventbridge.Schema)
	scaling := autoscaling.New(autoscaling.Config{DB: s.DB, Clock: s.Clock, Log: s.Log, Calls: s.Calls, EC2: s.EC2, IAM: s.IAM})
	s.Serve(t)
	gatewaytest.Go(t, scaling.Run)
	return &rig{Server: s, t: t, values: map[string]string{}, types: catalog.New([]api.Service{
		s.IAM.API(), s.EC2.API(), scaling.API(), kms.New(s.IAM).API(),
		logs.New(logs.Config{DB: s.DB, Bulk: storetest.Open(t, bulk.Schema), Clock: s.Clock, Log: s.Log}).API(),
		sqs.New(sqs.Config{DB: s.DB, Clock: s.Clock, Log: s.Log, IAM: s.IAM, BaseURL: s.URL}).API(),
		eventbridge.New(eventbridge.Config{DB: s.DB, Log: s.Log, Calls: s.Calls}).API(),
	})}
}

// Try runs commands as the account's root user.
func (g *rig) Try(t testing.TB, commands func(*api.Call) error) error {
	const account, arn = "111122223333", "arn:aws:iam::111122223333:root"
	root := api.Principal{Kind: api.Root, Account: account, ARN: arn, UserID: account, EntityID: account, EntityARN: arn}
	return local.Preparing(t.Context(), func(ctx context.Context) error {
		return g.DB.Write(ctx, func(tx *store.Tx) error { return commands(api.NewCall(tx, g.IAM, root, testenv.Region, g.Clock.Now())) })
	})
}

// Do is Try for commands that must succeed.
func (g *rig) Do(t testing.TB, commands func(*api.Call) error) {
	t.Helper()
	if err := g.Try(t, commands); err != nil {
		t.Fatal(err)
	}
}

func (g *rig) typeOf(name string) resource.Type {
	g.t.Helper()
	t, ok := g.types.Lookup("AWS::" + name)
	if !ok {
		g.t.Fatalf("there is no type %s", name)
	}
	return t
}

// properties reads the members of a JSON object.
func (g *rig) properties(members string) (p resource.Properties) {
	g.t.Helper()
	decoder := json.NewDecoder(strings.NewReader("{" + os.Expand(members, func(name string) string { return g.values[name] }) + "}"))
	decoder.UseNumber()
	if err := decoder.Decode(&p); err != nil {
		g.t.Fatalf("%s: %v", members, err)
	}
	return p
}

type handler func(resource.Request) (resource.Outcome, error)

func (g *rig) step(h handler, r *resource.Request) (outcome resource.Outcome, err error) {
	err = g.Try(g.t, func(c *api.Call) (err error) {
		r.Call = c
		outcome, err = h(*r)
		return err
	})
	if r.Progress = outcome.Progress; outcome.ID != "" {
		r.ID = outcome.ID
	}
	return outcome, err
}

// settle calls a handler until it is done.
func (g *rig) settle(h handler, r resource.Request) (resource.State, error) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if outcome, err := g.step(h, &r); err != nil || outcome.Done {
			return outcome.State, err
		}
	}
	return resource.State{}, errors.New("the handler was not done within a minute")
}

func (g *rig) must(h handler, r resource.Request) resource.State {
	g.t.Helper()
	state, err := g.settle(h, r)
	if err != nil {
		g.t.Fatalf("%s %s: %v", r.LogicalID, r.ID, err)
	}
	return state
}

// create makes a resource that later properties may refer to.
func (g *rig) create(name, typeName, members string) resource.State {
	g.t.Helper()
	state := g.must(g.typeOf(typeName).Create, resource.Request{StackName: "test", LogicalID: name, Properties: g.properties(members)})
	g.remember(name, state)
	return state
}

func (g *rig) remember(name string, state resource.State) {
	g.values[name] = state.Ref
	for attribute, value := range state.Attributes {
		g.values[name+"."+attribute], _ = value.(string)
	}
}

func (g *rig) read(t resource.Type, r resource.Request) (state resource.State, err error) {
	err = g.Try(g.t, func(c *api.Call) (err error) {
		r.Call = c
		state, err = t.Read(r)
		return err
	})
	return state, err
}
