package catalog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

func queueMissing() []string {
	return []string{"QueueDoesNotExist", "AWS.SimpleQueueService.NonExistentQueue"}
}

type queue struct {
	QueueName                                                string `cfn:",name"`
	DelaySeconds, MaximumMessageSize, MessageRetentionPeriod *int
	ReceiveMessageWaitTimeSeconds, VisibilityTimeout         *int
	SqsManagedSseEnabled                                     *bool
	RedrivePolicy, RedriveAllowPolicy                        resource.Document
	Tags                                                     tagList
}

// attributes has SQS's defaults filled in, so that an update resets a property that was removed.
func (p queue) attributes() map[string]string {
	return map[string]string{
		"DelaySeconds":                  strconv.Itoa(or(p.DelaySeconds, 0)),
		"MaximumMessageSize":            strconv.Itoa(or(p.MaximumMessageSize, 1<<20)),
		"MessageRetentionPeriod":        strconv.Itoa(or(p.MessageRetentionPeriod, 4*24*3600)),
		"ReceiveMessageWaitTimeSeconds": strconv.Itoa(or(p.ReceiveMessageWaitTimeSeconds, 0)),
		"VisibilityTimeout":             strconv.Itoa(or(p.VisibilityTimeout, 30)),
		"SqsManagedSseEnabled":          strconv.FormatBool(or(p.SqsManagedSseEnabled, true)),
		"RedrivePolicy":                 string(p.RedrivePolicy),
		"RedriveAllowPolicy":            string(p.RedriveAllowPolicy),
	}
}

type queueView struct {
	Attributes  map[string]string
	Incarnation string
}

func describeQueue(r *run, url string) (v queueView, err error) {
	err = r.Get("sqs:GetQueueAttributes", in{"QueueUrl": url, "AttributeNames": []string{"All"}}, &v)
	return v, err
}

func queueType() resource.Definition {
	return resource.Declaration[queue]{
		Name: "AWS::SQS::Queue", Attributes: []string{"Arn", "QueueName", "QueueUrl"}, MaxName: 80, Missing: queueMissing(),
		Create: func(r *run, p queue) (string, error) {
			if err := mustBeNew(r.Do("sqs:GetQueueUrl", in{"QueueName": p.QueueName}), "The queue "+p.QueueName, queueMissing()...); err != nil {
				return "", err
			}
			set, _ := resource.Changes(queue{}.attributes(), p.attributes())
			return get[string](r, "sqs:CreateQueue", in{"QueueName": p.QueueName, "Attributes": set, "Tags": r.Tags(p.Tags.byKey())}, "QueueUrl")
		},
		Read: readQueue,
		Update: func(r *run, old, p queue) error {
			attributes, _ := resource.Changes(old.attributes(), p.attributes())
			set, removed := r.TagChanges(old.Tags.byKey(), p.Tags.byKey())
			b := batch{r: r}
			b.when(attributes != nil, "sqs:SetQueueAttributes", in{"QueueUrl": r.ID, "Attributes": attributes})
			b.when(removed != nil, "sqs:UntagQueue", in{"QueueUrl": r.ID, "TagKeys": removed})
			b.when(set != nil, "sqs:TagQueue", in{"QueueUrl": r.ID, "Tags": set})
			return b.err
		},
		Delete: deletion[queue]("sqs:DeleteQueue", "QueueUrl"),
		List:   func(r *run, _ queue) ([]string, error) { return all[string](r, "sqs:ListQueues", nil, "QueueUrls") },
	}
}

func readQueue(r *run, _ queue) (found resource.Found[queue], err error) {
	v, err := describeQueue(r, r.ID)
	if err != nil {
		return found, err
	}
	arn := v.Attributes["QueueArn"]
	name := arn[strings.LastIndexByte(arn, ':')+1:]
	properties := resource.Properties{"QueueName": name}
	for attribute := range (queue{}).attributes() {
		properties[attribute] = v.Attributes[attribute]
	}
	tags, tagsErr := get[map[string]string](r, "sqs:ListQueueTags", in{"QueueUrl": r.ID}, "Tags")
	err = resource.Decode(properties, &found.Properties)
	found.Properties.Tags, found.UID, found.Attributes = listTags(tags), v.Incarnation, resource.Attributes{"Arn": arn, "QueueName": name, "QueueUrl": r.ID}
	return found, cmp.Or(tagsErr, err)
}

type queuePolicy struct {
	PolicyDocument resource.Document `cfn:",required"`
	Queues         []string          `cfn:",required"`
}

func queuePolicyType() resource.Definition {
	return resource.Declaration[queuePolicy]{
		Name: "AWS::SQS::QueuePolicy", Attributes: []string{"Id"}, StackOnly: true,
		Create: func(r *run, p queuePolicy) (string, error) {
			return r.NewName(128), setQueuePolicy(r, queuePolicy{}, p)
		},
		Read: func(r *run, p queuePolicy) (resource.Found[queuePolicy], error) {
			var queues []string
			for _, url := range p.Queues {
				v, err := describeQueue(r, url)
				if err != nil && !resource.HasCode(err, queueMissing()...) {
					return resource.Found[queuePolicy]{}, err
				}
				if policy := v.Attributes["Policy"]; policy != "" {
					p.PolicyDocument, queues = resource.Document(policy), append(queues, v.Incarnation)
				}
			}
			if queues == nil {
				return resource.Found[queuePolicy]{}, resource.ErrNotFound
			}
			slices.Sort(queues)
			return resource.Found[queuePolicy]{Properties: p, UID: join(queues...), Attributes: resource.Attributes{"Id": r.ID}}, nil
		},
		Update: setQueuePolicy,
		Delete: func(r *run, p queuePolicy) error { return setQueuePolicy(r, p, queuePolicy{}) },
	}
}

func setQueuePolicy(r *run, old, p queuePolicy) error {
	b := batch{r: r}
	for _, url := range without(p.Queues, old.Queues) {
		v, err := describeQueue(r, url)
		if v.Attributes["Policy"] != "" {
			err = mustBeNew(nil, "A policy of the queue "+url)
		}
		b.err = cmp.Or(b.err, err)
	}
	for _, url := range without(old.Queues, p.Queues) {
		b.do("sqs:SetQueueAttributes", in{"QueueUrl": url, "Attributes": map[string]string{"Policy": ""}})
	}
	for _, url := range p.Queues {
		b.do("sqs:SetQueueAttributes", in{"QueueUrl": url, "Attributes": map[string]resource.Document{"Policy": p.PolicyDocument}})
	}
	return b.err
}
