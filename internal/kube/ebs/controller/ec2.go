package controller

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
)

const volumeNotFound = "InvalidVolume.NotFound"

// ec2 calls EC2 with whatever credentials the SDK finds in the pod: IRSA's, Pod Identity's or the node's.
type ec2 struct {
	credentials aws.CredentialsProvider
	client      awsclient.Client
}

func newEC2(ctx context.Context, region string) (*ec2, error) {
	found, err := config.LoadDefaultConfig(ctx, config.WithRegion(region), config.WithHTTPClient(awshttp.NewBuildableClient()))
	if err != nil {
		return nil, err
	}
	client := awsclient.Client{Endpoint: cmp.Or(os.Getenv("AWS_ENDPOINT_URL_EC2"), aws.ToString(found.BaseEndpoint)), Region: region}
	if buildable, ok := found.HTTPClient.(*awshttp.BuildableClient); ok { // it trusts AWS_CA_BUNDLE
		client.HTTP = &http.Client{Transport: buildable.GetTransport()}
	}
	return &ec2{found.Credentials, client}, nil
}

func (e *ec2) call(ctx context.Context, action string, params url.Values, out any) (err error) {
	client := e.client
	if client.Credentials, err = e.credentials.Retrieve(ctx); err != nil {
		return fmt.Errorf("finding credentials for ec2:%s: %w", action, err)
	}
	return client.Query(ctx, "ec2", awsclient.EC2Version, action, params, out)
}

type volume struct {
	ID       string `xml:"volumeId"`
	Zone     string `xml:"availabilityZone"`
	Size     int64  `xml:"size"`
	State    string `xml:"status"`
	Instance string `xml:"attachmentSet>item>instanceId"`
	Device   string `xml:"attachmentSet>item>device"`
	Attached string `xml:"attachmentSet>item>status"`
}

func (e *ec2) volume(ctx context.Context, id string) (volume, error) {
	var reply struct {
		Volume volume `xml:"volumeSet>item"`
	}
	err := e.call(ctx, "DescribeVolumes", url.Values{"VolumeId.1": {id}}, &reply)
	return reply.Volume, err
}

func (e *ec2) devicesOf(ctx context.Context, instance string) ([]string, error) {
	var reply struct {
		Devices []string `xml:"volumeSet>item>attachmentSet>item>device"`
	}
	err := e.call(ctx, "DescribeVolumes", url.Values{"Filter.1.Name": {"attachment.instance-id"}, "Filter.1.Value.1": {instance}}, &reply)
	return reply.Devices, err
}

// modified reports whether the volume's latest change has reached its instance.
func (e *ec2) modified(ctx context.Context, id string) (bool, error) {
	var reply struct {
		State string `xml:"volumeModificationSet>item>modificationState"`
	}
	err := e.call(ctx, "DescribeVolumesModifications", url.Values{"VolumeId.1": {id}}, &reply)
	if awsclient.Code(err) == "InvalidVolumeModification.NotFound" {
		return true, nil
	}
	return reply.State == "completed", err
}
