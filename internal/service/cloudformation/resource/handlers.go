package resource

import (
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// busyLimit is how long, by the service clock, a deletion is tried again while something depends on the resource.
const busyLimit = time.Minute

// progress is what Request.Progress holds.
type progress struct {
	Step      int
	Note      string    `json:",omitempty"`
	BusySince time.Time `json:",omitzero"`
}

func (at progress) waiting(state State) (Outcome, error) {
	text, err := json.Marshal(at)
	return Outcome{State: state, Progress: string(text)}, err
}

func (r Request) progress() (at progress, err error) {
	if r.Progress != "" {
		err = json.Unmarshal([]byte(r.Progress), &at)
	}
	return at, err
}

func (b *bound[P]) run(r Request) *Run { return &Run{Request: r, services: b.services} }

func (b *bound[P]) Create(request Request) (Outcome, error) {
	var none, p P
	err := Decode(request.Properties, &p)
	if err != nil {
		return Outcome{}, err
	}
	r := b.run(request)
	if r.ID == "" {
		if f, named := b.nameField(); named && b.CustomName(r.Properties) == "" {
			reflect.ValueOf(&p).Elem().FieldByIndex(f.index).SetString(r.NewName(b.d.MaxName))
		}
		if r.ID, err = b.d.Create(r, p); err != nil {
			return Outcome{}, err
		}
	}
	return b.advance(r, b.d.AfterCreate, none, p)
}

func (b *bound[P]) Update(request Request) (Outcome, error) {
	var old, p P
	if err := cmp.Or(Decode(request.Properties, &p), Decode(request.Previous, &old)); err != nil {
		return Outcome{}, err
	}
	if fixed := b.Replaces(request.Previous, request.Properties); len(fixed) > 0 {
		return Outcome{}, NotUpdatable.Errorf("%s of an %s cannot be changed in place.", strings.Join(fixed, " and "), b.d.Name)
	}
	r := b.run(request)
	if r.Progress == "" && b.d.Update != nil {
		if err := b.d.Update(r, old, p); err != nil {
			return Outcome{}, err
		}
	}
	return b.advance(r, b.d.AfterUpdate, old, p)
}

// advance runs steps until one has to wait. A step that is refused undoes the whole call, so the
// first call of a creation either leaves a resource and says so, or leaves nothing.
func (b *bound[P]) advance(r *Run, steps []Step[P], old, p P) (Outcome, error) {
	at, err := r.progress()
	if err != nil {
		return Outcome{}, err
	}
	for ; at.Step < len(steps); at.Step++ {
		r.Note = at.Note
		done, err := steps[at.Step](r, old, p)
		if err != nil {
			return Outcome{}, b.vanished(r, err)
		}
		if at.Note = ""; !done {
			at.Note = r.Note
			break
		}
	}
	state, err := b.Read(r.Request)
	if err != nil {
		return Outcome{}, b.vanished(r, err)
	}
	if at.Step < len(steps) {
		return at.waiting(state)
	}
	return Outcome{State: state, Done: true}, nil
}

func (b *bound[P]) vanished(r *Run, err error) error {
	if errors.Is(err, ErrNotFound) {
		return NotStabilized.Errorf("The %s %s no longer exists.", b.d.Name, r.ID)
	}
	return err
}

// applied returns the last applied properties to a type that cannot find its resource without them.
func (b *bound[P]) applied(r Request) (p P, err error) {
	if b.d.StackOnly {
		err = Decode(r.Properties, &p)
	}
	return p, err
}

func (b *bound[P]) Read(r Request) (State, error) {
	p, err := b.applied(r)
	if err != nil {
		return State{}, err
	}
	if r.ID == "" {
		return State{}, ErrNotFound
	}
	found, err := b.d.Read(b.run(r), p)
	if HasCode(err, b.d.Missing...) {
		err = ErrNotFound
	}
	if err != nil {
		return State{}, err
	}
	properties, ok := encode(reflect.ValueOf(found.Properties)).(Properties)
	if !ok {
		properties = Properties{}
	}
	return State{ID: r.ID, Ref: cmp.Or(found.Ref, r.ID), UID: cmp.Or(found.UID, r.ID), Properties: properties, Attributes: found.Attributes.plain()}, nil
}

func (b *bound[P]) Delete(request Request) (Outcome, error) {
	at, err := request.progress()
	if err != nil {
		return Outcome{}, err
	}
	if gone, err := b.gone(request); gone || err != nil {
		return Outcome{Done: gone}, err
	}
	if at.Step > 0 {
		if b.d.Deleting != nil {
			if err := b.d.Deleting(b.run(request)); err != nil {
				return Outcome{}, err
			}
		}
		return at.waiting(State{})
	}
	if err := b.startDeletion(request); err != nil {
		if at.BusySince.IsZero() {
			at.BusySince = request.Call.Now
		}
		if !HasCode(err, b.d.Busy...) || request.Call.Now.Sub(at.BusySince) >= busyLimit {
			return Outcome{}, err
		}
		return at.waiting(State{})
	}
	if gone, err := b.gone(request); gone || err != nil {
		return Outcome{Done: gone}, err
	}
	return progress{Step: 1}.waiting(State{})
}

func (b *bound[P]) startDeletion(r Request) error {
	var found Found[P]
	var err error
	if r.StackName == "" && len(r.Properties) == 0 {
		found, err = b.d.Read(b.run(r), found.Properties)
	} else {
		err = Decode(r.Properties, &found.Properties)
	}
	if err != nil {
		return err
	}
	return r.Call.Tx.Savepoint(func() error { return b.d.Delete(b.run(r), found.Properties) })
}

func (b *bound[P]) gone(r Request) (bool, error) {
	_, err := b.Read(r)
	if errors.Is(err, ErrNotFound) {
		return true, nil
	}
	return false, err
}

func (b *bound[P]) List(r Request) ([]string, error) {
	if b.d.List == nil {
		return nil, api.NotBuilt("listing resources of the type %s", b.d.Name)
	}
	var parent P
	for _, f := range fieldsOf(reflect.TypeFor[P]()) {
		if err := decode(f.name, r.Properties[f.name], reflect.ValueOf(&parent).Elem().FieldByIndex(f.index)); err != nil {
			return nil, err
		}
	}
	return b.d.List(b.run(r), parent)
}

// HasCode reports whether err is a refusal with one of these codes.
func HasCode(err error, codes ...string) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && slices.Contains(codes, refusal.Code.Name)
}
