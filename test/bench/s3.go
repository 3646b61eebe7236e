package main

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/slipway-k8s/slipway/test/harness"
)

func init() { benchmarks["s3"] = benchS3 }

// benchS3 sends one large object in a single PUT, and reads it back.
func benchS3(t harness.T) {
	s, ctx := harness.Start(t), context.Background()
	file, err := os.Create(filepath.Join(s.Dir, "object"))
	harness.Check(t, err)
	harness.Check(t, file.Truncate(256<<20))
	s.AWS("s3", "mb", "s3://large")
	client := s3.NewFromConfig(s.Config(s.Keys()), func(o *s3.Options) { o.UsePathStyle = true })
	extraMemory(t, s, "putting 256 MiB", func() {
		_, err := client.PutObject(ctx, &s3.PutObjectInput{Bucket: new("large"), Key: new("k"), Body: file})
		harness.Check(t, err)
	})
	extraMemory(t, s, "getting it", func() {
		out, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: new("large"), Key: new("k")})
		harness.Check(t, err)
		_, err = io.Copy(io.Discard, out.Body)
		harness.Check(t, err)
	})
	harness.Check(t, file.Close())
}
