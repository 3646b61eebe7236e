package guardduty

import (
	"fmt"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// document is a finding as GetFindings returns it and, in JSON, as EventBridge carries it.
type document struct {
	SchemaVersion string          `json:"schemaVersion"`
	AccountID     string          `json:"accountId"`
	Region        string          `json:"region"`
	Partition     string          `json:"partition"`
	ID            string          `json:"id"`
	ARN           string          `json:"arn"`
	Type          string          `json:"type"`
	Resource      resourceDetails `json:"resource"`
	Service       serviceDetails  `json:"service"`
	Severity      float64         `json:"severity"`
	CreatedAt     string          `json:"createdAt"`
	UpdatedAt     string          `json:"updatedAt"`
	Title         string          `json:"title"`
	Description   string          `json:"description"`
}

type resourceDetails struct {
	ResourceType      string         `json:"resourceType"`
	EKSClusterDetails clusterDetails `json:"eksClusterDetails"`
	KubernetesDetails struct {
		KubernetesUserDetails     userDetails      `json:"kubernetesUserDetails"`
		KubernetesWorkloadDetails *workloadDetails `json:"kubernetesWorkloadDetails,omitempty"`
	} `json:"kubernetesDetails"`
	AccessKeyDetails *keyDetails `json:"accessKeyDetails,omitempty"`
}

type clusterDetails struct {
	Name   string `json:"name"`
	ARN    string `json:"arn"`
	VPCID  string `json:"vpcId"`
	Status string `json:"status"`
	Tags   []tag  `json:"tags" wire:",always"`
	// The same moment twice, as the wire wants a time and an event a number.
	CreatedAt      time.Time `json:"-"`
	CreatedSeconds int64     `json:"createdAt" wire:"-"`
}

type tag struct {
	Key   string `json:"key"`
	Value string `json:"value" wire:",always"`
}

type named struct {
	Username string   `json:"username"`
	Groups   []string `json:"groups" wire:",always"`
}

type userDetails struct {
	named
	UID              string   `json:"uid,omitempty"`
	SessionName      []string `json:"sessionName,omitempty"`
	ImpersonatedUser *named   `json:"impersonatedUser,omitempty"`
}

type workloadDetails struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	Namespace string `json:"namespace"`
}

type keyDetails struct {
	AccessKeyID string `json:"accessKeyId"`
	PrincipalID string `json:"principalId"`
	UserType    string `json:"userType"`
	UserName    string `json:"userName"`
}

type serviceDetails struct {
	ServiceName    string `json:"serviceName"`
	DetectorID     string `json:"detectorId"`
	FeatureName    string `json:"featureName"`
	Action         action `json:"action"`
	ResourceRole   string `json:"resourceRole"`
	EventFirstSeen string `json:"eventFirstSeen"`
	EventLastSeen  string `json:"eventLastSeen"`
	Archived       bool   `json:"archived"`
	Count          int    `json:"count"`
}

type action struct {
	ActionType                   string          `json:"actionType"`
	KubernetesAPICallAction      apiCall         `json:"kubernetesApiCallAction"`
	KubernetesRoleBindingDetails *bindingDetails `json:"kubernetesRoleBindingDetails,omitempty"`
}

type apiCall struct {
	RequestURI      string    `json:"requestUri"`
	Verb            string    `json:"verb"`
	Resource        string    `json:"resource,omitempty"`
	Subresource     string    `json:"subresource,omitempty"`
	Namespace       string    `json:"namespace,omitempty"`
	ResourceName    string    `json:"resourceName,omitempty"`
	SourceIPs       []string  `json:"sourceIPs"`
	UserAgent       string    `json:"userAgent"`
	RemoteIPDetails *remoteIP `json:"remoteIpDetails,omitempty"`
	StatusCode      int       `json:"statusCode"`
	Parameters      string    `json:"parameters,omitempty"`
}

type remoteIP struct {
	IPAddressV4 string `json:"ipAddressV4"`
}

type bindingDetails struct {
	Kind        string `json:"kind"`
	Name        string `json:"name"`
	RoleRefKind string `json:"roleRefKind"`
	RoleRefName string `json:"roleRefName"`
}

// Cluster is where audit events come from.
type Cluster struct {
	Scope                        api.Scope
	ID, Name, ARN, VPCID, Status string
	CreatedAt                    time.Time
	Tags                         map[string]string
}

// maxText bounds what a finding keeps of a text that the request chose.
const maxText = 16 << 10

func clip(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxText)], "") }

// describeEvent fills in all but what the finding's row holds.
func describeEvent(cl Cluster, e auditEvent, v verdict) document {
	d := document{
		SchemaVersion: "2.0", AccountID: cl.Scope.Account, Region: cl.Scope.Region, Partition: cl.Scope.Partition,
		Type: v.Type, Severity: v.Severity, Title: v.Title,
		Description: fmt.Sprintf("%s %s called %s %s in the EKS cluster %s.", v.Title, e.User.Username, e.Verb, clip(e.url().Path), cl.Name),
		Resource:    resourceDetails{ResourceType: "EKSCluster", EKSClusterDetails: cl.describe(), AccessKeyDetails: e.User.key()},
		Service:     serviceDetails{ServiceName: serviceName, FeatureName: "KubernetesAuditLogs", ResourceRole: "TARGET", Action: e.action()},
	}
	user := userDetails{named: named{e.User.Username, e.User.Groups}, UID: e.User.UID, SessionName: e.User.Extra["sessionName"]}
	if as := e.ImpersonatedUser; as != nil {
		user.ImpersonatedUser = &named{as.Username, as.Groups}
	}
	d.Resource.KubernetesDetails.KubernetesUserDetails = user
	if ref := e.ObjectRef; ref.Resource == "pods" && ref.Name != "" {
		d.Resource.KubernetesDetails.KubernetesWorkloadDetails = &workloadDetails{clip(ref.Name), ref.Resource, clip(ref.Namespace)}
	}
	return d
}

func (cl Cluster) describe() clusterDetails {
	d := clusterDetails{Name: cl.Name, ARN: cl.ARN, VPCID: cl.VPCID, Status: cl.Status, CreatedSeconds: cl.CreatedAt.Unix(), Tags: []tag{}}
	for _, key := range slices.Sorted(maps.Keys(cl.Tags)) {
		d.Tags = append(d.Tags, tag{key, cl.Tags[key]})
	}
	return d
}

// key returns nil for a user that is no IAM principal.
func (u auditUser) key() *keyDetails {
	extra := func(name string) string { return strings.Join(u.Extra[name], ",") }
	arn := extra("canonicalArn")
	if arn == "" {
		return nil
	}
	k := &keyDetails{extra("accessKeyId"), extra("principalId"), string(api.User), path.Base(arn)}
	switch {
	case strings.HasSuffix(arn, ":root"):
		k.UserType, k.UserName = string(api.Root), string(api.Root)
	case strings.Contains(arn, ":role/"):
		k.UserType = string(api.AssumedRole)
	case strings.Contains(arn, ":federated-user/"):
		k.UserType = string(api.FederatedUser)
	}
	return k
}

func (e auditEvent) action() action {
	ref := e.ObjectRef
	a := action{ActionType: "KUBERNETES_API_CALL", KubernetesAPICallAction: apiCall{
		RequestURI: clip(e.RequestURI), Verb: e.Verb, SourceIPs: e.SourceIPs, UserAgent: clip(e.UserAgent), StatusCode: e.ResponseStatus.Code,
		Resource: ref.Resource, Subresource: clip(ref.Subresource), Namespace: clip(ref.Namespace), ResourceName: clip(ref.Name), Parameters: clip(string(e.RequestObject)),
	}}
	// The last address is the connection's. A client can put any others before it.
	if n := len(e.SourceIPs); n > 0 {
		if address, err := netip.ParseAddr(e.SourceIPs[n-1]); err == nil && address.Is4() {
			a.KubernetesAPICallAction.RemoteIPDetails = &remoteIP{address.String()}
		}
	}
	if b := e.createdBinding(); b != nil {
		a.KubernetesRoleBindingDetails = &bindingDetails{b.Kind, clip(ref.Name), b.RoleRef.Kind, clip(b.RoleRef.Name)}
	}
	return a
}
