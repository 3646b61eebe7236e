package ec2test

import (
	"encoding/xml"
	"errors"
	"net/url"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
)

// Client calls one query service. A request is an action and then "Name=value" parameters.
type Client struct {
	t                testing.TB
	client           awsclient.Client
	service, version string
}

// NewClient makes a client for EC2.
func NewClient(t testing.TB, config aws.Config) Client {
	t.Helper()
	credentials, err := config.Credentials.Retrieve(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return Client{t, awsclient.Client{Endpoint: *config.BaseEndpoint, Region: config.Region, Credentials: credentials}, "ec2", awsclient.EC2Version}
}

// For is the same caller at another service.
func (c Client) For(service, version string) Client {
	c.service, c.version = service, version
	return c
}

// In is the same caller in another Region.
func (c Client) In(region string) Client {
	c.client.Region = region
	return c
}

func (c Client) query(action string, params []string) (reply Element, err error) {
	form := url.Values{}
	for _, p := range params {
		name, value, _ := strings.Cut(p, "=")
		form.Set(name, value)
	}
	err = c.client.Query(c.t.Context(), c.service, c.version, action, form, &reply)
	reply.t = c.t
	return reply, err
}

// Call makes a request that must succeed.
func (c Client) Call(action string, params ...string) Element {
	c.t.Helper()
	reply, err := c.query(action, params)
	if err != nil {
		c.t.Fatalf("%q: %v", params, err)
	}
	return reply
}

// Refused makes a request that must fail with this code, and with these words in its message.
func (c Client) Refused(code, words, action string, params ...string) {
	c.t.Helper()
	_, err := c.query(action, params)
	if refusal, ok := errors.AsType[*awsclient.Error](err); !ok || refusal.Code != code || !strings.Contains(refusal.Message, words) {
		c.t.Errorf("%s %.300q: got %v, want %s saying %q", action, params, err, code, words)
	}
}

// VPC makes a VPC and returns its id.
func (c Client) VPC(cidr string) string {
	c.t.Helper()
	return c.Call("CreateVpc", "CidrBlock="+cidr).Get("vpc/vpcId")
}

// Subnet makes a subnet in the zone with this letter and returns its id.
func (c Client) Subnet(vpcID, cidr, zone string) string {
	c.t.Helper()
	return c.Call("CreateSubnet", "VpcId="+vpcID, "CidrBlock="+cidr, "AvailabilityZone="+c.client.Region+zone).Get("subnet/subnetId")
}

// Element is a reply, or a part of one.
type Element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []Element `xml:",any"`

	t testing.TB
}

// All returns the text of each element at a path such as "vpcSet/vpcId", which skips list items.
func (e Element) All(path string) []string {
	if path == "" {
		return []string{e.Text}
	}
	name, rest, _ := strings.Cut(path, "/")
	var texts []string
	for _, child := range e.Children {
		switch child.XMLName.Local {
		case name:
			texts = append(texts, child.All(rest)...)
		case "item", "member":
			texts = append(texts, child.All(path)...)
		}
	}
	return texts
}

// Get is All, joined by commas.
func (e Element) Get(path string) string { return strings.Join(e.All(path), ",") }

// Expect checks "path=text" pairs below a common path.
func (e Element) Expect(below string, pairs ...string) {
	e.t.Helper()
	for _, pair := range pairs {
		path, want, _ := strings.Cut(pair, "=")
		if got := e.Get(below + "/" + path); got != want {
			e.t.Errorf("%s/%s is %q, want %q", below, path, got, want)
		}
	}
}
