package wire

import (
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/aws/smithy-go/traits"
)

// Hidden stands for a secret in an audit record.
const Hidden = "HIDDEN_DUE_TO_SECURITY_REASONS"

// maxAudit is the size of the longest input or output that an audit record repeats.
const maxAudit = 32 << 10

// secretMembers hold a credential, or text in which users put one. The schemas mark only some of them as sensitive.
var secretMembers = map[string]bool{
	"activationCode": true, "authorizationToken": true, "configurationValues": true, "desiredState": true, "keyMaterial": true,
	"newPassword": true, "oldPassword": true, "parameterValue": true, "password": true, "patchDocument": true, "plaintext": true,
	"privateKey": true, "resourceModel": true, "sAMLAssertion": true, "secretAccessKey": true, "secretString": true,
	"sessionToken": true, "templateBody": true, "token": true, "tokenCode": true, "userData": true, "webIdentityToken": true,
}

// AuditInput renders a decoded input as CloudTrail's requestParameters, without its secrets. It is "" if there are none.
func (o *Operation) AuditInput(in any) string { return o.audit(o.in, in, input, "requestParameters") }

// AuditOutput is AuditInput for CloudTrail's responseElements.
func (o *Operation) AuditOutput(out any) string {
	return o.audit(o.out, out, output, "responseElements")
}

func (o *Operation) audit(sp *structPlan, value any, dir direction, what string) string {
	w := auditWriter{protocol: o.service.protocol, dir: dir}
	if err := w.structure(sp, indirect(reflect.ValueOf(value))); err != nil {
		return `{"omitted":true,"reason":"` + what + ` cannot be written as JSON"}`
	}
	switch {
	case w.Len() == len("{}"):
		return ""
	case w.Len() > maxAudit:
		return fmt.Sprintf(`{"omitted":true,"originalSize":%d,"reason":"%s too large"}`, w.Len(), what)
	}
	return w.String()
}

type auditWriter struct {
	jsonWriter
	protocol Protocol
	dir      direction
}

func (w *auditWriter) structure(sp *structPlan, v reflect.Value) error {
	w.WriteByte('{')
	for _, f := range sp.fields {
		fv := v.FieldByIndex(f.Index)
		if f.omits(fv) || w.dir == input && fv.IsZero() {
			continue
		}
		if f.schema.MemberName() == "value" && typedAsSecret(sp, v) {
			w.key("value")
			w.quote(Hidden)
		} else if err := w.member(sp, f, indirect(fv)); err != nil {
			return err
		}
	}
	return w.WriteByte('}')
}

// typedAsSecret finds the pairs, such as an EKS update's parameters, that repeat a secret member as a type and a value.
func typedAsSecret(sp *structPlan, v reflect.Value) bool {
	return slices.ContainsFunc(sp.fields, func(f *field) bool {
		kind := v.FieldByIndex(f.Index)
		return f.schema.MemberName() == "type" && kind.Kind() == reflect.String && secretMembers[auditName(kind.String())]
	})
}

func auditName(member string) string {
	first := min(len(member), 1)
	return strings.ToLower(member[:first]) + member[first:]
}

// member writes what came in the URL as it was written there, as AWS does.
func (w *auditWriter) member(parent *structPlan, f *field, v reflect.Value) error {
	name := auditName(f.schema.MemberName())
	label := has[*traits.HTTPLabel](f.schema)
	if label && name == "clusterName" && parent.schema.ID().Namespace == "com.amazonaws.eks" {
		name = "name"
	}
	w.key(name)
	switch {
	case secretMembers[name]:
		w.quote(Hidden)
	case name == "templateURL" && f.kind == stringValue:
		address, _, _ := strings.Cut(v.String(), "?") // a presigned URL's query is a credential
		w.quote(address)
	case label && f.kind == stringValue:
		w.quote(url.QueryEscape(v.String()))
	case has[*traits.HTTPQuery](f.schema) && (f.kind == intValue || f.kind == boolValue):
		w.quote(fmt.Sprint(v.Interface()))
	default:
		return w.value(f.plan, v)
	}
	return nil
}

func (w *auditWriter) value(p *plan, v reflect.Value) error {
	switch {
	case p.kind == blobValue, has[*traits.Sensitive](p.schema):
		w.quote(Hidden)
	case p.kind == structValue:
		return w.structure(p.structure, v)
	case p.kind == listValue:
		return w.list(p, v, w.value)
	case p.kind == mapValue:
		return w.mapping(p, v, w.value)
	case p.kind == timeValue && w.protocol == AWSQuery:
		w.quote(v.Interface().(time.Time).UTC().Format("Jan 2, 2006, 3:04:05 PM"))
	default:
		return w.jsonWriter.value(p, v)
	}
	return nil
}
