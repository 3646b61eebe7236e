package awsclient_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func serve(t *testing.T, handler http.HandlerFunc) awsclient.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return awsclient.Client{Endpoint: server.URL, Region: "eu-west-1", Credentials: aws.Credentials{AccessKeyID: "AKID", SecretAccessKey: "secret"}}
}

func TestQuerySendsASignedFormAndDecodesTheReply(t *testing.T) {
	client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); !strings.Contains(got, "/eu-west-1/ec2/aws4_request") {
			t.Errorf("Authorization is %q", got)
		}
		if body, _ := io.ReadAll(r.Body); string(body) != "Action=CreateVpc&Name=a%26b%3Dc&Version=2016-11-15" {
			t.Errorf("the body is %q", body)
		}
		_, _ = io.WriteString(w, `<CreateVpcResponse xmlns="x"><vpc><vpcId>vpc-1</vpcId></vpc></CreateVpcResponse>`)
	})
	var out struct {
		ID string `xml:"vpc>vpcId"`
	}
	err := client.Query(t.Context(), "ec2", awsclient.EC2Version, "CreateVpc", url.Values{"Name": {"a&b=c"}}, &out)
	if err != nil || out.ID != "vpc-1" {
		t.Fatalf("got %+v, %v", out, err)
	}
}

func TestRefusals(t *testing.T) {
	answer := func(body string) error {
		return serve(t, func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, body, http.StatusBadRequest)
		}).Query(t.Context(), "iam", awsclient.IAMVersion, "GetRole", nil, nil)
	}
	const detail = "<Error><Code>Nope</Code><Message>why</Message></Error>"
	for _, body := range []string{"<Response><Errors>" + detail + "</Errors></Response>", "<ErrorResponse>" + detail + "</ErrorResponse>"} {
		err := answer(body)
		if got, ok := errors.AsType[*awsclient.Error](err); !ok || *got != (awsclient.Error{Status: 400, Code: "Nope", Message: "why"}) {
			t.Errorf("%s gave %v", body, err)
		}
	}
	if err := answer("a proxy's page"); err == nil || awsclient.Code(err) != "" || !strings.Contains(err.Error(), "a proxy's page") {
		t.Errorf("a foreign body gave %v", err)
	}
}
