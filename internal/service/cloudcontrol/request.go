package cloudcontrol

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/delegate"
	"github.com/slipway-k8s/slipway/internal/store"
)

// The operations and their statuses.
const (
	create = "CREATE"
	update = "UPDATE"
	remove = "DELETE"

	inProgress = "IN_PROGRESS"
	success    = "SUCCESS"
	failed     = "FAILED"
	cancelled  = "CANCEL_COMPLETE"
)

// progressEvent is what a caller sees of a request.
type progressEvent struct {
	Token      string    `db:"token" wire:"RequestToken"`
	TypeName   string    `db:"type"`
	Identifier string    `db:"identifier"`
	Operation  string    `db:"operation"`
	Status     string    `db:"status" wire:"OperationStatus"`
	Message    string    `db:"message" wire:"StatusMessage"`
	ErrorCode  string    `db:"error_code"`
	Updated    time.Time `db:"updated" wire:"EventTime"`
}

type request struct {
	progressEvent
	Scope    api.Scope      `db:"scope"`
	Actor    delegate.Actor `db:"actor"`
	UID      string         `db:"uid"`      // of the resource, once the request has one
	Desired  string         `db:"desired"`  // JSON
	Previous string         `db:"previous"` // JSON
	Progress string         `db:"progress"`
}

var requests = store.NewTable[request]("cloudcontrol_requests", "token")

type progressOutput struct{ ProgressEvent progressEvent }

func (out *progressOutput) pending() bool { return out.ProgressEvent.Status == inProgress }

type tokenInput struct {
	RequestToken string `wire:",required"`
}

func findRequest(c *api.Call, token string) (request, error) {
	r, err := requests.One(c.Tx, "WHERE token = $1 AND scope = $2", token, c.Scope)
	if errors.Is(err, store.ErrNotFound) {
		err = tokenNotFound.Errorf("Request with token %.200s was not found.", token)
	}
	return r, err
}

func getRequestStatus(c *api.Call, in tokenInput) (progressOutput, error) {
	if err := authorize(c, "GetResourceRequestStatus"); err != nil {
		return progressOutput{}, err
	}
	r, err := findRequest(c, in.RequestToken)
	return progressOutput{r.progressEvent}, err
}

// cancelRequest takes no further step. As on AWS, it undoes nothing, and a service finishes what it has begun.
func cancelRequest(c *api.Call, in tokenInput) (progressOutput, error) {
	if err := authorize(c, "CancelResourceRequest"); err != nil {
		return progressOutput{}, err
	}
	r, err := findRequest(c, in.RequestToken)
	if err != nil {
		return progressOutput{}, err
	}
	if r.Status != inProgress {
		return progressOutput{}, concurrentModification.Errorf("Request %s is already in status %s.", r.Token, r.Status)
	}
	r.Status, r.Updated = cancelled, c.Now
	return progressOutput{r.progressEvent}, requests.Update(c.Tx, r)
}

type listRequestsInput struct {
	MaxResults                  *int
	NextToken                   string
	ResourceRequestStatusFilter struct{ Operations, OperationStatuses []string }
}

type listRequestsOutput struct {
	ResourceRequestStatusSummaries []progressEvent `wire:",always"`
	NextToken                      string
}

func listRequests(c *api.Call, in listRequestsInput) (out listRequestsOutput, err error) {
	if err := authorize(c, "ListResourceRequests"); err != nil {
		return out, err
	}
	filter := in.ResourceRequestStatusFilter
	l, err := listing(fmt.Sprint("ListResourceRequests", filter), in.NextToken, in.MaxResults)
	if err != nil {
		return out, err
	}
	all, err := requests.All(c.Tx, "WHERE scope = $1", c.Scope)
	if err != nil {
		return out, err
	}
	admits := func(wanted []string, value string) bool { return len(wanted) == 0 || slices.Contains(wanted, value) }
	var shown []progressEvent
	for _, r := range all {
		if admits(filter.Operations, r.Operation) && admits(filter.OperationStatuses, r.Status) {
			shown = append(shown, r.progressEvent)
		}
	}
	out.ResourceRequestStatusSummaries, out.NextToken, err = api.Page(c.Scope, l, shown, func(e progressEvent) string { return e.Token })
	return out, err
}
