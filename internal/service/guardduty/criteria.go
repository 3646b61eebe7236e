package guardduty

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// attribute returns a finding's values under one of the names that criteria use, and whether the name is known.
func (d document) attribute(name string) (values []string, known bool) {
	if rest, ok := strings.CutPrefix(name, "service.action.kubernetesApiCallAction."); ok {
		return d.Service.Action.KubernetesAPICallAction.attribute(rest)
	}
	if rest, ok := strings.CutPrefix(name, "resource."); ok {
		return d.Resource.attribute(rest)
	}
	value, known := map[string]string{
		"id": d.ID, "type": d.Type, "accountId": d.AccountID, "region": d.Region, "severity": fmt.Sprint(d.Severity),
		"createdAt": milliseconds(d.CreatedAt), "updatedAt": milliseconds(d.UpdatedAt),
		"service.eventFirstSeen": milliseconds(d.Service.EventFirstSeen), "service.eventLastSeen": milliseconds(d.Service.EventLastSeen),
		"service.archived": strconv.FormatBool(d.Service.Archived), "service.count": strconv.Itoa(d.Service.Count),
		"service.resourceRole": d.Service.ResourceRole, "service.action.actionType": d.Service.Action.ActionType,
	}[name]
	return []string{value}, known
}

func (r resourceDetails) attribute(name string) (values []string, known bool) {
	user := r.KubernetesDetails.KubernetesUserDetails
	key, workload := cmp.Or(r.AccessKeyDetails, &keyDetails{}), cmp.Or(r.KubernetesDetails.KubernetesWorkloadDetails, &workloadDetails{})
	values, known = map[string][]string{
		"resourceType": {r.ResourceType}, "eksClusterDetails.name": {r.EKSClusterDetails.Name},
		"kubernetesDetails.kubernetesUserDetails.username": {user.Username}, "kubernetesDetails.kubernetesUserDetails.groups": user.Groups,
		"kubernetesDetails.kubernetesWorkloadDetails.name": {workload.Name}, "kubernetesDetails.kubernetesWorkloadDetails.namespace": {workload.Namespace},
		"accessKeyDetails.accessKeyId": {key.AccessKeyID}, "accessKeyDetails.principalId": {key.PrincipalID},
		"accessKeyDetails.userName": {key.UserName}, "accessKeyDetails.userType": {key.UserType},
	}[name]
	return values, known
}

func (a apiCall) attribute(name string) (values []string, known bool) {
	value, known := map[string]string{
		"requestUri": a.RequestURI, "namespace": a.Namespace, "statusCode": strconv.Itoa(a.StatusCode),
		"remoteIpDetails.ipAddressV4": cmp.Or(a.RemoteIPDetails, &remoteIP{}).IPAddressV4,
	}[name]
	return []string{value}, known
}

func milliseconds(text string) string {
	t, _ := time.Parse(time.RFC3339, text) // formatTime wrote it
	return strconv.FormatInt(t.UnixMilli(), 10)
}

func checkAttribute(name string) error {
	if _, known := (document{}).attribute(name); !known {
		return api.NotBuilt("the finding attribute %.200q in criteria", name)
	}
	return nil
}

// condition has each operator under its current name and its older one.
type condition struct {
	Equals, Eq, NotEquals, Neq []string

	GreaterThan, Gt, GreaterThanOrEqual, Gte *int64
	LessThan, Lt, LessThanOrEqual, Lte       *int64
}

func (c condition) holds(values []string) bool {
	among := func(list []string) bool {
		return slices.ContainsFunc(values, func(v string) bool { return slices.Contains(list, v) })
	}
	if wanted := slices.Concat(c.Equals, c.Eq); len(wanted) > 0 && !among(wanted) || among(c.NotEquals) || among(c.Neq) {
		return false
	}
	n, err := strconv.ParseInt(strings.Join(values, ","), 10, 64)
	within := func(bound *int64, orders ...int) bool {
		return bound == nil || err == nil && slices.Contains(orders, cmp.Compare(n, *bound))
	}
	return within(cmp.Or(c.GreaterThan, c.Gt), 1) && within(cmp.Or(c.GreaterThanOrEqual, c.Gte), 0, 1) &&
		within(cmp.Or(c.LessThan, c.Lt), -1) && within(cmp.Or(c.LessThanOrEqual, c.Lte), -1, 0)
}

type findingCriteria struct{ Criterion map[string]condition }

func (c findingCriteria) check() error {
	for name := range c.Criterion {
		if err := checkAttribute(name); err != nil {
			return err
		}
	}
	return nil
}

func (c findingCriteria) selects(d document) bool {
	for name, condition := range c.Criterion {
		if values, _ := d.attribute(name); !condition.holds(values) {
			return false
		}
	}
	return true
}

// sortCriteria puts the latest findings first by default.
type sortCriteria struct{ AttributeName, OrderBy string }

func (s sortCriteria) attribute() string { return cmp.Or(s.AttributeName, "updatedAt") }

func (s sortCriteria) check() error {
	if s.OrderBy != "" && s.OrderBy != "ASC" && s.OrderBy != "DESC" {
		return badRequest.Errorf("sortCriteria.orderBy is %q, and must be ASC or DESC.", s.OrderBy)
	}
	return checkAttribute(s.attribute())
}

// key is a text whose ascending order is the one that was asked for.
func (s sortCriteria) key(d document) string {
	values, _ := d.attribute(s.attribute())
	value := strings.Join(values, ",")
	if n, err := strconv.ParseUint(value, 10, 64); err == nil {
		value = fmt.Sprintf("%020d", n)
	}
	key := fmt.Appendf(nil, "%.256s\x00%s", value, d.ID)
	if s.OrderBy != "ASC" {
		for i := range key {
			key[i] = math.MaxUint8 - key[i]
		}
	}
	return string(key)
}
