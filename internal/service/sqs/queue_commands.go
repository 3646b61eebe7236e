package sqs

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/lazy"
	"github.com/slipway-k8s/slipway/internal/store"
)

var (
	// nameSyntax is for queues' names and the ids of a batch's entries.
	nameSyntax    = lazy.Regexp(`^[A-Za-z0-9_\-]{1,80}$`)
	accountSyntax = lazy.Regexp(`^[0-9]{12}$`)
)

type createInput struct {
	QueueName  string `wire:",required"`
	Attributes map[string]string
	Tags       map[string]string
}

type urlOutput struct{ QueueURL string }

func (s *Service) createQueue(c *api.Call, in createInput) (out urlOutput, err error) {
	q, err := find(c.Tx, c.Scope, in.QueueName)
	if err != nil {
		return out, err
	}
	if err := s.authorize(c, "CreateQueue", q, api.RequestTagKeys(in.Tags)...); err != nil {
		return out, err
	}
	if len(in.Tags) > 0 {
		if err := s.authorize(c, "TagQueue", q, api.RequestTagKeys(in.Tags)...); err != nil {
			return out, err
		}
	}
	if strings.HasSuffix(q.Name, ".fifo") {
		return out, api.NotBuilt("FIFO queues")
	}
	if !nameSyntax.MatchString(q.Name) {
		return out, invalid.Errorf("Can only include alphanumeric characters, hyphens, or underscores. 1 to 80 in length")
	}
	out.QueueURL = s.url(q)
	if q.ID != "" {
		return out, s.checkSame(c, q, in.Attributes)
	}
	if err := s.checkRoom(c, q); err != nil {
		return out, err
	}
	q.ID, q.Created, q.Modified, q.settings = uuid.NewString(), c.Now, c.Now, defaults
	if err := s.apply(c, &q, in.Attributes); err != nil {
		return out, err
	}
	if q.Tags, err = api.MergeTags(nil, in.Tags, invalid, invalid); err != nil {
		return out, err
	}
	if err := queues.Insert(c.Tx, q); err != nil {
		return out, err
	}
	return out, usages.Insert(c.Tx, usage{QueueID: q.ID})
}

func (s *Service) checkSame(c *api.Call, q queue, attributes map[string]string) error {
	for name, value := range attributes {
		wanted := q
		if err := s.apply(c, &wanted, map[string]string{name: value}); err != nil {
			return err
		}
		if wanted.settings != q.settings {
			return nameExists.Errorf("A queue already exists with the same name and a different value for attribute %s", name)
		}
	}
	return nil
}

func (s *Service) checkRoom(c *api.Call, q queue) error {
	_, err := store.Value[string](c.Tx, "SELECT arn FROM sqs_deleted_names WHERE arn = $1 AND free_at > $2", q.arn(), c.Now)
	if err == nil {
		return deletedRecently.Errorf("You must wait 60 seconds after deleting a queue before you can create another with the same name.")
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	n, err := queues.Count(c.Tx, "WHERE scope = $1", c.Scope)
	if err != nil {
		return err
	}
	return queueQuota.Check(c.Tx, n+1, overLimit)
}

type getURLInput struct {
	QueueName              string `wire:",required"`
	QueueOwnerAWSAccountID string
}

func (s *Service) getQueueURL(c *api.Call, in getURLInput) (urlOutput, error) {
	q, err := s.openNamed(c, "GetQueueUrl", cmp.Or(in.QueueOwnerAWSAccountID, c.Scope.Account), in.QueueName)
	return urlOutput{s.url(q)}, err
}

type paging struct {
	MaxResults *int
	NextToken  string
}

type listOutput struct {
	QueueURLs []string
	NextToken string
}

func (s *Service) page(c *api.Call, p paging, listing string, all []queue) (out listOutput, err error) {
	limit, err := within("MaxResults", p.MaxResults, 1000, 1, 1000)
	if err != nil {
		return out, err
	}
	l := api.Listing{Name: listing, Token: p.NextToken, Limit: limit, Invalid: invalid}
	all, out.NextToken, err = api.Page(c.Scope, l, all, func(q queue) string { return q.Name })
	for _, q := range all {
		out.QueueURLs = append(out.QueueURLs, s.url(q))
	}
	return out, err
}

type listInput struct {
	paging
	QueueNamePrefix string
}

func (s *Service) listQueues(c *api.Call, in listInput) (out listOutput, err error) {
	if err := c.Authorize(serviceName+":ListQueues", c.Scope.ARN(serviceName, "")); err != nil {
		return out, err
	}
	all, err := queues.All(c.Tx, "WHERE scope = $1", c.Scope)
	if err != nil {
		return out, err
	}
	all = slices.DeleteFunc(all, func(q queue) bool { return !strings.HasPrefix(q.Name, in.QueueNamePrefix) })
	return s.page(c, in.paging, "ListQueues/"+in.QueueNamePrefix, all)
}

type listSourcesInput struct {
	queueRef
	paging
}

func (s *Service) listSources(c *api.Call, in listSourcesInput) (out listOutput, err error) {
	q, err := s.open(c, "ListDeadLetterSourceQueues", in.queueRef)
	if err != nil {
		return out, err
	}
	all, err := queues.All(c.Tx, "WHERE scope = $1 AND dead_letter_arn = $2", q.Scope, q.arn())
	if err != nil {
		return out, err
	}
	out, err = s.page(c, in.paging, "ListDeadLetterSourceQueues/"+q.ID, all)
	out.QueueURLs = append([]string{}, out.QueueURLs...) // this reply always has the list
	return out, err
}

func (s *Service) deleteQueue(c *api.Call, in queueRef) (out api.None, err error) {
	q, err := s.open(c, "DeleteQueue", in)
	if err != nil {
		return out, err
	}
	if err := c.Tx.Exec("DELETE FROM sqs_deleted_names WHERE free_at <= $1 OR arn = $2", c.Now, q.arn()); err != nil {
		return out, err
	}
	if err := c.Tx.Exec("INSERT INTO sqs_deleted_names (arn, free_at) VALUES ($1, $2)", q.arn(), c.Now.Add(s.config.Clock.Pause(time.Minute))); err != nil {
		return out, err
	}
	return out, queues.Delete(c.Tx, q.ID)
}

func (s *Service) purgeQueue(c *api.Call, in queueRef) (out api.None, err error) {
	q, err := s.open(c, "PurgeQueue", in)
	if err != nil {
		return out, err
	}
	if c.Now.Before(q.Purged.Add(s.config.Clock.Pause(time.Minute))) {
		return out, purgeInProgress.Errorf("Only one PurgeQueue operation on %s is allowed every 60 seconds.", q.Name)
	}
	if err := q.remove(c.Tx, ""); err != nil {
		return out, err
	}
	q.Purged = c.Now
	return out, queues.Update(c.Tx, q)
}

type tagInput struct {
	queueRef
	Tags map[string]string `wire:",required"`
}

func (s *Service) tagQueue(c *api.Call, in tagInput) (out api.None, err error) {
	q, err := s.open(c, "TagQueue", in.queueRef, api.RequestTagKeys(in.Tags)...)
	if err != nil {
		return out, err
	}
	if q.Tags, err = api.MergeTags(q.Tags, in.Tags, invalid, invalid); err != nil {
		return out, err
	}
	return out, queues.Update(c.Tx, q)
}

type untagInput struct {
	queueRef
	TagKeys []string `wire:",required"`
}

func (s *Service) untagQueue(c *api.Call, in untagInput) (out api.None, err error) {
	q, err := s.open(c, "UntagQueue", in.queueRef, api.NewKey("aws:TagKeys", in.TagKeys...))
	if err != nil {
		return out, err
	}
	for _, key := range in.TagKeys {
		delete(q.Tags, key)
	}
	return out, queues.Update(c.Tx, q)
}

type tagsOutput struct{ Tags map[string]string }

func (s *Service) listQueueTags(c *api.Call, in queueRef) (tagsOutput, error) {
	q, err := s.open(c, "ListQueueTags", in)
	return tagsOutput{q.Tags}, err
}
