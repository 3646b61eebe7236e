package e2e

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/kms"

	"github.com/slipway-k8s/slipway/test/harness"
)

func TestARunningClusterEncryptsItsSecrets(t *testing.T) {
	t.Parallel()
	testEncrypting(t, harness.Start(t).CreateCluster("demo"))
}

func testEncrypting(t *testing.T, c *harness.Cluster) {
	c.Kubectl("create", "secret", "generic", "old", "--from-literal=word=written-before")
	key, err := kms.NewFromConfig(c.Config(c.Keys())).CreateKey(t.Context(), nil)
	harness.Check(t, err)
	c.BeginEncrypting(*key.KeyMetadata.Arn).Await(types.UpdateStatusSuccessful)
	c.Kubectl("create", "secret", "generic", "new", "--from-literal=word=written-after")

	files := c.EtcdFiles()
	if !bytes.Contains(files, []byte("written-before")) || bytes.Contains(files, []byte("written-after")) {
		t.Error("etcd's files should hold in clear text only the revision from before")
	}
	for name, word := range map[string]string{"old": "written-before", "new": "written-after"} {
		if !regexp.MustCompile(`(?s)/registry/secrets/default/` + name + `.{0,24}k8s:enc:secretbox`).Match(files) {
			t.Errorf("etcd has no encrypted revision of the Secret %s", name)
		}
		harness.Check(t, harness.Equal(c.Kubectl("get", "secret", name, "-o", "jsonpath={.data.word}"), base64.StdEncoding.EncodeToString([]byte(word))))
	}
}
