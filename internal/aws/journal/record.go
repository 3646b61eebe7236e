package journal

import (
	"net/netip"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// GlobalRegion is where the events of IAM, which has no Regions, are recorded.
const GlobalRegion = "us-east-1"

// Record is one call.
type Record struct {
	RequestID  string     `db:"request_id"`
	RecordedAt time.Time  `db:"recorded_at"` // real time, which orders the records
	Time       time.Time  `db:"event_time"`  // by the service clock
	Scope      api.Scope  `db:"scope"`
	Service    string     `db:"service"`
	Operation  string     `db:"operation"`
	ReadOnly   bool       `db:"read_only"`
	Source     netip.Addr `db:"source"`
	UserAgent  string     `db:"user_agent"`

	CallerKind     api.PrincipalKind `db:"caller_kind"`
	CallerARN      string            `db:"caller_arn"`
	CallerID       string            `db:"caller_id"`
	CallerAccount  string            `db:"caller_account"`
	AccessKeyID    string            `db:"access_key_id"`
	EntityID       string            `db:"entity_id"`
	EntityARN      string            `db:"entity_arn"`
	SessionIssued  time.Time         `db:"session_issued"`
	SourceIdentity string            `db:"source_identity"`

	Request   string   `db:"request"`  // JSON without secrets, or empty
	Response  string   `db:"response"` // the same; empty for a read
	Resources []string `db:"resources"`

	ErrorCode    string `db:"error_code"`
	ErrorMessage string `db:"error_message"`
	Explanation  string `db:"explanation"` // set only on a denial

	// Append sets these, and only on a management event.
	EventID      string `db:"event_id"`
	Username     string `db:"username"`
	ResourceKeys string `db:"resource_keys"`

	// Forwarded marks a call that another emulator served. What it was is not known, so it is no event.
	Forwarded bool

	resent bool // after a commit that failed, or only went unanswered
}

// NewRequestID makes ids that sort by time, so that a batch of records touches few pages of their index.
func NewRequestID() string { return uuid.Must(uuid.NewV7()).String() }

// SetCaller fills in who made the call.
func (r *Record) SetCaller(p api.Principal) {
	r.CallerKind, r.CallerARN, r.CallerID, r.CallerAccount, r.AccessKeyID = p.Kind, p.ARN, p.UserID, p.Account, p.AccessKeyID
	r.EntityID, r.EntityARN, r.SessionIssued, r.SourceIdentity = p.EntityID, p.EntityARN, p.SessionIssued, p.SourceIdentity
}

var records = store.NewTable[Record]("journal", "request_id")

// Append records a call in the transaction that carries it out.
func Append(tx *store.Tx, r Record) error {
	return appendFor(tx, r, func(*Record) (bool, error) { return true, nil })
}

// appendFor leaves an event out of the outbox if nobody would take it.
func appendFor(tx *store.Tx, r Record, wanted func(*Record) (bool, error)) error {
	if !r.kept() {
		return nil
	}
	if r.resent {
		if stored, err := records.Count(tx, "WHERE request_id = $1", r.RequestID); err != nil || stored > 0 {
			return err
		}
	}
	if r.RecordedAt.IsZero() {
		r.RecordedAt = time.Now()
	}
	r.classify()
	// Callers choose this text, and one unstorable record must not cost the others in its batch.
	for _, text := range []*string{
		&r.Scope.Region, &r.Service, &r.Operation, &r.CallerARN, &r.AccessKeyID, &r.UserAgent, &r.ErrorMessage, &r.Explanation, &r.ResourceKeys,
	} {
		*text = strings.ToValidUTF8(strings.ReplaceAll((*text)[:min(len(*text), maxText)], "\x00", ""), "?")
	}
	if err := records.Insert(tx, r); err != nil || r.EventID == "" {
		return err
	}
	if wanted, err := wanted(&r); err != nil || !wanted {
		return err
	}
	tx.Notify(Appended, "")
	return tx.Exec("INSERT INTO journal_outbox (recorded_at, request_id) VALUES ($1, $2)", r.RecordedAt, r.RequestID)
}

// kept leaves out data calls, which would push all else out of the journal, unless `slipway why` has something to say.
func (r *Record) kept() bool {
	return r.Explanation != "" || r.Forwarded || !IsData(r.Service, r.Operation)
}

// classify makes a management event of a call to an AWS API that belongs to an account.
func (r *Record) classify() {
	if r.Scope.Account == "" && len(r.Resources) > 0 {
		// A call that takes no signature belongs to the owner of the role that it asks for.
		owner, _ := arn.Parse(r.Resources[0])
		r.Scope.Account = owner.AccountID
	}
	if r.Scope.Account == "" || r.Operation == "" || r.Forwarded || r.Service == "kubernetes" || IsData(r.Service, r.Operation) {
		return
	}
	if r.Service == "iam" {
		r.Scope.Region = GlobalRegion
	}
	r.EventID, r.Username, r.ReadOnly = uuid.NewString(), r.username(), r.ReadOnly || readsByName(r.Operation)
	for _, resource := range r.Concerned() {
		r.ResourceKeys += nameKey(resource.ARN) + nameKey(resource.Name) + typeKey(resource.Type)
	}
}

func (r *Record) username() string {
	switch r.CallerKind {
	case api.Root:
		return "root"
	case api.Anonymous:
		return r.webIdentity().Subject
	default:
		return lastSegment(r.CallerARN)
	}
}

func lastSegment(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }
