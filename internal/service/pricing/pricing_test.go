package pricing_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/pricing"
	"github.com/aws/aws-sdk-go-v2/service/pricing/types"

	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/service/pricing"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// query asks for EC2's products that match each "field=value".
func query(terms ...string) *sdk.GetProductsInput {
	in := &sdk.GetProductsInput{ServiceCode: new("AmazonEC2")}
	for _, term := range terms {
		field, value, _ := strings.Cut(term, "=")
		in.Filters = append(in.Filters, types.Filter{Type: types.FilterTypeTermMatch, Field: &field, Value: &value})
	}
	return in
}

func TestGetProducts(t *testing.T) {
	s := iamtest.New(t)
	s.Serve(t, pricing.API())
	list := func(terms ...string) (all []string) {
		for pages := sdk.NewGetProductsPaginator(sdk.NewFromConfig(s.Root(t)), query(terms...)); pages.HasMorePages(); {
			page, err := pages.NextPage(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, page.PriceList...)
		}
		return all
	}
	if got := list("regionCode=eu-west-1", "tenancy=shared", "serviceCode=AmazonEC2"); len(got) != len(ec2.InstanceTypes()) {
		t.Errorf("a Region has %d prices for %d types", len(got), len(ec2.InstanceTypes()))
	}
	for name, price := range map[string]string{"t3.medium": "0.0416", "c5.9xlarge": "1.5300", "m5.metal": "4.6080"} {
		if got := list("regionCode=us-east-1", "tenancy=Shared", "instanceType="+name); len(got) != 1 || !strings.Contains(got[0], `"pricePerUnit":{"USD":"`+price+`000000"}`) {
			t.Errorf("%s should cost %s: %s", name, price, got)
		}
	}
	if got := list("regionCode=us-east-1", "tenancy=Dedicated", "productFamily=Compute Instance (bare metal)"); len(got) != 3 {
		t.Errorf("the dedicated servers are %s", got)
	}
	if got := list("operatingSystem=Windows"); len(got) != 0 {
		t.Errorf("Windows has %d prices", len(got))
	}

	elsewhere := s.Root(t)
	elsewhere.Region = "us-west-2"
	for _, c := range []struct {
		config aws.Config
		in     *sdk.GetProductsInput
		want   string
	}{
		{s.User(t, "nobody", ""), query(), "pricing:GetProducts"},
		{elsewhere, query(), "no endpoint in us-west-2"},
		{s.Root(t), query("location=EU (Ireland)"), "filtering prices by location"},
		{s.Root(t), &sdk.GetProductsInput{ServiceCode: new("AmazonS3")}, "the prices of AmazonS3"},
		{s.Root(t), &sdk.GetProductsInput{ServiceCode: new("AmazonEC2"), MaxResults: new(int32(0))}, "from 1 to 100"},
	} {
		if _, err := sdk.NewFromConfig(c.config).GetProducts(t.Context(), c.in); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want a refusal with %q", err, c.want)
		}
	}
}
