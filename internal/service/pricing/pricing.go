// Package pricing is the Price List API, for the instance types that EC2 offers here.
package pricing

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/pricing/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
)

const (
	formatVersion = "aws_v1"
	maxPage       = 100
)

var (
	invalid      = api.CodeOf(schemas.InvalidParameterException)
	invalidToken = api.CodeOf(schemas.InvalidNextTokenException)

	// servedIn lists the Regions in which AWS has this API. It quotes for every Region from each.
	servedIn = []string{"ap-south-1", "eu-central-1", "us-east-1"}
)

// API is what the gateway serves.
func API() api.Service {
	return api.Service{
		Name: "pricing", Schema: schemas.AWSPriceListService, Protocol: wire.AWSJSON11,
		Operations: []api.Operation{api.Read(schemas.GetProducts, schemas.GetProductsRequest, schemas.GetProductsResponse, getProducts)},
	}
}

type filter struct {
	Type, Field, Value string `wire:",required"`
}

type getProductsInput struct {
	ServiceCode              string `wire:",required"`
	Filters                  []filter
	FormatVersion, NextToken string
	MaxResults               *int
}

type getProductsOutput struct {
	FormatVersion, NextToken string
	PriceList                []string `wire:",always"`
}

func getProducts(c *api.Call, in getProductsInput) (out getProductsOutput, err error) {
	if err := c.Authorize("pricing:GetProducts", "*"); err != nil {
		return out, err
	}
	if err := in.check(c.Scope.Region); err != nil {
		return out, err
	}
	listing := api.Listing{Name: fmt.Sprintf("GetProducts %q", in.Filters), Token: in.NextToken, Limit: maxPage, Invalid: invalidToken}
	if in.MaxResults != nil {
		listing.Limit = *in.MaxResults
	}
	page, next, err := api.Page(c.Scope, listing, slices.DeleteFunc(products(), in.excludes), product.key)
	if err != nil {
		return out, err
	}
	out = getProductsOutput{FormatVersion: formatVersion, NextToken: next}
	for _, p := range page {
		text, err := json.Marshal(p.document())
		if err != nil {
			return out, err
		}
		out.PriceList = append(out.PriceList, string(text))
	}
	return out, nil
}

func (in getProductsInput) check(region string) error {
	switch {
	case !slices.Contains(servedIn, region):
		return invalid.Errorf("The Price List API has no endpoint in %s. Call it in one of %s.", region, strings.Join(servedIn, ", "))
	case in.ServiceCode != ec2Code:
		return api.NotBuilt("the prices of %.100s. It has those of %s", in.ServiceCode, ec2Code)
	case in.FormatVersion != "" && in.FormatVersion != formatVersion:
		return invalid.Errorf("FormatVersion must be %s.", formatVersion)
	case in.MaxResults != nil && (*in.MaxResults < 1 || *in.MaxResults > maxPage):
		return invalid.Errorf("MaxResults must be from 1 to %d.", maxPage)
	}
	for _, f := range in.Filters {
		if f.Type != "TERM_MATCH" && f.Type != "EQUALS" {
			return api.NotBuilt("filters of the Type %.40s", f.Type)
		}
		if fieldNamed(f.Field) == nil {
			return api.NotBuilt("filtering prices by %.100s. It filters by %s", f.Field, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
	}
	return nil
}

func (in getProductsInput) excludes(p product) bool {
	return slices.ContainsFunc(in.Filters, func(f filter) bool { return !strings.EqualFold(fieldNamed(f.Field)(p), f.Value) })
}
