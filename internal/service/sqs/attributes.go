package sqs

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	maxDelay      = 900
	maxWait       = 20
	maxVisibility = 12 * 3600
	maxMessage    = 1 << 20
	maxPolicy     = 20 << 10
)

var defaults = settings{MaxSize: maxMessage, Retention: 4 * 24 * 3600, Visibility: 30, ManagedSSE: true}

// number is an attribute that holds an integer.
type number struct {
	value       *int
	least, most int
}

func (s *settings) numbers() map[string]number {
	return map[string]number{
		"DelaySeconds":                  {&s.Delay, 0, maxDelay},
		"MaximumMessageSize":            {&s.MaxSize, 1024, maxMessage},
		"MessageRetentionPeriod":        {&s.Retention, 60, 14 * 24 * 3600},
		"ReceiveMessageWaitTimeSeconds": {&s.Wait, 0, maxWait},
		"VisibilityTimeout":             {&s.Visibility, 0, maxVisibility},
	}
}

func badValue(name, reason string) error {
	return invalidValue.Errorf("Invalid value for the parameter %s. Reason: %s.", name, reason)
}

func (s *Service) apply(c *api.Call, q *queue, attributes map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if err := s.applyOne(c, q, name, strings.TrimPrefix(attributes[name], "\uFEFF")); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) applyOne(c *api.Call, q *queue, name, value string) (err error) {
	if n, ok := q.numbers()[name]; ok {
		if *n.value, err = strconv.Atoi(value); err != nil || *n.value < n.least || *n.value > n.most {
			return badValue(name, "it must be an integer from "+strconv.Itoa(n.least)+" to "+strconv.Itoa(n.most))
		}
		return nil
	}
	switch name {
	case "Policy":
		return s.setPolicy(c.Tx, q, value)
	case "RedrivePolicy":
		return q.setRedrive(c.Tx, value)
	case "RedriveAllowPolicy":
		q.RedriveAllow = value
		_, err = parseRedriveAllow(value)
		return err
	case "SqsManagedSseEnabled":
		if q.ManagedSSE, err = strconv.ParseBool(value); err != nil {
			return badValue(name, "it must be true or false")
		}
		return nil
	case "FifoQueue", "ContentBasedDeduplication", "DeduplicationScope", "FifoThroughputLimit", "KmsMasterKeyId", "KmsDataKeyReusePeriodSeconds":
		if value == "" || strings.EqualFold(value, "false") {
			return nil
		}
		return api.NotBuilt("the queue attribute %s", name)
	}
	return errUnknownAttribute(name)
}

func errUnknownAttribute(name string) error {
	return invalidAttribute.Errorf("Unknown Attribute %.100s.", name)
}

// checkNames refuses a name that is no attribute of a queue, nor one of the others.
func checkNames(names []string, others ...types.MessageSystemAttributeName) error {
	ofQueues := types.QueueAttributeName("").Values()
	for _, name := range names {
		if !slices.Contains(others, types.MessageSystemAttributeName(name)) && !slices.Contains(ofQueues, types.QueueAttributeName(name)) {
			return errUnknownAttribute(name)
		}
	}
	return nil
}

func (s *Service) setPolicy(tx *store.Tx, q *queue, document string) (err error) {
	if len(document) > maxPolicy {
		return badValue("Policy", "it is longer than "+strconv.Itoa(maxPolicy)+" bytes")
	}
	if q.Policy, q.PolicyBindings = document, nil; document != "" {
		q.PolicyBindings, err = s.config.IAM.BindResourcePolicy(tx, document, invalidValue)
	}
	return err
}

type setAttributesInput struct {
	queueRef
	Attributes map[string]string `wire:",required"`
}

func (s *Service) setAttributes(c *api.Call, in setAttributesInput) (out api.None, err error) {
	q, err := s.open(c, "SetQueueAttributes", in.queueRef)
	if err != nil {
		return out, err
	}
	if err := s.apply(c, &q, in.Attributes); err != nil {
		return out, err
	}
	q.Modified = c.Now
	return out, queues.Update(c.Tx, q)
}

type getAttributesInput struct {
	queueRef
	AttributeNames []string
}

type attributesOutput struct {
	Attributes  map[string]string
	Incarnation string `wire:"-"`
}

func (s *Service) getAttributes(c *api.Call, in getAttributesInput) (out attributesOutput, err error) {
	q, err := s.open(c, "GetQueueAttributes", in.queueRef)
	if err != nil {
		return out, err
	}
	if err := checkNames(in.AttributeNames); err != nil {
		return out, err
	}
	out.Incarnation = q.ID
	out.Attributes, err = q.attributes(c.Tx, c.Now)
	maps.DeleteFunc(out.Attributes, func(name, value string) bool { return value == "" || !chosen(in.AttributeNames, name) })
	return out, err
}

func chosen(names []string, name string) bool {
	return slices.Contains(names, "All") || slices.Contains(names, name)
}

func (q queue) attributes(tx *store.Tx, now time.Time) (map[string]string, error) {
	all := map[string]string{
		"QueueArn":              q.arn(),
		"CreatedTimestamp":      strconv.FormatInt(q.Created.Unix(), 10),
		"LastModifiedTimestamp": strconv.FormatInt(q.Modified.Unix(), 10),
		"SqsManagedSseEnabled":  strconv.FormatBool(q.ManagedSSE),
		"Policy":                q.Policy,
		"RedriveAllowPolicy":    q.RedriveAllow,
	}
	for name, n := range q.numbers() {
		all[name] = strconv.Itoa(*n.value)
	}
	if q.DeadLetterARN != "" {
		text, err := json.Marshal(redrivePolicy{q.DeadLetterARN, json.Number(strconv.Itoa(q.MaxReceives))})
		if err != nil {
			return nil, err
		}
		all["RedrivePolicy"] = string(text)
	}
	for name, condition := range map[string]string{
		"ApproximateNumberOfMessages":           "visible <= $2",
		"ApproximateNumberOfMessagesNotVisible": "visible > $2 AND receives > 0",
		"ApproximateNumberOfMessagesDelayed":    "visible > $2 AND receives = 0",
	} {
		n, err := messages.Count(tx, "WHERE queue_id = $1 AND sent > $3 AND "+condition, q.ID, now, now.Add(-seconds(q.Retention)))
		if err != nil {
			return nil, err
		}
		all[name] = strconv.Itoa(n)
	}
	return all, nil
}
