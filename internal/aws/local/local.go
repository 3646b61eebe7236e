// Package local runs any service's operations from inside the server, in the caller's transaction.
// They are the commands that the gateway runs, so they authorize and validate as they do for a request.
package local

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/journal"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
)

// Services calls operations by name. It is safe for concurrent use.
type Services struct {
	agent      string
	operations map[string]*operation
	discreet   bool
}

type operation struct {
	api.Operation
	service  *api.Service
	document func() (wire.Document, error)
	audited  func() (*wire.Operation, error) // bound as the gateway binds it, so that both write the same records
}

// New makes the services callable. The journal shows agent, such as "cloudformation.amazonaws.com", as their client.
func New(agent string, services []api.Service) *Services {
	s := &Services{agent: agent, operations: map[string]*operation{}}
	for _, service := range services {
		for _, op := range service.Operations {
			s.operations[service.Name+":"+op.Name()] = &operation{op, &service, sync.OnceValues(func() (wire.Document, error) {
				return wire.BindDocument(op.Input, op.Output, op.InType, op.OutType)
			}), sync.OnceValues(func() (*wire.Operation, error) {
				return wire.NewService(service.Schema, service.Protocol).Bind(op.Schema, op.Input, op.Output, op.InType, op.OutType)
			})}
		}
	}
	return s
}

// Discreet returns the same services, whose calls are recorded without their parameters and responses.
func (s *Services) Discreet() *Services {
	return &Services{agent: s.agent, operations: s.operations, discreet: true}
}

// Invoke runs an operation such as "ec2:CreateVpc" in a savepoint, as c's caller. The input is an Input or a
// struct, and out is nil or a pointer for encoding/json to fill. Both go by the names of the API's members,
// in any case, and out may also ask for an Incarnation (see wire.Document). A refusal is an *api.Error.
func (s *Services) Invoke(c *api.Call, name string, input, out any) error {
	op := s.operations[name]
	if op == nil {
		return api.NotBuilt("%s", name)
	}
	document, err := op.document()
	if err != nil {
		return fmt.Errorf("binding %s: %w", name, err)
	}
	body, err := marshal(input)
	if err != nil {
		return err
	}
	in := reflect.New(op.InType).Interface()
	if err := document.Decode(body, in); err != nil {
		return api.InvalidParameter.Errorf("%s: %v.", name, err)
	}
	if in, err = op.prepared(c, name+string(body), in); err != nil {
		return err
	}
	result, err := s.run(c, op, in)
	if err != nil || out == nil {
		return err
	}
	if body, err = document.Encode(result); err != nil {
		return fmt.Errorf("encoding the output of %s: %w", name, err)
	}
	if err := json.Unmarshal(body, out); err != nil {
		return fmt.Errorf("reading the output of %s: %w", name, err)
	}
	return nil
}

func (s *Services) run(c *api.Call, op *operation, in any) (out any, err error) {
	if op.service.Provision != nil && !op.ReadOnly {
		if err := c.As(api.ServicePrincipal(op.service.Name+".amazonaws.com", c.Scope.Account), op.service.Provision); err != nil {
			return nil, err
		}
	}
	err = c.As(c.Caller, func(nested *api.Call) error {
		out, err = op.Run(nested, in)
		if !nested.Checked() {
			return op.unchecked(nested, err)
		}
		if err != nil || op.ReadOnly {
			return err
		}
		return s.record(nested, op, in, out)
	})
	return out, err
}

func (s *Services) record(c *api.Call, op *operation, in, out any) error {
	r := journal.Record{
		RequestID: uuid.NewString(), Time: c.Now, Scope: c.Scope, Service: op.service.Name, Operation: op.Name(), UserAgent: s.agent, Resources: c.Resources(),
	}
	r.SetCaller(c.Caller)
	if !s.discreet {
		bound, err := op.audited()
		if err != nil {
			return err
		}
		r.Request, r.Response = bound.AuditInput(in), bound.AuditOutput(out)
	}
	return journal.Append(c.Tx, r)
}

// unchecked judges, as the gateway does, a command that ended without asking for permission.
func (op *operation) unchecked(c *api.Call, err error) error {
	if err == nil {
		return fmt.Errorf("%s did not authorize its caller", op.Name())
	}
	if _, refusal := errors.AsType[*api.Error](err); refusal {
		if denial := c.Authorize(op.service.Name+":"+op.Name(), "*"); denial != nil {
			return denial
		}
	}
	return err
}
