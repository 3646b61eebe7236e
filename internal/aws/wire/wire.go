// Package wire speaks the server's side of AWS's HTTP protocols. Routes and
// names come from the AWS SDK's Smithy schemas; values go to and from ordinary
// Go structs.
//
// A field stands for the member of the same name, ignoring case, and embedded
// structs are flattened. A tag of the form `wire:"Member,option"` renames the
// field, and `wire:"-"` skips it. The options are:
//
//	required  refuse a request in which the member is missing or empty
//	omitzero  leave a zero number, bool or struct out of the response
//	always    write an empty string, and a nil slice or map as an empty one
//
// Without options, a response leaves out nil pointers, slices and maps, empty
// strings and zero times. A request that sets a member with no field is refused.
//
// The schemas name an enum's members but do not spell their values. EKS and IAM
// values are checked exactly. Those of other services are checked ignoring case
// and punctuation, so their commands still need a default branch.
package wire

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/traits"
)

// Protocol is one of AWS's ways to put an operation on HTTP.
type Protocol int

// The protocols that this package speaks.
const (
	RestJSON1 Protocol = iota
	AWSQuery
	EC2Query
	AWSJSON10
	AWSJSON11
	RPCv2CBOR
)

// Guess tells a request's protocol from its headers and URL, so that a fault
// can be written before the service is known.
func Guess(r *http.Request) Protocol {
	contentType := r.Header.Get("Content-Type")
	query := r.URL.Query()
	switch {
	case r.Header.Get(protocolHeader) == cborProtocol:
		return RPCv2CBOR
	case strings.HasPrefix(contentType, AWSJSON10.contentType()):
		return AWSJSON10
	case r.Header.Get(targetHeader) != "":
		return AWSJSON11
	case strings.Contains(r.Header.Get("Authorization")+query.Get("X-Amz-Credential"), "/ec2/aws4_request"):
		return EC2Query
	case query.Has("Action"), strings.HasPrefix(contentType, "application/x-www-form-urlencoded"):
		return AWSQuery
	}
	return RestJSON1
}

func (p Protocol) isQuery() bool { return p == AWSQuery || p == EC2Query }

func (p Protocol) contentType() string {
	switch p {
	case AWSQuery, EC2Query:
		return "text/xml;charset=UTF-8"
	case AWSJSON10:
		return "application/x-amz-json-1.0"
	case AWSJSON11:
		return "application/x-amz-json-1.1"
	case RPCv2CBOR:
		return "application/cbor"
	}
	return "application/json"
}

// inputName is what a request calls the member.
func (p Protocol) inputName(member *smithy.Schema) string {
	if t, ok := smithy.SchemaTrait[*traits.HTTPQuery](member); ok && p == RestJSON1 {
		return t.Name
	}
	if p != EC2Query {
		return p.outputName(member)
	}
	if t, ok := smithy.SchemaTrait[*traits.EC2QueryName](member); ok {
		return t.Name
	}
	name := xmlName(member)
	return strings.ToUpper(name[:1]) + name[1:]
}

// outputName is what a response calls the member.
func (p Protocol) outputName(member *smithy.Schema) string {
	if p.isQuery() {
		return xmlName(member)
	}
	if t, ok := smithy.SchemaTrait[*traits.JSONName](member); ok && p == RestJSON1 {
		return t.Name
	}
	return member.MemberName()
}

func xmlName(member *smithy.Schema) string {
	if t, ok := smithy.SchemaDirectTrait[*traits.XMLName](member); ok {
		return t.Name
	}
	return member.MemberName()
}

func has[T smithy.Trait](s *smithy.Schema) bool {
	_, ok := smithy.SchemaTrait[T](s)
	return ok
}

// ErrorKind says what is wrong with a request.
type ErrorKind int

// The kinds of RequestError.
const (
	Malformed        ErrorKind = iota // the encoding is broken, or a value has the wrong type
	Missing                           // a required member is absent or empty
	Invalid                           // a value is outside its range or its enum
	Unsupported                       // a member is not built, or the operation has no such member
	UnknownOperation                  // the request names no operation of the service
	NotBuilt                          // the operation is not bound
)

// RequestError is the client's mistake, in words that can be sent back to it.
type RequestError struct {
	Kind ErrorKind
	// Member is the member's path as the request spells it, or the operation.
	Member string
	// Reason completes a sentence that starts with Member.
	Reason string
}

func (e *RequestError) Error() string { return e.Member + " " + e.Reason }

func refuse(kind ErrorKind, member, format string, args ...any) error {
	return &RequestError{Kind: kind, Member: clip(member), Reason: fmt.Sprintf(format, args...)}
}

// clip bounds the client's text that an error repeats.
func clip(s string) string {
	const longest = 200
	if len(s) > longest {
		s = s[:longest] + "..."
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}
