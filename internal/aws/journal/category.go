package journal

import (
	"slices"
	"strings"
)

// dataOperations act on what a resource holds. CloudTrail does not count them as management events.
var dataOperations = map[string][]string{
	"events":     {"PutEvents"},
	"logs":       {"PutLogEvents"},
	"monitoring": {"PutMetricData", "GetMetricData", "GetMetricStatistics", "ListMetrics"},
	"s3": {
		"PutObject", "GetObject", "HeadObject", "CopyObject", "DeleteObject", "DeleteObjects", "HeadBucket", "ListObjects", "ListObjectsV2",
		"CreateMultipartUpload", "UploadPart", "UploadPartCopy", "CompleteMultipartUpload", "AbortMultipartUpload", "ListParts",
	},
	"sqs": {
		"SendMessage", "SendMessageBatch", "ReceiveMessage", "DeleteMessage", "DeleteMessageBatch",
		"ChangeMessageVisibility", "ChangeMessageVisibilityBatch", "GetQueueAttributes", "GetQueueUrl", "ListQueues", "ListQueueTags",
		"ListDeadLetterSourceQueues",
	},
}

// IsData reports whether calls of an operation are data events. The service is named as in a signature.
func IsData(service, operation string) bool {
	return slices.Contains(dataOperations[service], operation)
}

// readsByName covers the calls that CloudTrail counts as reads though they store a session here, and those that are not built.
func readsByName(operation string) bool {
	return slices.ContainsFunc([]string{"Get", "List", "Describe", "AssumeRole"}, func(verb string) bool { return strings.HasPrefix(operation, verb) })
}

// EventSource is what CloudTrail calls the service that signatures call by this name.
func EventSource(service string) string { return service + ".amazonaws.com" }
