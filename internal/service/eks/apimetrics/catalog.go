package apimetrics

import "strings"

type kind int

const (
	increase   kind = iota // of a counter over the minute, summed over members
	total                  // of a gauge, summed over members
	largest                // of a gauge that every member reports alike
	percentile             // the 99th, of a histogram's observations in the minute
)

// definition says how one AWS/EKS metric comes from the API server's own.
type definition struct {
	name   string
	kind   kind
	source string
	// labels are what a sample's labels must all contain, as written, such as `code="4`.
	labels []string
}

const (
	requests         = "apiserver_request_total"
	requestLatency   = "apiserver_request_duration_seconds_bucket"
	inflight         = "apiserver_current_inflight_requests"
	webhookRequests  = "apiserver_admission_webhook_request_total"
	webhookRejection = "apiserver_admission_webhook_rejection_count"
	webhookLatency   = "apiserver_admission_webhook_admission_duration_seconds_bucket"

	admit, validating = `type="admit"`, `type="validating"`
)

var catalog = []definition{
	{requests, increase, requests, nil},
	{requests + "_4XX", increase, requests, []string{`code="4`}},
	{requests + "_429", increase, requests, []string{`code="429"`}},
	{requests + "_5XX", increase, requests, []string{`code="5`}},
	{requests + "_LIST_PODS", increase, requests, []string{`verb="LIST"`, `,resource="pods"`, `group=""`}},
	{"apiserver_request_duration_seconds_GET_P99", percentile, requestLatency, []string{`verb="GET"`}},
	{"apiserver_request_duration_seconds_LIST_P99", percentile, requestLatency, []string{`verb="LIST"`}},
	{"apiserver_request_duration_seconds_POST_P99", percentile, requestLatency, []string{`verb="POST"`}},
	{"apiserver_request_duration_seconds_PUT_P99", percentile, requestLatency, []string{`verb="PUT"`}},
	{"apiserver_request_duration_seconds_PATCH_P99", percentile, requestLatency, []string{`verb="PATCH"`}},
	{"apiserver_request_duration_seconds_DELETE_P99", percentile, requestLatency, []string{`verb="DELETE"`}},
	{inflight + "_MUTATING", total, inflight, []string{`request_kind="mutating"`}},
	{inflight + "_READONLY", total, inflight, []string{`request_kind="readOnly"`}},
	{"apiserver_flowcontrol_current_executing_seats", total, "apiserver_flowcontrol_current_executing_seats", nil},
	{webhookRequests, increase, webhookRequests, nil},
	{webhookRequests + "_ADMIT", increase, webhookRequests, []string{admit}},
	{webhookRequests + "_VALIDATING", increase, webhookRequests, []string{validating}},
	{webhookRejection, increase, webhookRejection, nil},
	{webhookRejection + "_ADMIT", increase, webhookRejection, []string{admit}},
	{webhookRejection + "_VALIDATING", increase, webhookRejection, []string{validating}},
	{"apiserver_admission_webhook_admission_duration_seconds", percentile, webhookLatency, nil},
	{"apiserver_admission_webhook_admission_duration_seconds_ADMIT_P99", percentile, webhookLatency, []string{admit}},
	{"apiserver_admission_webhook_admission_duration_seconds_VALIDATING_P99", percentile, webhookLatency, []string{validating}},
	{"apiserver_storage_size_bytes", largest, "apiserver_storage_size_bytes", nil},
	{"etcd_mvcc_db_total_size_in_bytes", largest, "apiserver_storage_size_bytes", nil},
}

// selects can search the labels as text, because a quote inside a value is always escaped.
func (d definition) selects(labels string) bool {
	for _, want := range d.labels {
		if !strings.Contains(labels, want) {
			return false
		}
	}
	return true
}

func (d definition) unit() string {
	switch d.kind {
	case percentile:
		return "Seconds"
	case largest:
		return "Bytes"
	}
	return "Count"
}
