package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"

	"github.com/slipway-k8s/slipway/internal/aws/journal"
	"github.com/slipway-k8s/slipway/internal/console"
	"github.com/slipway-k8s/slipway/internal/store"
)

var callSelections = map[console.CallFilter]journal.Selection{
	console.AllCalls: journal.Everything, console.Changes: journal.Changes, console.Denials: journal.Denials,
}

func (s consoleSource) Calls(ctx context.Context, which console.CallFilter) ([]console.Call, error) {
	all, err := store.Load(ctx, s.db, func(tx *store.Tx) ([]journal.Record, error) {
		return journal.Recent(tx, callSelections[which], consoleRows)
	})
	calls := make([]console.Call, len(all))
	for i, r := range all {
		calls[i] = callOf(r)
	}
	return calls, err
}

func (s consoleSource) Call(ctx context.Context, requestID string) (console.Call, error) {
	r, err := s.journal.Find(ctx, requestID)
	call := callOf(r)
	var indented bytes.Buffer
	if r.Request != "null" && r.Request != "{}" && json.Indent(&indented, []byte(r.Request), "", "  ") == nil {
		call.Request = indented.String()
	}
	return call, err
}

func callOf(r journal.Record) console.Call {
	call := console.Call{
		RequestID: r.RequestID, Service: r.Service, Operation: r.Operation, Time: r.Time,
		Caller: cmp.Or(r.CallerARN, r.AccessKeyID), Account: r.Scope.Account, Region: r.Scope.Region, UserAgent: r.UserAgent, Resources: r.Resources,
		ErrorCode: r.ErrorCode, Message: r.ErrorMessage, Denied: r.Explanation != "", Explanation: explanationOf(r),
	}
	if r.Source.IsValid() {
		call.Source = r.Source.String()
	}
	return call
}
