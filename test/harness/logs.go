package harness

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
)

// Logs is the root user's client.
func (s *Server) Logs() *cloudwatchlogs.Client {
	return cloudwatchlogs.NewFromConfig(s.Config(s.Keys()))
}

// LogGroup is where the cluster's control plane logs go.
func (c *Cluster) LogGroup() string { return "/aws/eks/" + c.Name + "/cluster" }

// AllLogs switches all five types of log.
func AllLogs(on bool) *types.Logging {
	return &types.Logging{ClusterLogging: []types.LogSetup{{Enabled: &on, Types: types.LogType("").Values()}}}
}

// SetLogging updates the cluster's logging, and waits until that has succeeded.
func (c *Cluster) SetLogging(logging *types.Logging) {
	c.t.Helper()
	out, err := c.EKS().UpdateClusterConfig(context.Background(), &eks.UpdateClusterConfigInput{Name: &c.Name, Logging: logging})
	Check(c.t, err)
	Update{c, eks.DescribeUpdateInput{Name: &c.Name, UpdateId: out.Update.Id}}.Await(types.UpdateStatusSuccessful)
}

// LogMessages returns the messages of every page of a search in the cluster's group, which need not exist yet.
func (c *Cluster) LogMessages(in cloudwatchlogs.FilterLogEventsInput) (messages []string) {
	c.t.Helper()
	in.LogGroupName = new(c.LogGroup())
	for pages := cloudwatchlogs.NewFilterLogEventsPaginator(c.Logs(), &in); pages.HasMorePages(); {
		page, err := pages.NextPage(context.Background())
		if ErrorCode(err) == "ResourceNotFoundException" {
			return nil
		}
		Check(c.t, err)
		for _, e := range page.Events {
			messages = append(messages, *e.Message)
		}
	}
	return messages
}

// HTTP returns the cluster's endpoint, and a client that trusts it and sends no credential.
func (c *Cluster) HTTP() (endpoint string, client *http.Client) {
	c.t.Helper()
	described := c.Describe()
	ca, err := base64.StdEncoding.DecodeString(*described.CertificateAuthority.Data)
	Check(c.t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	return *described.Endpoint, &http.Client{Transport: transport, Timeout: time.Minute}
}
