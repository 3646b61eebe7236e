package wire

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/traits"
)

const targetHeader = "X-Amz-Target"

// Service routes one AWS service's requests. Bind and Declare must finish
// before the first Route; everything else is safe for concurrent use.
type Service struct {
	protocol   Protocol
	version    string
	namespace  string
	operations map[string]*Operation
	routes     []route
	plans      map[planKey]*structPlan
}

// NewService returns a service with no operations.
func NewService(schema *smithy.ServiceSchema, p Protocol) *Service {
	s := &Service{
		protocol:   p,
		version:    schema.Version,
		operations: map[string]*Operation{},
		plans:      map[planKey]*structPlan{},
	}
	if t, ok := smithy.SchemaTrait[*traits.XMLNamespace](schema.Schema); ok {
		s.namespace = t.URI
	}
	return s
}

// Operation is an operation bound to its Go types.
type Operation struct {
	service   *Service
	name      string
	status    int
	in, out   *structPlan
	hasOutput bool
}

// Name returns the operation's name, such as CreateCluster.
func (o *Operation) Name() string { return o.name }

// Bind checks the struct types against an operation's shapes and adds its
// route. An operation without input or output has a nil shape there, and a nil
// type or an empty struct.
func (s *Service) Bind(op, in, out *smithy.Schema, inType, outType reflect.Type) (*Operation, error) {
	o := &Operation{service: s, name: op.ID().Name, status: http.StatusOK, hasOutput: out != nil}
	if s.operations[o.name] != nil {
		return nil, fmt.Errorf("%s is already bound", o.name)
	}
	var err error
	if o.in, err = s.plan(in, inType, input); err != nil {
		return nil, fmt.Errorf("binding the input of %s: %w", o.name, err)
	}
	if o.out, err = s.plan(out, outType, output); err != nil {
		return nil, fmt.Errorf("binding the output of %s: %w", o.name, err)
	}
	if s.protocol == RestJSON1 {
		if err := s.bindRoute(op, o); err != nil {
			return nil, fmt.Errorf("binding %s: %w", o.name, err)
		}
	}
	s.operations[o.name] = o
	return o, nil
}

// Declare lets Route name a restJson1 operation that is not built. It does no
// harm to one that is bound, earlier or later. Requests in the other protocols
// carry the name themselves.
func (s *Service) Declare(op *smithy.Schema) {
	if t, ok := smithy.SchemaTrait[*traits.HTTP](op); ok {
		s.routes = append(s.routes, newRoute(op.ID().Name, t))
	}
}

// Request is a request whose operation is known.
type Request struct {
	Operation *Operation

	body   []byte
	query  string
	labels []param
}

// Route finds the operation that r calls. Its error is a *RequestError of kind
// UnknownOperation or NotBuilt; other mistakes are left for Decode.
func (s *Service) Route(r *http.Request, body []byte) (*Request, error) {
	req := &Request{body: trimBOM(body), query: r.URL.RawQuery}
	var name string
	switch s.protocol {
	case RestJSON1:
		name, req.labels = s.match(r.Method, r.URL.EscapedPath())
	case AWSQuery, EC2Query:
		var version string
		name, version = req.action()
		if name != "" && version != "" && version != s.version {
			return nil, refuse(UnknownOperation, name, "is served in API version %s, not %q", s.version, clip(version))
		}
	case AWSJSON10, AWSJSON11:
		target := r.Header.Get(targetHeader)
		name = target[strings.LastIndexByte(target, '.')+1:]
	case RPCv2CBOR:
		name = cborOperation(r)
	}
	if name == "" {
		return nil, refuse(UnknownOperation, r.Method+" "+r.URL.EscapedPath(), "names no operation of this service")
	}
	if req.Operation = s.operations[name]; req.Operation == nil {
		return nil, refuse(NotBuilt, name, "is not supported by Slipway")
	}
	return req, nil
}

// IsVersionOf reports whether a request of a query protocol asks for this service's API version.
func (s *Service) IsVersionOf(r *http.Request, body []byte) bool {
	_, version := (&Request{body: trimBOM(body), query: r.URL.RawQuery}).action()
	return version == s.version
}

// Decode fills in, a pointer to the bound input type. The client's mistakes
// come back as a *RequestError.
func (r *Request) Decode(in any) error {
	o := r.Operation
	if in == nil {
		in = &struct{}{}
	}
	v := reflect.ValueOf(in)
	if v.Type() != reflect.PointerTo(o.in.typ) || v.IsNil() {
		return fmt.Errorf("decoding %s: need a *%s to fill, got %T", o.name, o.in.typ, in)
	}
	root, err := r.parse()
	if err != nil {
		return err
	}
	return decoder{o.service.protocol}.structure(o.in, root, v.Elem())
}

func (r *Request) parse() (*node, error) {
	switch r.Operation.service.protocol {
	case RestJSON1:
		return r.parseREST()
	case AWSQuery, EC2Query:
		return parseForm(r.form())
	case RPCv2CBOR:
		return parseCBOR(r.body)
	}
	return parseJSON(r.body)
}

// Encode writes the response for out, a value of the bound output type or a
// pointer to one. If it fails, it has written nothing.
func (o *Operation) Encode(w http.ResponseWriter, requestID string, out any) error {
	v := reflect.Indirect(reflect.ValueOf(out))
	if !v.IsValid() && len(o.out.fields) == 0 {
		v = reflect.Zero(o.out.typ)
	}
	if !v.IsValid() || v.Type() != o.out.typ {
		return fmt.Errorf("encoding %s: need a non-nil %s, got %T", o.name, o.out.typ, out)
	}
	body, err := o.render(requestID, v)
	if err != nil {
		return fmt.Errorf("encoding %s: %w", o.name, err)
	}
	o.service.protocol.respond(w, requestID, o.status, body)
	return nil
}

func (o *Operation) render(requestID string, v reflect.Value) ([]byte, error) {
	if o.service.protocol.isQuery() {
		var w xmlWriter
		err := w.response(o, requestID, v)
		return w.Bytes(), err
	}
	if o.service.protocol == RPCv2CBOR {
		return renderCBOR(o.out, v)
	}
	var w jsonWriter
	err := w.structure(o.out, v)
	return w.Bytes(), err
}
