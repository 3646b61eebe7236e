package sqs

import (
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/store"
)

type queue struct {
	ID       string    `db:"id"` // never reused, unlike the name
	Scope    api.Scope `db:"scope"`
	Name     string    `db:"name"`
	Created  time.Time `db:"created"`
	Modified time.Time `db:"modified"`
	Purged   time.Time `db:"purged"`
	settings
	PolicyBindings map[string]string `db:"policy_bindings"`
	Tags           map[string]string `db:"tags"`
}

// settings is what a queue's attributes set. Times are in seconds.
type settings struct {
	Delay         int    `db:"delay"`
	MaxSize       int    `db:"max_size"`
	Retention     int    `db:"retention"`
	Wait          int    `db:"wait"`
	Visibility    int    `db:"visibility"`
	ManagedSSE    bool   `db:"managed_sse"`
	Policy        string `db:"policy"`
	DeadLetterARN string `db:"dead_letter_arn"`
	MaxReceives   int    `db:"max_receives"`
	RedriveAllow  string `db:"redrive_allow"`
}

var queues = store.NewTable[queue]("sqs_queues", "id")

func (q queue) arn() string { return q.Scope.ARN(serviceName, q.Name) }

func (s *Service) url(q queue) string { return s.config.BaseURL + "/" + q.Scope.Account + "/" + q.Name }

// find returns a queue with no ID, and no error, if the name is free.
func find(tx *store.Tx, scope api.Scope, name string) (queue, error) {
	q, err := queues.One(tx, "WHERE scope = $1 AND name = $2", scope, name)
	if errors.Is(err, store.ErrNotFound) {
		return queue{Scope: scope, Name: name}, nil
	}
	return q, err
}

// findARN is find, for which text that is no queue's ARN is a free name.
func findARN(tx *store.Tx, text string) (queue, error) {
	parsed, _ := arn.Parse(text)
	// The store fails on some texts, and a failure here would hold up every rule's deliveries.
	possible := accountSyntax.MatchString(parsed.AccountID) && api.IsRegion(parsed.Region) && nameSyntax.MatchString(parsed.Resource)
	if scope := api.NewScope(parsed.AccountID, parsed.Region); possible && scope.ARN(serviceName, parsed.Resource) == text {
		return find(tx, scope, parsed.Resource)
	}
	return queue{}, nil
}

func errNoQueue() error { return noQueue.Errorf("The specified queue does not exist.") }

func (s *Service) authorize(c *api.Call, action string, q queue, keys ...api.Key) error {
	c.NeedsNoPermission()
	access := iam.ResourceAccess{
		Access:     api.Access{Action: serviceName + ":" + action, Resource: q.arn(), Keys: append(keys, api.ResourceTagKeys(q.Tags)...)},
		PolicyName: "policy of queue " + q.Name, Policy: q.Policy, Bindings: q.PolicyBindings,
	}
	// The owner's root can always mend a policy that locks everybody out.
	if c.Caller.Kind == api.Root && c.Caller.Account == q.Scope.Account && strings.HasSuffix(action, "QueueAttributes") {
		access.Policy = ""
	}
	if err := s.config.IAM.AuthorizeResource(c, access); err != nil {
		return err
	}
	if c.Caller.Account != q.Scope.Account && ownersOnly[action] {
		reason := "Only a queue's own account may call " + action + ", whatever the queue's policy says."
		return api.Denied(reason, reason)
	}
	return nil
}

var ownersOnly = map[string]bool{"DeleteQueue": true, "SetQueueAttributes": true, "TagQueue": true, "UntagQueue": true, "ListQueueTags": true}

type queueRef struct {
	QueueURL string `wire:",required"`
}

// open returns a queue on which the caller may take an action. As on AWS, only the URL's path counts.
func (s *Service) open(c *api.Call, action string, ref queueRef, keys ...api.Key) (queue, error) {
	address, err := url.Parse(ref.QueueURL)
	if err != nil {
		return queue{}, invalidAddress.Errorf("The address %.300s is not valid for this endpoint.", ref.QueueURL)
	}
	account, name, qualified := strings.Cut(strings.Trim(address.Path, "/"), "/")
	if !qualified {
		account, name = c.Scope.Account, account
	}
	return s.openNamed(c, action, account, name, keys...)
}

func (s *Service) openNamed(c *api.Call, action, account, name string, keys ...api.Key) (queue, error) {
	if !accountSyntax.MatchString(account) || len(name) > 80 {
		return queue{}, errNoQueue()
	}
	q, err := find(c.Tx, api.NewScope(account, c.Scope.Region), name)
	if err != nil {
		return q, err
	}
	if err := s.authorize(c, action, q, keys...); err != nil || q.ID != "" {
		return q, err
	}
	return q, errNoQueue()
}
