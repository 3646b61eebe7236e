package cloudformation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/delegate"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
	"github.com/slipway-k8s/slipway/internal/store"
)

// pass is one transaction's work on a stack. It takes every resource as far as it can go without waiting.
type pass struct {
	*Service
	call    *api.Call // as the stack's actor
	stack   *stack
	all     []*receipt // those that have not ended, by logical id
	current map[string]*receipt

	until     time.Time // by the real clock
	wrote     bool
	outOfTime bool
}

func (s *Service) newPass(tx *store.Tx, st *stack) (p *pass, err error) {
	p = &pass{Service: s, stack: st, current: map[string]*receipt{}}
	if p.wrote, err = st.Actor.Renew(s.config.Calls.AsService(tx, delegate.Principal, st.Scope), s.config.Sessions); err != nil {
		return nil, err
	}
	p.call = api.NewCall(tx, s.config.Calls.Authorizer, st.Actor.Principal, st.Scope.Region, s.config.Calls.Now())
	began := time.Now()
	rows, err := receipts.All(tx, "WHERE stack_id = $1 AND standing <> $2 ORDER BY logical_id, standing", st.ID, ended)
	for i := range rows {
		p.add(&rows[i])
	}
	// Each pass reads every receipt, so a large stack needs longer passes to spend its time on resources.
	p.until = time.Now().Add(passBudget + min(10*time.Since(began), 3*passBudget))
	return p, err
}

func (p *pass) add(r *receipt) {
	if p.all = append(p.all, r); r.Standing == current {
		p.current[r.LogicalID] = r
	}
}

// spent reports whether the pass should commit now. One that has only polled goes on, so that no resource starves.
func (p *pass) spent() bool {
	p.outOfTime = p.outOfTime || p.wrote && time.Now().After(p.until)
	return p.outOfTime
}

func (p *pass) quietFor() time.Duration {
	latest := p.stack.Created
	for _, r := range p.all {
		if r.Updated.After(latest) {
			latest = r.Updated
		}
	}
	return p.call.Now.Sub(latest)
}

// taken reports whether this phase has taken the resource up. It may be nil.
func (p *pass) taken(r *receipt) bool { return r != nil && r.Phase == p.stack.phase() }

func (p *pass) running(r *receipt) bool { return p.taken(r) && r.Status.working() }

func (p *pass) failed(r *receipt) bool { return p.taken(r) && r.Status.failed() }

func (p *pass) succeeded(r *receipt) bool {
	return p.taken(r) && !r.Status.working() && !r.Status.failed()
}

// save stores a receipt as taken up by this phase.
func (p *pass) save(r *receipt) error {
	r.Phase, p.wrote = p.stack.phase(), true
	return receipts.Put(p.call.Tx, *r)
}

// announce gives a resource a status and an event. The caller saves it.
func (p *pass) announce(r *receipt, s status, reason string) error {
	r.Status, r.Reason, r.Updated, p.wrote = s, reason, p.call.Now, true
	return p.stack.record(p.call, event{LogicalID: r.LogicalID, PhysicalID: r.Ref, Type: r.Spec.Type, Status: s, Reason: reason})
}

func (p *pass) mark(r *receipt, s status, reason string) error {
	if err := p.announce(r, s, reason); err != nil {
		return err
	}
	return p.save(r)
}

// fail gives a resource that is in progress the matching failed status.
func (p *pass) fail(r *receipt, refusal *api.Error) error {
	verb, _, _ := strings.Cut(string(r.Status), "_")
	return p.mark(r, status(verb+"_FAILED"), fmt.Sprintf("%s (Error Code: %s)", refusal.Message, refusal.Code.Name))
}

// failures says which resources have failed in this phase, or returns "".
func (p *pass) failures() string {
	var sentences []string
	for _, s := range []status{createFailed, updateFailed, deleteFailed} {
		var names []string
		for _, r := range p.all {
			if p.failed(r) && r.Status == s {
				names = append(names, r.LogicalID)
			}
		}
		if verb, _, _ := strings.Cut(string(s), "_"); len(names) > 0 {
			slices.Sort(names)
			sentences = append(sentences, fmt.Sprintf("The following resource(s) failed to %s: [%s].", strings.ToLower(verb), strings.Join(slices.Compact(names), ", ")))
		}
	}
	return strings.Join(sentences, " ")
}

// attempt runs handlers in a savepoint, so a refusal leaves nothing behind.
func (p *pass) attempt(handlers func() error) (*api.Error, error) {
	refusal, err := delegate.Refusal(p.call.Tx.Savepoint(handlers))
	if refusal == nil {
		return nil, err
	}
	d, err := p.stack.deployment(p.call.Tx)
	refusal.Message = hide(refusal.Message, d.Parameters)
	return refusal, err
}

// typeOf is never nil, since a template with an unknown type is not stored.
func (p *pass) typeOf(r *receipt) resource.Type {
	t, _ := p.config.Types.Lookup(r.Spec.Type)
	return t
}

func (p *pass) request(r *receipt) resource.Request {
	request := resource.Request{
		Call: p.call, StackName: p.stack.Name, LogicalID: r.LogicalID, StackTags: r.Spec.Tags,
		ID: r.ID, Properties: r.Spec.Properties, Progress: r.Progress, NoEcho: r.Spec.NoEcho || r.From != nil && r.From.NoEcho,
	}
	if r.From != nil {
		request.Previous, request.PreviousStackTags = r.From.Properties, r.From.Tags
	}
	return request
}

// verify refuses unless the actor may see the resource, and it is the one that the receipt is for.
// It runs before every handler but the first call of Create, in the same transaction.
func (p *pass) verify(r *receipt) (resource.State, error) {
	return delegate.Verify(p.typeOf(r), p.request(r), r.UID)
}
