package journal

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

type event struct {
	EventVersion       string          `json:"eventVersion"`
	UserIdentity       identity        `json:"userIdentity"`
	EventTime          string          `json:"eventTime"`
	EventSource        string          `json:"eventSource"`
	EventName          string          `json:"eventName"`
	AWSRegion          string          `json:"awsRegion"`
	SourceIPAddress    string          `json:"sourceIPAddress"`
	UserAgent          string          `json:"userAgent"`
	ErrorCode          string          `json:"errorCode,omitempty"`
	ErrorMessage       string          `json:"errorMessage,omitempty"`
	RequestParameters  json.RawMessage `json:"requestParameters"`
	ResponseElements   json.RawMessage `json:"responseElements"`
	RequestID          string          `json:"requestID"`
	EventID            string          `json:"eventID"`
	ReadOnly           bool            `json:"readOnly"`
	Resources          []Resource      `json:"resources,omitempty"`
	EventType          string          `json:"eventType"`
	ManagementEvent    bool            `json:"managementEvent"`
	RecipientAccountID string          `json:"recipientAccountId"`
	EventCategory      string          `json:"eventCategory"`
}

type identity struct {
	Type             string          `json:"type"`
	PrincipalID      string          `json:"principalId,omitempty"`
	ARN              string          `json:"arn,omitempty"`
	AccountID        string          `json:"accountId,omitempty"`
	AccessKeyID      string          `json:"accessKeyId,omitempty"`
	UserName         string          `json:"userName,omitempty"`
	IdentityProvider string          `json:"identityProvider,omitempty"`
	InvokedBy        string          `json:"invokedBy,omitempty"`
	SessionContext   *sessionContext `json:"sessionContext,omitempty"`
}

type sessionContext struct {
	SessionIssuer *identity `json:"sessionIssuer,omitempty"`
	Attributes    struct {
		CreationDate     string `json:"creationDate"`
		MFAAuthenticated string `json:"mfaAuthenticated"`
	} `json:"attributes"`
	SourceIdentity string `json:"sourceIdentity,omitempty"`
}

// Event renders a stored management event in CloudTrail's format.
func (r *Record) Event() ([]byte, error) {
	e := event{
		EventVersion: "1.11", UserIdentity: r.identity(), EventTime: stamp(r.Time), EventSource: EventSource(r.Service), EventName: r.Operation,
		AWSRegion: r.Scope.Region, UserAgent: r.UserAgent, RequestParameters: orNull(r.Request), ResponseElements: orNull(r.Response),
		RequestID: r.RequestID, EventID: r.EventID, ReadOnly: r.ReadOnly, Resources: r.Concerned(),
		EventType: "AwsApiCall", ManagementEvent: true, RecipientAccountID: r.Scope.Account, EventCategory: "Management",
	}
	if r.Source.IsValid() {
		e.SourceIPAddress = r.Source.String()
	}
	e.ErrorCode, e.ErrorMessage = r.failure()
	return json.Marshal(e)
}

// failure is the refusal as CloudTrail words it, which is not always as the caller saw it.
func (r *Record) failure() (code, message string) {
	switch {
	case r.ErrorCode == "AccessDeniedException":
		return "AccessDenied", r.ErrorMessage
	case r.Service == "ec2" && r.ErrorCode != "":
		return "Client." + r.ErrorCode, r.ErrorMessage
	case r.Service == "eks" && r.Operation == "DescribeCluster" && r.ErrorCode == "ResourceNotFoundException":
		return r.ErrorCode, ""
	}
	return r.ErrorCode, r.ErrorMessage
}

func (r *Record) identity() identity {
	who := identity{Type: string(r.CallerKind), PrincipalID: r.CallerID, ARN: r.CallerARN, AccountID: r.CallerAccount, AccessKeyID: r.AccessKeyID}
	switch r.CallerKind {
	case api.User:
		who.UserName = r.Username
	case api.AWSService:
		return identity{Type: who.Type, InvokedBy: r.CallerARN}
	case api.Anonymous:
		if w := r.webIdentity(); w.Subject != "" {
			return identity{
				Type: "WebIdentityUser", PrincipalID: strings.Join([]string{w.Provider, w.Audience, w.Subject}, ":"), UserName: w.Subject, IdentityProvider: w.Provider,
			}
		}
	default:
	}
	if !r.SessionIssued.IsZero() {
		who.SessionContext = r.sessionContext()
	}
	return who
}

func (r *Record) sessionContext() *sessionContext {
	s := &sessionContext{SourceIdentity: r.SourceIdentity}
	s.Attributes.CreationDate, s.Attributes.MFAAuthenticated = stamp(r.SessionIssued), "false"
	if r.CallerKind == api.AssumedRole {
		s.SessionIssuer = &identity{Type: "Role", PrincipalID: r.EntityID, ARN: r.EntityARN, AccountID: r.CallerAccount, UserName: lastSegment(r.EntityARN)}
	}
	return s
}

type webIdentity struct {
	Subject  string `json:"subjectFromWebIdentityToken"`
	Provider string `json:"provider"`
	Audience string `json:"audience"`
}

// webIdentity is who STS found the holder of a token to be. It is zero for any other call.
func (r *Record) webIdentity() (w webIdentity) {
	_ = json.Unmarshal([]byte(r.Response), &w) // a refusal has no response
	return w
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func orNull(text string) json.RawMessage {
	if text == "" {
		return nil
	}
	return json.RawMessage(text)
}
