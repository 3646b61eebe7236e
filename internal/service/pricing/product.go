package pricing

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
)

const (
	ec2Code = "AmazonEC2"

	// AWS's codes for the On-Demand term and its hourly rate.
	onDemandTerm = "JRTCKXETXF"
	hourlyRate   = "6YS6EN2CT7"

	familyField = "productFamily"
)

// product is an On-Demand hour of one instance type, with Linux.
type product struct {
	ec2.InstanceType
	region, tenancy string
}

func products() (all []product) {
	for _, region := range api.Regions() {
		for _, t := range ec2.InstanceTypes() {
			all = append(all, product{t, region, "Shared"})
			// A whole server costs the same either way. Karpenter takes no price from a list that lacks these.
			if t.BareMetal() {
				all = append(all, product{t, region, "Dedicated"})
			}
		}
	}
	return all
}

func (p product) key() string { return p.region + " " + p.Name + " " + p.tenancy }

func (p product) family() string {
	if p.BareMetal() {
		return "Compute Instance (bare metal)"
	}
	return "Compute Instance"
}

func always(value string) func(product) string { return func(product) string { return value } }

// fields has what a filter can name, as AWS spells it.
var fields = map[string]func(product) string{
	familyField:       product.family,
	"instanceType":    func(p product) string { return p.Name },
	"regionCode":      func(p product) string { return p.region },
	"tenancy":         func(p product) string { return p.tenancy },
	"vcpu":            func(p product) string { return strconv.Itoa(p.VCPUs) },
	"memory":          func(p product) string { return fmt.Sprintf("%g GiB", float64(p.MemoryMiB)/1024) },
	"servicecode":     always(ec2Code),
	"operatingSystem": always("Linux"),
	"preInstalledSw":  always("NA"),
	"licenseModel":    always("No License required"),
	"capacitystatus":  always("Used"),
	"marketoption":    always("OnDemand"),
}

// fieldNamed ignores case, and returns nil if there is no such field.
func fieldNamed(name string) func(product) string {
	for known, value := range fields {
		if strings.EqualFold(known, name) {
			return value
		}
	}
	return nil
}

// document is one entry of a price list.
type document struct {
	Product struct {
		SKU        string            `json:"sku"`
		Family     string            `json:"productFamily"`
		Attributes map[string]string `json:"attributes"`
	} `json:"product"`
	ServiceCode string `json:"serviceCode"`
	Terms       struct {
		OnDemand map[string]term
	} `json:"terms"`
	Published time.Time `json:"publicationDate"`
}

type term struct {
	SKU       string          `json:"sku"`
	Code      string          `json:"offerTermCode"`
	Effective time.Time       `json:"effectiveDate"`
	Rates     map[string]rate `json:"priceDimensions"`
}

type rate struct {
	Code  string               `json:"rateCode"`
	Unit  string               `json:"unit"`
	Price struct{ USD string } `json:"pricePerUnit"`
}

func (p product) document() document {
	sum := sha256.Sum256([]byte(p.key()))
	sku := base32.StdEncoding.EncodeToString(sum[:10])
	d := document{ServiceCode: ec2Code, Published: ec2.PricesDate}
	d.Product.SKU, d.Product.Family, d.Product.Attributes = sku, p.family(), map[string]string{}
	for name, value := range fields {
		if name != familyField {
			d.Product.Attributes[name] = value(p)
		}
	}
	hour := rate{Code: sku + "." + onDemandTerm + "." + hourlyRate, Unit: "Hrs"}
	hour.Price.USD = strconv.FormatFloat(p.Price(), 'f', 10, 64)
	d.Terms.OnDemand = map[string]term{sku + "." + onDemandTerm: {sku, onDemandTerm, ec2.PricesDate, map[string]rate{hour.Code: hour}}}
	return d
}
