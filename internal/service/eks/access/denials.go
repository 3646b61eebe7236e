package access

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/journal"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/accesspolicy"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/denial"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
)

// stage is where the API server turns a request away, in the journal's words.
type stage struct{ operation, code, message string }

var (
	authentication = stage{"Authenticate", "Unauthorized", "The cluster did not accept the token."}
	authorization  = stage{"Authorize", "Forbidden", "The cluster did not allow the request."}
)

// sighting describes a refusal of a caller. The explanation is made only if it is journaled.
func (s *Service) sighting(cl cluster.Cluster, at stage, id identity, subject string, explain func() string) denial.Sighting {
	record := journal.Record{
		Time: s.config.Clock.Now(), Scope: cl.Scope, Service: "kubernetes", Operation: at.operation, ErrorCode: at.code, ErrorMessage: at.message,
	}
	record.SetCaller(id.principal)
	record.CallerKind = cmp.Or(record.CallerKind, api.Anonymous)
	record.CallerARN = cmp.Or(record.CallerARN, printable(id.username))
	return denial.Sighting{
		Key: denial.Key{Cluster: cl.ID, Caller: record.CallerARN, Subject: subject},
		At:  time.Now(),
		Record: func() journal.Record {
			record.Explanation = explain()
			return record
		},
	}
}

// noteRefusal records a caller whom the cluster does not know. There is a request if the API server still had its token cached.
func (s *Service) noteRefusal(cl cluster.Cluster, r *refusal, request *accesspolicy.Request) {
	at, opening := authentication, fmt.Sprintf("Cluster %s refused a token.", cl.Name)
	if request != nil {
		at, opening = authorization, fmt.Sprintf("Cluster %s refused to %s: the token was good a moment ago, and no longer is.", cl.Name, describeRequest(*request))
	}
	sighting := s.sighting(cl, at, identity{principal: r.principal}, r.cause, func() string { return opening + "\n" + r.explanation })
	sighting.Unattended = isInstance(r.principal)
	s.denials.Add(sighting)
}

// noteUngranted records a request that no policy allows. If RBAC has yet to decide, refused finds out how it did.
func (s *Service) noteUngranted(cl cluster.Cluster, id identity, r accesspolicy.Request, refused func(context.Context) (bool, error)) {
	// Kubelets ask for much that the Node authorizer refuses as a matter of course.
	if routine(r) || slices.Contains(id.groups, nodesGroup) {
		return
	}
	sighting := s.sighting(cl, authorization, id, fmt.Sprint(r, id.username, id.groups, id.grants), func() string { return explainUngranted(cl, id, r) })
	sighting.Refused = refused
	s.denials.Add(sighting)
}

func (s *Service) noteStaleWrite(cl cluster.Cluster, id identity, r accesspolicy.Request) {
	s.denials.Add(s.sighting(cl, authorization, id, "stale", func() string {
		return describeAttempt(cl, id, r) + "\nIts username or groups have just changed. The API server keeps the old ones for up to 10 seconds, " +
			"and would check a change to RBAC against their rights. Try again after that."
	}))
}

func (s *Service) noteBorrowing(cl cluster.Cluster, username string) {
	s.denials.Add(s.sighting(cl, authorization, identity{username: username}, "borrowing", func() string {
		return fmt.Sprintf("Cluster %s refused the user %.200q: %s, as those would lend it another's access policies.\n"+
			"Nothing allows this. To test a principal's access, assume its role.", cl.Name, username, reasonBorrowed)
	}))
}
