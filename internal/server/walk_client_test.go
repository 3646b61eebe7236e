package server

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/aws/smithy-go/transport/http/protocol/awsjson"
	"github.com/aws/smithy-go/transport/http/protocol/awsquery"
	"github.com/aws/smithy-go/transport/http/protocol/ec2query"
	"github.com/aws/smithy-go/transport/http/protocol/restjson1"
	"github.com/aws/smithy-go/transport/http/protocol/rpcv2"

	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

// request is a call that has yet to be signed.
type request struct {
	service, method, target string
	header                  http.Header
	body                    []byte
}

// serialize writes a call as the AWS SDK does.
func serialize(t *testing.T, g target, protocol wire.Protocol, in document) request {
	schema := g.service.Schema
	client := map[wire.Protocol]smithyhttp.ClientProtocol{
		wire.RestJSON1: restjson1.New(schema), wire.AWSQuery: awsquery.New(schema), wire.EC2Query: ec2query.New(schema),
		wire.AWSJSON10: awsjson.New10(schema), wire.AWSJSON11: awsjson.New11(schema), wire.RPCv2CBOR: rpcv2.NewCBOR(schema),
	}[protocol]
	r := smithyhttp.NewStackRequest().(*smithyhttp.Request)
	check.OK(t, client.SerializeRequest(middleware.WithOperationName(t.Context(), g.Name()), smithy.NewOperationSchema(g.Schema, g.Input, g.Output), shape{t, g.Input, in}, r))
	var body []byte
	if stream := r.GetStream(); stream != nil {
		var err error
		body, err = io.ReadAll(stream)
		check.OK(t, err)
	}
	return request{g.service.Name, r.Method, r.URL.RequestURI(), r.Header, body}
}

// send gives a request to the server's port, signed unless the key is empty.
func (w *world) send(t testing.TB, in request, key, secret string) (status int, answer string) {
	r := httptest.NewRequestWithContext(t.Context(), in.method, "http://localhost"+in.target, bytes.NewReader(in.body))
	for name, values := range in.header {
		r.Header[name] = values
	}
	hash := fmt.Sprintf("%x", sha256.Sum256(in.body))
	r.Header.Set("X-Amz-Content-Sha256", hash)
	if key != "" {
		credentials := aws.Credentials{AccessKeyID: key, SecretAccessKey: secret}
		check.OK(t, v4.NewSigner().SignHTTP(t.Context(), credentials, r, hash, in.service, testenv.Region, time.Now()))
	}
	if len(in.body) > 0 {
		r.Header.Set("Content-Length", fmt.Sprint(len(in.body)))
	}
	reply := httptest.NewRecorder()
	w.port.ServeHTTP(reply, r)
	return reply.Code, reply.Header().Get("X-Amzn-Errortype") + " " + reply.Body.String()
}

// shape is a document's value with its schema.
type shape struct {
	t      *testing.T
	schema *smithy.Schema
	value  any
}

func (v shape) Serialize(s smithy.ShapeSerializer) {
	switch value := v.value.(type) {
	case nil:
		v.t.Fatalf("%s has no value", v.schema.ID())
	case document:
		v.serializeMembers(s, value)
	case []any:
		s.WriteList(v.schema)
		for _, item := range value {
			shape{v.t, v.schema.ListMember(), item}.Serialize(s)
		}
		s.CloseList()
	case bool:
		s.WriteBool(v.schema, value)
	case int:
		s.WriteInt64(v.schema, int64(value))
	case int64:
		s.WriteInt64(v.schema, value)
	case string:
		v.serializeText(s, value)
	}
}

func (v shape) serializeMembers(s smithy.ShapeSerializer, members document) {
	if v.schema.Type() == smithy.ShapeTypeMap {
		s.WriteMap(v.schema)
		for key, value := range members {
			s.WriteKey(v.schema.MapKey(), key)
			shape{v.t, v.schema.MapValue(), value}.Serialize(s)
		}
		s.CloseMap()
		return
	}
	s.WriteStruct(v.schema)
	for name, value := range members {
		member := memberOf(v.schema, name)
		if member == nil {
			v.t.Fatalf("%s has no member %s", v.schema.ID(), name)
		}
		shape{v.t, member, value}.Serialize(s)
	}
	s.CloseStruct()
}

func (v shape) serializeText(s smithy.ShapeSerializer, text string) {
	switch v.schema.Type() {
	case smithy.ShapeTypeBlob:
		blob, err := base64.StdEncoding.DecodeString(text)
		check.OK(v.t, err)
		s.WriteBlob(v.schema, blob)
	case smithy.ShapeTypeTimestamp:
		at, err := time.Parse(time.RFC3339, text)
		check.OK(v.t, err)
		s.WriteTime(v.schema, at)
	default:
		s.WriteString(v.schema, text)
	}
}
