package s3_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/service/s3"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const otherAccount = "444455556666"

var bucket = new("things")

// fixture is S3 with one bucket, and the root user that owns it.
type fixture struct {
	*iamtest.Server
	t       *testing.T
	service *s3.Service
	root    *sdk.Client
}

func start(t *testing.T) *fixture {
	f := &fixture{Server: iamtest.New(t, s3.Schema), t: t}
	f.service = s3.New(s3.Config{DB: f.DB, Now: f.Clock.Now, Log: f.Log, IAM: f.IAM, Hosts: []string{"localhost"}})
	f.Serve(t, f.service.API())
	gatewaytest.Go(t, f.service.Run)
	f.root = client(f.Root(t))
	check.Must(f.root.CreateBucket(t.Context(), &sdk.CreateBucketInput{Bucket: bucket}))
	return f
}

func client(config aws.Config, options ...func(*sdk.Options)) *sdk.Client {
	config.Region = "us-east-1"
	config.RequestChecksumCalculation, config.ResponseChecksumValidation = aws.RequestChecksumCalculationWhenSupported, aws.ResponseChecksumValidationWhenSupported
	return sdk.NewFromConfig(config, options...)
}

// overTLS is the root's client of a second gateway. The SDK sends aws-chunked bodies only over TLS.
func (f *fixture) overTLS() *sdk.Client {
	server := httptest.NewTLSServer(check.Must(gateway.New(gateway.Config{
		DB: f.DB, Now: f.Clock.Now, Identities: f.IAM, Journal: f.Journal, Log: f.Log, Services: []api.Service{f.service.API()},
	})))
	f.t.Cleanup(server.Close)
	return client(f.Root(f.t), func(o *sdk.Options) { o.BaseEndpoint, o.HTTPClient = &server.URL, server.Client() })
}

func (f *fixture) put(key string, data []byte) *sdk.PutObjectOutput {
	return check.Must(f.root.PutObject(f.t.Context(), &sdk.PutObjectInput{Bucket: bucket, Key: &key, Body: bytes.NewReader(data)}))
}

// holds requires that a GET returns these bytes. The SDK checks them against the stored checksum too.
func (f *fixture) holds(in sdk.GetObjectInput, want []byte) *sdk.GetObjectOutput {
	f.t.Helper()
	in.Bucket = bucket
	out := check.Must(f.root.GetObject(f.t.Context(), &in))
	defer out.Body.Close() //nolint:errcheck // read only
	if got, err := io.ReadAll(out.Body); err != nil || !bytes.Equal(got, want) {
		f.t.Fatalf("%q has %d bytes (%v), which are not the %d wanted", *in.Key, len(got), err, len(want))
	}
	return out
}

func (f *fixture) count(table string) int {
	return storetest.Load(f.t, f.DB, func(tx *store.Tx) (int, error) { return store.Value[int](tx, "SELECT COUNT(*) FROM "+table) })
}

func (f *fixture) awaitChunks(n int) {
	f.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); f.count("s3_chunks") != n; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("want %d chunks, have %d", n, f.count("s3_chunks"))
		}
	}
}

func (f *fixture) advance(by time.Duration) { check.Must(0, f.Clock.Advance(f.t.Context(), by)) }

func noise(size int) []byte {
	data := make([]byte, size)
	check.Must(rand.NewChaCha8([32]byte{byte(size)}).Read(data))
	return data
}
