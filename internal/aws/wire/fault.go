package wire

import (
	"encoding/json"
	"encoding/xml"
	"maps"
	"net/http"

	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/traits"
)

// Fault is an error response.
type Fault struct {
	Status        int
	Code, Message string
	// Fields are further members of a JSON body, such as clusterName.
	Fields map[string]string
	// QueryCode is the code that awsQuery would give, for a service that once spoke only that.
	QueryCode string
}

// ErrorShape returns the code and the HTTP status of a modelled error.
func ErrorShape(s *smithy.Schema) (code string, status int) {
	code, status = s.ID().Name, http.StatusBadRequest
	if t, ok := smithy.SchemaTrait[*traits.Error](s); ok && t.Type == "server" {
		status = http.StatusInternalServerError
	}
	if t, ok := smithy.SchemaTrait[*traits.HTTPError](s); ok {
		status = t.Code
	}
	if t, ok := smithy.SchemaTrait[*traits.AWSQueryError](s); ok {
		return t.ErrorCode, t.StatusCode
	}
	return code, status
}

// WriteFault writes f as the protocol's error response.
func (p Protocol) WriteFault(w http.ResponseWriter, requestID string, f Fault) {
	var body []byte
	switch p {
	case AWSQuery:
		body = f.queryBody(requestID)
	case EC2Query:
		body = f.ec2Body(requestID)
	case RPCv2CBOR:
		body = f.cborBody()
	default:
		w.Header().Set("X-Amzn-Errortype", f.Code)
		body = f.jsonBody(p)
	}
	if f.QueryCode != "" {
		w.Header().Set("X-Amzn-Query-Error", f.QueryCode+";"+f.blame())
	}
	p.respond(w, requestID, f.Status, body)
}

func (f Fault) jsonBody(p Protocol) []byte {
	members := map[string]string{"message": f.Message}
	maps.Copy(members, f.Fields)
	if p != RestJSON1 {
		members["__type"] = f.Code
	}
	body, _ := json.Marshal(members) // cannot fail for strings
	return body
}

func (f Fault) blame() string {
	if f.Status >= http.StatusInternalServerError {
		return "Receiver"
	}
	return "Sender"
}

func (f Fault) queryBody(requestID string) []byte {
	var w xmlWriter
	w.WriteString(xml.Header + "<ErrorResponse><Error>")
	w.leaf("Type", f.blame())
	w.leaf("Code", f.Code)
	w.leaf("Message", f.Message)
	w.close("Error")
	w.leaf("RequestId", requestID)
	w.close("ErrorResponse")
	return w.Bytes()
}

func (f Fault) ec2Body(requestID string) []byte {
	var w xmlWriter
	w.WriteString(xml.Header + "<Response><Errors><Error>")
	w.leaf("Code", f.Code)
	w.leaf("Message", f.Message)
	w.WriteString("</Error></Errors>")
	w.leaf("RequestID", requestID)
	w.close("Response")
	return w.Bytes()
}
