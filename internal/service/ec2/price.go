package ec2

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
)

// PricesDate is the day on which AWS asked the prices that Slipway quotes.
var PricesDate = time.Date(2026, time.July, 6, 0, 0, 0, 0, time.UTC)

// largePrices has the dollars for an hour of each family's size "large": On-Demand, with Linux, in us-east-1.
var largePrices = map[string]float64{
	"t2": 0.0928, "t3": 0.0832, "t3a": 0.0752, "t4g": 0.0672,
	"c5": 0.085, "c5a": 0.077, "c6a": 0.0765, "c6g": 0.068, "c6i": 0.085, "c7g": 0.0725, "c7i": 0.08925,
	"m5": 0.096, "m5a": 0.086, "m5n": 0.119, "m5zn": 0.1652, "m6a": 0.0864, "m6g": 0.077, "m6i": 0.096, "m7g": 0.0816, "m7i": 0.1008,
	"r5": 0.126, "r5a": 0.113, "r6a": 0.1134, "r6g": 0.1008, "r6i": 0.126, "r7g": 0.1071, "r7i": 0.1323,
}

// spotShare is what Spot costs of the On-Demand price. There is no market to move it.
const spotShare = 0.4

// Price is the dollars for an On-Demand hour, in every Region. Within a family it goes with the memory.
func (t InstanceType) Price() float64 {
	large, _ := LookupInstanceType(t.family() + ".large")
	return largePrices[t.family()] * float64(t.MemoryMiB) / float64(large.MemoryMiB)
}

func (t InstanceType) family() string {
	family, _, _ := strings.Cut(t.Name, ".")
	return family
}

const linuxProduct = "Linux/UNIX"

type spotPriceView struct {
	AvailabilityZone, AvailabilityZoneID        string
	InstanceType, ProductDescription, SpotPrice string
	Timestamp                                   time.Time
}

func (v spotPriceView) key() string { return v.InstanceType + " " + v.AvailabilityZone }

func (v spotPriceView) attributes() filter.Attributes {
	return filter.Attributes{
		"availability-zone": {v.AvailabilityZone}, "availability-zone-id": {v.AvailabilityZoneID}, "instance-type": {v.InstanceType},
		"product-description": {v.ProductDescription}, "spot-price": {v.SpotPrice},
	}
}

type describeSpotPricesInput struct {
	query
	AvailabilityZone, AvailabilityZoneID string
	InstanceTypes, ProductDescriptions   []string
	StartTime                            time.Time // leaves nothing out: AWS includes the price in force then
	EndTime                              time.Time
}

type describeSpotPricesOutput struct {
	SpotPriceHistory []spotPriceView `wire:",always"`
	NextToken        string
}

func describeSpotPriceHistory(c *api.Call, in describeSpotPricesInput) (out describeSpotPricesOutput, err error) {
	l := listing[spotPriceView]{action: "DescribeSpotPriceHistory", minPage: 1, maxPage: math.MaxInt32, load: in.views}
	out.SpotPriceHistory, out.NextToken, err = l.page(c, in.query)
	return out, err
}

func (in describeSpotPricesInput) views(c *api.Call) (views []spotPriceView, _ error) {
	zones := zonesOf(c.Scope.Region)
	if in.AvailabilityZone != "" || in.AvailabilityZoneID != "" {
		z, err := chooseZone(c.Scope.Region, in.AvailabilityZone, in.AvailabilityZoneID)
		if err != nil {
			return nil, err
		}
		zones = []zone{z}
	}
	isLinux := func(product string) bool { return strings.TrimSuffix(product, " (Amazon VPC)") == linuxProduct }
	if len(in.ProductDescriptions) > 0 && !slices.ContainsFunc(in.ProductDescriptions, isLinux) || !in.EndTime.IsZero() && in.EndTime.Before(PricesDate) {
		return nil, nil
	}
	for _, t := range instanceTypes {
		if len(in.InstanceTypes) > 0 && !slices.Contains(in.InstanceTypes, t.Name) {
			continue
		}
		price := strconv.FormatFloat(t.Price()*spotShare, 'f', 6, 64)
		for _, z := range zones {
			views = append(views, spotPriceView{z.ZoneName, z.ZoneID, t.Name, linuxProduct, price, PricesDate})
		}
	}
	return views, nil
}
