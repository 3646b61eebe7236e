package cloudformation_test

import (
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/catalog"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

var namedIAM = []types.Capability{"CAPABILITY_NAMED_IAM"}

// startWithRealTypes has the types of IAM and EC2 in the place of the test type.
func startWithRealTypes(t *testing.T) *fixture {
	s := ec2test.New(t, cloudformation.Schema)
	f := &fixture{t: t, Server: s.Server, config: cloudformation.Config{
		DB: s.DB, Log: s.Log, Calls: s.Calls, Types: catalog.New([]api.Service{s.IAM.API(), s.EC2.API()}),
	}}
	s.Serve(t, cloudformation.New(f.config).API())
	f.api = sdk.NewFromConfig(s.Root(t))
	f.runEngine()
	return f
}

func TestCallsAreEventsAndNoEchoValuesAreInNone(t *testing.T) {
	f := startWithRealTypes(t)
	create := func(name, resources string) error {
		return check.ErrorOf(f.api.CreateStack(t.Context(), &sdk.CreateStackInput{
			StackName: &name, Capabilities: namedIAM, Parameters: []types.Parameter{{ParameterKey: new("Secret"), ParameterValue: new(`hush"hush`)}},
			TemplateBody: new("Parameters: {Secret: {Type: String, NoEcho: yes}}\nResources:" + resources),
		}))
	}
	refused(t, create("early", `
  Vpc: {Type: AWS::EC2::VPC, Properties: {CidrBlock: 10.0.0.0/16, EnableDnsSupport: !Ref Secret}}`), "ValidationError", `not "****"`)
	check.DeepEqual(t, create("late", `
  User: {Type: AWS::IAM::User, Properties: {UserName: bob}}
  Gateway: {Type: AWS::EC2::InternetGateway, Properties: {Tags: [{Key: k, Value: !Ref Secret}]}}
  Vpc: {Type: AWS::EC2::VPC, DependsOn: [User, Gateway], Properties: {CidrBlock: !Ref Secret}}`), nil)
	f.await("late", "ROLLBACK_COMPLETE")
	if events := strings.Join(f.events("late"), "\n"); strings.Contains(events, "hush") || !strings.Contains(events, "****") {
		t.Errorf("the value is not masked in:\n%s", events)
	}

	check.DeepEqual(t, f.Journal.Flush(t.Context()), nil)
	recorded := strings.Join(storetest.Load(t, f.DB, func(tx *store.Tx) ([]string, error) {
		return store.Values[string](tx, "SELECT operation || ' ' || request || response || error_message || resource_keys FROM journal WHERE event_id <> ''")
	}), "\n")
	for text, want := range map[string]bool{"hush": false, "CreateInternetGateway": true, `CreateUser {"userName":"bob"}`: true, "type AWS::IAM::User": true} {
		if strings.Contains(recorded, text) != want {
			t.Errorf("want %q to be there: %v, in:\n%s", text, want, recorded)
		}
	}
}
