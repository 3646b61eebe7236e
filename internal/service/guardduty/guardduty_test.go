package guardduty_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/guardduty"
	"github.com/aws/aws-sdk-go-v2/service/guardduty/types"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/service/guardduty"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// fixture is the service with one detector. It is also the service's event bus.
type fixture struct {
	*iamtest.Server
	t        *testing.T
	api      *sdk.Client
	service  *guardduty.Service
	detector *string

	mu        sync.Mutex
	published []api.Event
}

func start(t *testing.T) *fixture {
	f := &fixture{Server: iamtest.New(t, guardduty.Schema), t: t}
	f.service = guardduty.New(guardduty.Config{DB: f.DB, Now: f.Clock.Now, Log: f.Log, IAM: f.IAM, Events: f})
	f.Serve(t, f.service.API())
	gatewaytest.Go(t, f.service.Run)
	f.api = sdk.NewFromConfig(f.Root(t))
	f.detector = check.Must(f.api.CreateDetector(t.Context(), &sdk.CreateDetectorInput{Enable: new(true), Tags: map[string]string{"a": "1"}})).DetectorId
	return f
}

func (f *fixture) Publish(_ *store.Tx, events ...api.Event) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.published = append(f.published, events...)
	return nil
}

func (f *fixture) events() []api.Event {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.published)
}

func (f *fixture) inspect(events ...[]byte) {
	check.Must(f.service.Inspect(f.t.Context(), guardduty.Cluster{Scope: api.NewScope(iamtest.Account, testenv.Region), ID: "1", Name: "demo"}, events))
}

func (f *fixture) findings(in sdk.ListFindingsInput) (all []types.Finding) {
	in.DetectorId = f.detector
	for pages := sdk.NewListFindingsPaginator(f.api, &in); pages.HasMorePages(); {
		ids := check.Must(pages.NextPage(f.t.Context())).FindingIds
		all = append(all, check.Must(f.api.GetFindings(f.t.Context(), &sdk.GetFindingsInput{DetectorId: f.detector, FindingIds: ids, SortCriteria: in.SortCriteria})).Findings...)
	}
	return all
}

func (f *fixture) await(what string, done func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("waited in vain for %s", what)
		}
	}
}

// event is an audit event of this moment, all with one audit id. Later members replace the defaults.
func event(members ...string) []byte {
	return fmt.Appendf(nil, `{"auditID":"1","requestReceivedTimestamp":%q,"requestURI":"/apis","user":{"username":"pat"},"responseStatus":{"code":201},%s}`,
		time.Now().Format(time.RFC3339Nano), strings.Join(members, ","))
}

func binding(name, role, kind, subject string) string {
	return fmt.Sprintf(`"verb":"create","objectRef":{"apiGroup":"rbac.authorization.k8s.io","resource":"rolebindings","name":%q},`+
		`"requestObject":{"roleRef":{"kind":"ClusterRole","name":%q},"subjects":[{"kind":%q,"name":%q}]}`, name, role, kind, subject)
}

func anonymously(verb, resource string) string {
	return fmt.Sprintf(`"user":{"username":"system:anonymous"},"verb":%q,"objectRef":{"resource":%q}`, verb, resource)
}

const (
	exec   = `"verb":"create","objectRef":{"resource":"pods","subresource":"exec","namespace":"kube-system","name":"dns"},"responseStatus":{"code":101}`
	dryRun = `"requestURI":"/apis?dryRun=All"`
)

var (
	toAnonymous = binding("open", "view", "User", "system:anonymous")

	rules = map[string]struct {
		members []string
		want    string
	}{
		"to anonymous":       {[]string{toAnonymous}, "Policy:Kubernetes/AnonymousAccessGranted"},
		"to its group":       {[]string{binding("b", "view", "Group", "system:unauthenticated")}, "Policy:Kubernetes/AnonymousAccessGranted"},
		"a dry run":          {[]string{toAnonymous, dryRun}, ""},
		"refused":            {[]string{toAnonymous, `"responseStatus":{"code":403}`}, ""},
		"admin to default":   {[]string{binding("b", "admin", "ServiceAccount", "default")}, "Policy:Kubernetes/AdminAccessToDefaultServiceAccount"},
		"view to default":    {[]string{binding("b", "view", "ServiceAccount", "default")}, ""},
		"admin to another":   {[]string{binding("b", "admin", "ServiceAccount", "web")}, ""},
		"exec":               {[]string{exec}, "Execution:Kubernetes/ExecInKubeSystemPod"},
		"exec, never dry":    {[]string{exec, dryRun}, "Execution:Kubernetes/ExecInKubeSystemPod"},
		"exec elsewhere":     {[]string{exec, `"objectRef":{"namespace":"default"}`}, ""},
		"reading Secrets":    {[]string{anonymously("list", "secrets"), dryRun}, "CredentialAccess:Kubernetes/SuccessfulAnonymousAccess"},
		"reading":            {[]string{anonymously("list", "pods")}, "Discovery:Kubernetes/SuccessfulAnonymousAccess"},
		"the version":        {[]string{anonymously("get", ""), `"requestURI":"/version/"`}, ""},
		"deleting events":    {[]string{anonymously("delete", "events")}, "DefenseEvasion:Kubernetes/SuccessfulAnonymousAccess"},
		"dry by its options": {[]string{anonymously("delete", "pods"), `"requestObject":{"dryRun":["All"]}`}, ""},
		"its options win":    {[]string{anonymously("delete", "pods"), dryRun, `"requestObject":{"kind":"DeleteOptions"}`}, "Impact:Kubernetes/SuccessfulAnonymousAccess"},
		"impersonated":       {[]string{`"verb":"create","impersonatedUser":{"username":"system:anonymous"}`}, "Persistence:Kubernetes/SuccessfulAnonymousAccess"},
	}
)

func TestTheRules(t *testing.T) {
	f := start(t)
	for name, c := range rules {
		f.inspect(event(c.members...))
		var got string
		for _, finding := range f.findings(sdk.ListFindingsInput{FindingCriteria: where("service.archived", types.Condition{Equals: []string{"false"}})}) {
			got += *finding.Type
			check.Must(f.api.ArchiveFindings(t.Context(), &sdk.ArchiveFindingsInput{DetectorId: f.detector, FindingIds: []string{*finding.Id}}))
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func where(attribute string, condition types.Condition) *types.FindingCriteria {
	return &types.FindingCriteria{Criterion: map[string]types.Condition{attribute: condition}}
}

func TestRepeatsCountOnceAndArePublishedLater(t *testing.T) {
	f := start(t)
	first := event(toAnonymous, `"impersonatedUser":{"username":"kim"}`)
	f.inspect(first, first)
	f.inspect(first, event(toAnonymous, `"impersonatedUser":{"username":"kim"}`))
	all := f.findings(sdk.ListFindingsInput{})
	user := all[0].Resource.KubernetesDetails.KubernetesUserDetails
	if len(all) != 1 || *all[0].Service.Count != 2 || *user.Username != "pat" || *user.ImpersonatedUser.Username != "kim" || len(f.events()) != 1 {
		t.Fatalf("got %d findings, the first counting %d, and %d events", len(all), *all[0].Service.Count, len(f.events()))
	}

	check.Must(0, f.Clock.Advance(t.Context(), 6*time.Hour))
	f.await("the repeat's event", func() bool { return len(f.events()) == 2 })
	var detail struct {
		ID      string
		Service struct{ Count int }
	}
	e := f.events()[1]
	if check.Must(0, json.Unmarshal(e.Detail, &detail)); e.Source != "aws.guardduty" || e.DetailType != "GuardDuty Finding" || detail.ID != *all[0].Id || detail.Service.Count != 2 {
		t.Errorf("published %+v", e)
	}
	check.Must(0, f.Clock.Advance(t.Context(), 90*24*time.Hour))
	f.await("the finding to expire", func() bool { return len(f.findings(sdk.ListFindingsInput{})) == 0 })
}

func TestWhatHappenedWhileTheDetectorWasOffRaisesNothing(t *testing.T) {
	f := start(t)
	check.Must(f.api.UpdateDetector(t.Context(), &sdk.UpdateDetectorInput{DetectorId: f.detector, Enable: new(false)}))
	whileOff := event(toAnonymous)
	f.inspect(whileOff)
	check.Must(f.api.UpdateDetector(t.Context(), &sdk.UpdateDetectorInput{DetectorId: f.detector, Enable: new(true)}))
	f.inspect(whileOff, event(exec))
	if all := f.findings(sdk.ListFindingsInput{}); len(all) != 1 || *all[0].Severity != 5 {
		t.Errorf("got %d findings, want only the exec", len(all))
	}
}

func TestFindingsAreSelectedSortedAndBounded(t *testing.T) {
	f := start(t)
	storetest.Write(t, f.DB, func(tx *store.Tx) error { return api.Quota{Name: "guardduty.findings", Adjustable: true}.Set(tx, 3) })
	for _, members := range []string{binding("oldest", "view", "User", "system:anonymous"), toAnonymous, exec, anonymously("create", "pods")} {
		f.inspect(event(members))
	}
	var got []string
	for _, finding := range f.findings(sdk.ListFindingsInput{
		MaxResults: new(int32(1)), FindingCriteria: where("severity", types.Condition{GreaterThanOrEqual: new(int64(7))}),
		SortCriteria: &types.SortCriteria{AttributeName: new("type"), OrderBy: types.OrderByDesc},
	}) {
		got = append(got, *finding.Service.Action.KubernetesApiCallAction.Resource)
	}
	if !slices.Equal(got, []string{"rolebindings", "pods"}) {
		t.Errorf("got findings for %v", got)
	}
	gatewaytest.Refused(t, check.ErrorOf(f.api.ListFindings(t.Context(), &sdk.ListFindingsInput{DetectorId: f.detector, FindingCriteria: where("colour", types.Condition{})})), "NotImplemented", "colour")
}

func TestADetectorsLife(t *testing.T) {
	f, ctx := start(t), t.Context()
	gatewaytest.Refused(t, check.ErrorOf(f.api.CreateDetector(ctx, &sdk.CreateDetectorInput{Enable: new(true)})), "BadRequestException", "already exists")
	feature := func(name types.DetectorFeature, status types.FeatureStatus) error {
		return check.ErrorOf(f.api.UpdateDetector(ctx, &sdk.UpdateDetectorInput{DetectorId: f.detector, Features: []types.DetectorFeatureConfiguration{{Name: name, Status: status}}}))
	}
	gatewaytest.Refused(t, feature(types.DetectorFeatureRuntimeMonitoring, types.FeatureStatusEnabled), "NotImplemented", "RUNTIME_MONITORING")
	gatewaytest.Refused(t, check.ErrorOf(f.api.ListIPSets(ctx, &sdk.ListIPSetsInput{DetectorId: f.detector})), "NotImplemented", "ListIPSets")
	check.Must(0, feature(types.DetectorFeatureEksAuditLogs, types.FeatureStatusDisabled))
	arn := new("arn:aws:guardduty:" + testenv.Region + ":" + iamtest.Account + ":detector/" + *f.detector)
	check.Must(f.api.TagResource(ctx, &sdk.TagResourceInput{ResourceArn: arn, Tags: map[string]string{"b": "2"}}))
	check.Must(f.api.UntagResource(ctx, &sdk.UntagResourceInput{ResourceArn: arn, TagKeys: []string{"a"}}))

	d := check.Must(f.api.GetDetector(ctx, &sdk.GetDetectorInput{DetectorId: f.detector}))
	if d.Status != "ENABLED" || d.Features[0].Status != "DISABLED" || fmt.Sprint(d.Tags) != "map[b:2]" || !strings.HasSuffix(*d.ServiceRole, "/AWSServiceRoleForAmazonGuardDuty") {
		t.Errorf("described %+v", d)
	}
	check.Must(f.api.DeleteDetector(ctx, &sdk.DeleteDetectorInput{DetectorId: f.detector}))
	gatewaytest.Refused(t, check.ErrorOf(f.api.GetDetector(ctx, &sdk.GetDetectorInput{DetectorId: f.detector})), "BadRequestException", "not owned")
	if ids := check.Must(f.api.ListDetectors(ctx, &sdk.ListDetectorsInput{})).DetectorIds; len(ids) != 0 {
		t.Errorf("listed %v", ids)
	}
}
