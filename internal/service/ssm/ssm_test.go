package ssm_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/service/ssm"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func start(t *testing.T) (*iamtest.Server, *sdk.Client) {
	s := iamtest.New(t, ssm.Schema)
	s.Serve(t, ssm.API())
	return s, sdk.NewFromConfig(s.Root(t))
}

// get returns a parameter's value, or the refusal.
func get(t *testing.T, c *sdk.Client, name string) (string, error) {
	out, err := c.GetParameter(t.Context(), &sdk.GetParameterInput{Name: &name, WithDecryption: aws.Bool(true)})
	if err != nil {
		return "", err
	}
	return *out.Parameter.Value, nil
}

const standard = "/aws/service/eks/optimized-ami/1.33/amazon-linux-2023/x86_64/standard/recommended"

func TestPublicParametersNameTheRegionsImages(t *testing.T) {
	s, c := start(t)
	linux, _ := ec2.NodeImage(testenv.Region, "1.33", "AL2023_x86_64_STANDARD")
	bottlerocket, _ := ec2.NodeImage(testenv.Region, "1.33", "BOTTLEROCKET_ARM_64")
	for name, want := range map[string]string{
		standard + "/image_id":                                              linux.ID,
		standard + "/release_version":                                       linux.ReleaseVersion,
		"/aws/service/bottlerocket/aws-k8s-1.33/arm64/latest/image_id":      bottlerocket.ID,
		"/aws/service/bottlerocket/aws-k8s-1.33/arm64/latest/image_version": bottlerocket.ReleaseVersion,
	} {
		if got, err := get(t, c, name); got != want || want == "" {
			t.Errorf("%s is %q, %v; want %q", name, got, err, want)
		}
	}
	_, err := get(t, c, strings.Replace(standard, "standard", "nvidia", 1))
	gatewaytest.Refused(t, err, "ParameterNotFound", "nvidia")
	_, err = get(t, sdk.NewFromConfig(s.User(t, "nobody", "")), standard)
	gatewaytest.Refused(t, err, "AccessDeniedException", "::parameter"+standard)

	many, err := c.GetParameters(t.Context(), &sdk.GetParametersInput{Names: []string{standard, "/absent"}})
	if err != nil || len(many.InvalidParameters) != 1 || !strings.Contains(*many.Parameters[0].Value, `"image_id":"`+linux.ID) {
		t.Errorf("got %+v, %v", many, err)
	}
}

func TestPathsArePaged(t *testing.T) {
	_, c := start(t)
	parent := strings.TrimSuffix(standard, "recommended")
	for recursive, want := range map[bool]int{false: 2, true: 10} {
		got := 0
		pages := sdk.NewGetParametersByPathPaginator(c, &sdk.GetParametersByPathInput{Path: &parent, Recursive: &recursive, MaxResults: aws.Int32(3)})
		for pages.HasMorePages() {
			page, err := pages.NextPage(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			got += len(page.Parameters)
		}
		if got != want {
			t.Errorf("recursive %t lists %d parameters, want %d", recursive, got, want)
		}
	}
}

func TestOwnParameters(t *testing.T) {
	s, c := start(t)
	put := func(name, value string, kind types.ParameterType, overwrite bool) error {
		_, err := c.PutParameter(t.Context(), &sdk.PutParameterInput{Name: &name, Value: &value, Type: kind, Overwrite: &overwrite})
		return err
	}
	const name = "/team/ami"
	if err := put(name, "one", "String", false); err != nil {
		t.Fatal(err)
	}
	gatewaytest.Refused(t, put(name, "two", "String", false), "ParameterAlreadyExists")
	gatewaytest.Refused(t, put(name, "two", "SecureString", true), "NotImplemented", "SecureString")
	gatewaytest.Refused(t, put(standard, "two", "String", true), "ValidationException", "begin with aws")
	err := put(name, "two", "", true)
	if got, _ := get(t, c, name); err != nil || got != "two" {
		t.Errorf("after an overwrite it is %q, %v", got, err)
	}
	s.AddAccount(t, "222222222222")
	_, err = get(t, sdk.NewFromConfig(s.RootOf(t, "222222222222")), name)
	gatewaytest.Refused(t, err, "ParameterNotFound")

	if _, err := c.DeleteParameter(t.Context(), &sdk.DeleteParameterInput{Name: aws.String(name)}); err != nil {
		t.Fatal(err)
	}
	_, err = get(t, c, name)
	gatewaytest.Refused(t, err, "ParameterNotFound")
}
