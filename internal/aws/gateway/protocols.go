package gateway

import (
	"cmp"
	"fmt"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
)

// bindOthers binds the operations once more for each further protocol that the service speaks.
func (s *service) bindOthers() error {
	s.others = map[wire.Protocol]*wire.Service{}
	for _, protocol := range s.AlsoSpeaks {
		s.others[protocol] = wire.NewService(s.Schema, protocol)
		for _, op := range s.Operations {
			bound, err := s.others[protocol].Bind(op.Schema, op.Input, op.Output, op.InType, op.OutType)
			if err != nil {
				return fmt.Errorf("%s %s: %w", s.Name, op.Name(), err)
			}
			s.operations[bound] = op
		}
	}
	return nil
}

// findOperation routes a request in the protocol that it seems to use, if the service speaks that.
func (x *exchange) findOperation() (request *wire.Request, err error) {
	routes, body := x.service.others[x.protocol], x.body
	if routes == nil {
		routes, x.protocol = x.service.routes, x.service.Protocol
	}
	if x.service.TakesGzip {
		if body, err = wire.Inflate(x.http, body); err != nil {
			return nil, err
		}
	}
	return routes.Route(x.http, body)
}

// queryCompatible gives a fault both of its names, for a service that began with awsQuery:
// clients choose the error's type by the shape's name, and still show the query code.
func (x *exchange) queryCompatible(fault wire.Fault, code api.Code) wire.Fault {
	if x.service == nil || x.service.QueryErrors == nil || x.protocol == wire.AWSQuery {
		return fault
	}
	if code == api.InvalidParameter || code == missingParameter {
		code = cmp.Or(x.operation.Invalid, code)
	}
	fault.QueryCode = cmp.Or(queryNames[code], code).Name
	for _, shape := range x.service.QueryErrors {
		if api.CodeOf(shape) == code {
			fault.Code = shape.ID().Name
		}
	}
	return fault
}
