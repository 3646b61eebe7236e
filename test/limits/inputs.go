package limits

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/test/harness"
)

const mebibyte = 1 << 20

// Oversized returns inputs that are too large or too deep. It makes the resources that they name.
func Oversized(t harness.T, server *harness.Server) []Input {
	s := signer{t, server}
	return slices.Concat(s.envelopes(), s.documents(), s.userData())
}

// envelopes are refused before their signatures are checked, so anybody can send them.
func (s signer) envelopes() []Input {
	eks := func(body string) []byte { return s.request("eks", http.MethodPost, "/clusters", body) }
	metrics := func(body string) []byte {
		return s.request("monitoring", http.MethodPost, "/service/GraniteServiceVersion20100801/operation/PutMetricData", compressed(body),
			"Smithy-Protocol", "rpc-v2-cbor", "Content-Encoding", "gzip")
	}
	const chunked = "POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n"
	hugeString := string(binary.BigEndian.AppendUint32([]byte{0x7a}, 7*mebibyte)) + strings.Repeat("a", 7*mebibyte)
	return []Input{
		{Name: "headers of 128 KiB", Refusal: "431", Bytes: []byte("GET / HTTP/1.1\r\nHost: a\r\nA: " + strings.Repeat("a", 128<<10) + "\r\n\r\n")},
		{Name: "a body that announces 1 TiB", Refusal: "413", Bytes: []byte("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1099511627776\r\n\r\n")},
		{Name: "a chunked body without end", Refusal: "413", Bytes: []byte(chunked + "ffffffff\r\n" + strings.Repeat("a", 2*mebibyte))},
		{Name: "JSON nested a million deep", Refusal: "nested more than 32", Bytes: eks(`{"a":` + strings.Repeat("[", mebibyte-5))},
		{Name: "JSON of 300,000 values", Refusal: "100000 values", Bytes: eks(`{"a":[` + strings.Repeat("{},", 300_000) + `{}]}`)},
		{Name: "a list of 20,000 items", Refusal: "10000", Bytes: eks(`{"name":"a","roleArn":"a","resourcesVpcConfig":{"subnetIds":[` + strings.Repeat(`"a",`, 19_999) + `"a"]}}`)},
		{Name: "a form nested 400,000 deep", Refusal: "nested more than 32", Bytes: s.query("ec2", "DescribeVpcs", strings.Repeat("a.", 400_000)+"a", "a")},
		{Name: "a form of 300,000 values", Refusal: "100000 values", Bytes: s.request("ec2", http.MethodPost, "/", "Action=DescribeVpcs"+strings.Repeat("&a", 300_000))},
		{Name: "gzip that inflates to 64 MiB", Refusal: "inflates to more", Bytes: metrics(strings.Repeat("\x00", 64*mebibyte))},
		{Name: "CBOR nested a million deep", Refusal: "nested level", Bytes: metrics(strings.Repeat("\xa1\x61a", mebibyte))},
		{Name: "CBOR with 7 MiB at the bottom of 30 levels", Refusal: "501", Bytes: metrics(strings.Repeat("\xa1\x61a", 30) + hugeString)},
	}
}

// documents travel as text inside a request, and have parsers of their own.
func (s signer) documents() []Input {
	s.succeed(s.json("ecr", "CreateRepository", "repositoryName", "limits"))
	s.succeed(s.json("logs", "CreateLogGroup", "logGroupName", "limits"))
	s.succeed(s.request("s3", http.MethodPut, "/limits", ""))
	laughs := "Resources:\n  a0: &a0 [a, a, a, a, a, a, a, a]\n"
	for i := range 20 {
		laughs += fmt.Sprintf("  a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8))
	}
	brackets := func(n int) string { return `{"a":` + strings.Repeat("[", n) + strings.Repeat("]", n) + "}" }
	policy := func(text string) []byte {
		return s.query("iam", "CreatePolicy", "PolicyName", "limits", "PolicyDocument", text)
	}
	template := func(text string) []byte { return s.query("cloudformation", "ValidateTemplate", "TemplateBody", text) }
	event := func(text string) []byte {
		return s.json("events", "TestEventPattern", "EventPattern", `{"a":["b"]}`, "Event", text)
	}
	deletion := func(text string) []byte { return s.request("s3", http.MethodPost, "/limits?delete", text) }
	return []Input{
		{Name: "a policy nested 3,000 deep", Refusal: "nested more than", Bytes: policy(brackets(3000))},
		{Name: "a policy of 900 KiB", Refusal: "131072", Bytes: policy(`{"Id":"` + strings.Repeat("a", 900<<10) + `"}`)},
		{Name: "a template nested 20,000 deep", Refusal: "nested more than 100", Bytes: template(brackets(20_000))},
		{Name: "a template of YAML aliases", Refusal: "aliases", Bytes: template(laughs)},
		{Name: "an event pattern nested 400,000 deep", Refusal: "2048", Bytes: s.json("events", "PutRule", "Name", "limits", "EventPattern", brackets(400_000))},
		{Name: "an event nested 400,000 deep", Refusal: "1000 deep", Bytes: event(brackets(400_000))},
		{Name: "an event with a key of 500,000 parts", Refusal: "100000 keys", Bytes: event(`{"a` + strings.Repeat(".a", 500_000) + `":1}`)},
		{Name: "a log pattern nested 900,000 deep", Refusal: "1024", Bytes: s.json("logs", "FilterLogEvents", "logGroupName", "limits", "filterPattern", "{"+strings.Repeat("(", 900_000))},
		{Name: "a resource nested 100,000 deep", Refusal: "400 Bad Request", Bytes: s.json("cloudcontrolapi", "CreateResource", "TypeName", "AWS::SQS::Queue", "DesiredState", brackets(100_000))},
		{Name: "a web token of 900 KiB", Refusal: "20000", Bytes: s.query("sts", "AssumeRoleWithWebIdentity",
			"RoleArn", "arn:aws:iam::111122223333:role/limits", "RoleSessionName", "limits", "WebIdentityToken", strings.Repeat("a", 900<<10))},
		{Name: "a manifest of 300,000 layers", Refusal: "4200 layers", Bytes: s.json("ecr", "PutImage", "repositoryName", "limits",
			"imageManifest", `{"schemaVersion":2,"layers":[`+strings.Repeat("{},", 299_999)+"{}]}")},
		{Name: "S3 XML of 5 MiB", Refusal: "larger than", Bytes: deletion("<Delete>" + strings.Repeat(" ", 5*mebibyte))},
		{Name: "S3 XML nested a million deep", Refusal: "MalformedXML", Bytes: deletion("<Delete>" + strings.Repeat("<a>", mebibyte))},
		{Name: "S3 XML of 400,000 keys", Refusal: "MalformedXML", Bytes: deletion("<Delete>" + strings.Repeat("<Object/>", 400_000) + "</Delete>")},
	}
}

func (s signer) userData() []Input {
	var images struct {
		IDs []string `xml:"imagesSet>item>imageId"`
	}
	s.EC2("DescribeImages", url.Values{"Filter.1.Name": {"architecture"}, "Filter.1.Value.1": {"x86_64"}}, &images)
	launch := func(text string) []byte {
		return s.query("ec2", "RunInstances", "ImageId", images.IDs[0], "InstanceType", "t3.medium", "MinCount", "1", "MaxCount", "1",
			"UserData", base64.StdEncoding.EncodeToString([]byte(compressed(text))))
	}
	const config = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\n"
	return []Input{
		{Name: "user data that inflates to 8 MiB", Refusal: "expands to more", Bytes: launch(strings.Repeat("a", 8*mebibyte))},
		{Name: "user data with a TOML key of 500,000 parts", Refusal: "longer than 65536", Bytes: launch("settings" + strings.Repeat(".a", 500_000) + "=1")},
		{Name: "user data with a TOML key of 30,000 parts", Refusal: "nested more than 32", Bytes: launch("settings" + strings.Repeat(".a", 30_000) + "=1")},
		{Name: "user data of YAML aliases", Refusal: "longer than 65536", Bytes: launch(config + "a: &a " + strings.Repeat("a", 30_000) + "\nb: [" + strings.Repeat("*a,", 10_000) + "]")},
		{Name: "user data of 100,000 MIME parts", Refusal: "100 MIME parts", Bytes: launch("Content-Type: multipart/mixed; boundary=B\n\n" + strings.Repeat("--B\n\na\n", 100_000) + "--B--\n")},
	}
}

// Hoard is an unsigned request that sends all of the largest body but its last byte.
func Hoard() Input {
	head := fmt.Sprintf("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n", mebibyte)
	return Input{Name: "a large body that stops", Refusal: "408", Bytes: []byte(head + strings.Repeat("a", mebibyte-1))}
}

// query and json take the members as names and values.
func (s signer) query(service, action string, members ...string) []byte {
	form := url.Values{"Action": {action}}
	for i := 0; i < len(members); i += 2 {
		form.Set(members[i], members[i+1])
	}
	return s.request(service, http.MethodPost, "/", form.Encode(), "Content-Type", "application/x-www-form-urlencoded")
}

func (s signer) json(service, operation string, members ...string) []byte {
	object := map[string]string{}
	for i := 0; i < len(members); i += 2 {
		object[members[i]] = members[i+1]
	}
	body, err := json.Marshal(object)
	harness.Check(s.t, err)
	return s.request(service, http.MethodPost, "/", string(body), "X-Amz-Target", service+"."+operation)
}

func compressed(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text)) // a buffer takes everything
	_ = w.Close()
	return b.String()
}
