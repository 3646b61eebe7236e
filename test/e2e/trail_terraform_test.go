//go:build slow

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/test/harness"
)

const trailConfiguration = `
variable "kind" {}

resource "aws_s3_bucket_policy" "audit" {
  bucket = "audit"
  policy = <<-JSON
    ` + trailBucketPolicy + `
  JSON
}

resource "aws_cloudtrail" "main" {
  name                  = "main"
  s3_bucket_name        = aws_s3_bucket_policy.audit.bucket
  is_multi_region_trail = var.kind == "WriteOnly"
  tags                  = { kind = var.kind }
  event_selector {
    read_write_type = var.kind
  }
}`

func TestTerraformManagesATrail(t *testing.T) {
	s, source := harness.Start(t), t.TempDir()
	s.AWS("s3", "mb", "s3://audit")
	harness.Check(t, os.WriteFile(filepath.Join(source, "main.tf"), []byte(trailConfiguration), 0o600))
	tf := s.Tofu(source)
	for _, tf.Variables["kind"] = range []string{"ReadOnly", "WriteOnly"} {
		tf.Apply()
	}
	tf.RequireEmptyPlan()
	if files := s.AWS("s3", "ls", "--recursive", "s3://audit"); !strings.Contains(files, ".json.gz") {
		t.Errorf("the bucket holds %q", files)
	}
	tf.Destroy()
}
