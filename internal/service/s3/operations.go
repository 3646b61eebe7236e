package s3

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// level is what a request's URL names.
type level string

const (
	onService level = "Service"
	onBucket  level = "Bucket"
	onObject  level = "Object"
)

// operation is one of S3's calls.
type operation struct {
	name   string
	method string
	level  level
	marker string // the query parameter that tells it from the plain call on the same URL
	serve  func(*request) error
	// options are the query parameters and headers that it reads. One that ends in a dash is a prefix.
	options string
}

const (
	checksumOptions  = "x-amz-checksum- x-amz-sdk-checksum-algorithm x-amz-trailer x-amz-decoded-content-length "
	attributeOptions = "x-amz-meta- x-amz-acl x-amz-storage-class "
	writeConditions  = "if-match if-none-match "
	getOptions       = "x-amz-checksum-mode x-amz-te response- if-"
	listOptions      = "prefix delimiter max-keys encoding-type "
	commonOptions    = "x-id x-amz-date x-amz-content-sha256 x-amz-security-token x-amz-user-agent x-amz-api-version x-amz-expected-bucket-owner " +
		"x-amz-algorithm x-amz-credential x-amz-expires x-amz-signedheaders x-amz-signature "
)

// operations has those with a marker first.
var operations = []operation{
	{"GetBucketLocation", http.MethodGet, onBucket, "location", (*request).getBucketLocation, ""},
	{"GetBucketPolicy", http.MethodGet, onBucket, "policy", (*request).getBucketPolicy, ""},
	{"PutBucketPolicy", http.MethodPut, onBucket, "policy", (*request).putBucketPolicy, checksumOptions},
	{"DeleteBucketPolicy", http.MethodDelete, onBucket, "policy", (*request).deleteBucketPolicy, ""},
	{"GetBucketTagging", http.MethodGet, onBucket, "tagging", (*request).getBucketTagging, ""},
	{"PutBucketTagging", http.MethodPut, onBucket, "tagging", (*request).putBucketTagging, checksumOptions},
	{"DeleteBucketTagging", http.MethodDelete, onBucket, "tagging", (*request).deleteBucketTagging, ""},
	{"ListObjectsV2", http.MethodGet, onBucket, "list-type", (*request).listObjectsV2, listOptions + "continuation-token start-after fetch-owner"},
	{"DeleteObjects", http.MethodPost, onBucket, "delete", (*request).deleteObjects, checksumOptions},
	{"CreateMultipartUpload", http.MethodPost, onObject, "uploads", (*request).createUpload, attributeOptions + "x-amz-checksum-algorithm x-amz-checksum-type"},
	{"UploadPart", http.MethodPut, onObject, "uploadId", (*request).uploadPart, checksumOptions + "partnumber"},
	{"CompleteMultipartUpload", http.MethodPost, onObject, "uploadId", (*request).completeUpload, writeConditions + "x-amz-checksum- x-amz-mp-object-size"},
	{"AbortMultipartUpload", http.MethodDelete, onObject, "uploadId", (*request).abortUpload, ""},

	{"ListBuckets", http.MethodGet, onService, "", (*request).listBuckets, "prefix bucket-region max-buckets continuation-token"},
	{"CreateBucket", http.MethodPut, onBucket, "", (*request).createBucket, "x-amz-acl x-amz-object-ownership x-amz-bucket-object-lock-enabled"},
	{"HeadBucket", http.MethodHead, onBucket, "", (*request).headBucket, ""},
	{"DeleteBucket", http.MethodDelete, onBucket, "", (*request).deleteBucket, ""},
	{"ListObjects", http.MethodGet, onBucket, "", (*request).listObjects, listOptions + "marker"},
	{"PutObject", http.MethodPut, onObject, "", (*request).putObject, checksumOptions + attributeOptions + writeConditions},
	{"GetObject", http.MethodGet, onObject, "", (*request).getObject, getOptions},
	{"HeadObject", http.MethodHead, onObject, "", (*request).getObject, getOptions},
	{"DeleteObject", http.MethodDelete, onObject, "", (*request).deleteObject, ""},
}

// subresources are the other markers, with how they end an operation's name.
var subresources = map[string]string{
	"abac": "Abac", "accelerate": "AccelerateConfiguration", "acl": "Acl", "analytics": "AnalyticsConfiguration", "attributes": "Attributes",
	"cors": "Cors", "encryption": "Encryption", "intelligent-tiering": "IntelligentTieringConfiguration", "inventory": "InventoryConfiguration",
	"legal-hold": "LegalHold", "lifecycle": "LifecycleConfiguration", "logging": "Logging", "metrics": "MetricsConfiguration",
	"notification": "NotificationConfiguration", "ownershipControls": "OwnershipControls", "policyStatus": "PolicyStatus",
	"replication": "Replication", "requestPayment": "RequestPayment", "retention": "Retention", "tagging": "Tagging", "torrent": "Torrent",
	"versioning": "Versioning", "website": "Website",
}

// irregular names the operations that do not follow their markers. A star stands for Get, Put or Delete.
var irregular = map[string]string{
	"object-lock": "*ObjectLockConfiguration", "publicAccessBlock": "*PublicAccessBlock", "restore": "RestoreObject", "select": "SelectObjectContent",
	"session": "CreateSession", "uploadId": "ListParts", "uploads": "ListMultipartUploads", "versions": "ListObjectVersions", "renameObject": "RenameObject",
}

// operation finds what the request asks for. One that is not built has only a name.
func (r *request) operation() operation {
	if r.header.Get("X-Amz-Copy-Source") != "" {
		if r.query.Has("uploadId") {
			return operation{name: "UploadPartCopy"}
		}
		return operation{name: "CopyObject"}
	}
	i := slices.IndexFunc(operations, func(op operation) bool {
		return op.method == r.method && op.level == r.level() && (op.marker == "" || r.query.Has(op.marker))
	})
	if i >= 0 && operations[i].marker != "" {
		return operations[i]
	}
	if name := r.unbuilt(); name != "" || i < 0 {
		return operation{name: name}
	}
	return operations[i]
}

func (r *request) unbuilt() string {
	verb := r.method[:1] + strings.ToLower(r.method[1:])
	for _, marker := range slices.Sorted(maps.Keys(r.query)) {
		if ending, ok := subresources[marker]; ok {
			return verb + string(r.level()) + ending
		}
		if name, ok := irregular[marker]; ok {
			return strings.Replace(name, "*", verb, 1)
		}
	}
	return ""
}

// check refuses an operation that is not built, and any option that it would otherwise ignore.
func (op operation) check(r *request) error {
	if op.serve == nil {
		return api.NotBuilt("S3's %s", cmp.Or(op.name, r.method+" on this URL"))
	}
	for name := range r.query {
		if name != op.marker && !op.takes(strings.ToLower(name)) {
			return api.NotBuilt("the parameter %.100q of %s", name, op.name)
		}
	}
	for name := range r.header {
		name = strings.ToLower(name)
		// This names S3's default, and `aws cloudformation deploy` sends it with every upload.
		if name == "x-amz-server-side-encryption" && r.header.Get(name) == "AES256" && op.takes("x-amz-meta-") {
			continue
		}
		if (strings.HasPrefix(name, "x-amz-") || strings.HasPrefix(name, "if-")) && !op.takes(name) {
			return api.NotBuilt("the header %.100s of %s", name, op.name)
		}
	}
	return nil
}

func (op operation) takes(name string) bool {
	for option := range strings.FieldsSeq(commonOptions + op.options) {
		if name == option || strings.HasSuffix(option, "-") && strings.HasPrefix(name, option) {
			return true
		}
	}
	return false
}
