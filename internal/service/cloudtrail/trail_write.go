package cloudtrail

import (
	"cmp"
	"errors"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/tagset"
	"github.com/slipway-k8s/slipway/internal/service/s3"
	"github.com/slipway-k8s/slipway/internal/store"
)

const maxPrefix = 200

type nameInput struct {
	Name string `wire:",required"`
}

type settingsInput struct {
	nameInput
	S3BucketName                                   string
	S3KeyPrefix                                    *string
	IncludeGlobalServiceEvents, IsMultiRegionTrail *bool

	// Terraform sends these, set to nothing.
	EnableLogFileValidation, IsOrganizationTrail                             bool
	SNSTopicName, KMSKeyID, CloudWatchLogsLogGroupARN, CloudWatchLogsRoleARN string
}

type createInput struct {
	settingsInput
	TagsList []tagset.Tag
}

type settings struct {
	Name, TrailARN, S3BucketName, S3KeyPrefix      string
	IncludeGlobalServiceEvents, IsMultiRegionTrail bool
	LogFileValidationEnabled, IsOrganizationTrail  bool
}

func (t trail) settings() settings {
	return settings{Name: t.Name, TrailARN: t.arn(), S3BucketName: t.Bucket, S3KeyPrefix: t.Prefix, IncludeGlobalServiceEvents: t.GlobalEvents, IsMultiRegionTrail: t.MultiRegion}
}

func (in settingsInput) apply(t trail) (trail, error) {
	t.Bucket, t.Prefix = cmp.Or(in.S3BucketName, t.Bucket), *cmp.Or(in.S3KeyPrefix, &t.Prefix)
	t.GlobalEvents, t.MultiRegion = *cmp.Or(in.IncludeGlobalServiceEvents, &t.GlobalEvents), *cmp.Or(in.IsMultiRegionTrail, &t.MultiRegion)
	switch {
	case in.EnableLogFileValidation:
		return t, api.NotBuilt("EnableLogFileValidation")
	case in.IsOrganizationTrail:
		return t, api.NotBuilt("IsOrganizationTrail")
	case in.SNSTopicName != "":
		return t, api.NotBuilt("SnsTopicName")
	case in.KMSKeyID != "":
		return t, api.NotBuilt("KmsKeyId on a trail")
	case in.CloudWatchLogsLogGroupARN != "" || in.CloudWatchLogsRoleARN != "":
		return t, api.NotBuilt("CloudWatchLogsLogGroupArn and CloudWatchLogsRoleArn")
	case t.Bucket == "":
		return t, api.InvalidParameter.Errorf("S3BucketName is required")
	case len(t.Prefix) > maxPrefix:
		return t, invalidPrefix.Errorf("S3KeyPrefix has more than %d characters.", maxPrefix)
	case t.MultiRegion && !t.GlobalEvents:
		return t, invalidCombination.Errorf("Multi-Region trail must include global service events.")
	}
	return t, nil
}

// checkBucket refuses a trail that could not deliver now.
func (s *Service) checkBucket(c *api.Call, t trail) error {
	if s.config.Buckets == nil {
		return api.NotBuilt("trails while --forward passes S3 to another emulator")
	}
	err := s.config.Buckets.CheckDelivery(s.config.Calls.AsService(c.Tx, Principal, t.scope()), t.file(t.Region, c.Now, nil))
	cause, refused := errors.AsType[*api.Error](err)
	switch {
	case !refused:
		return err
	case cause.Code == s3.NoSuchBucket:
		return bucketMissing.Errorf("S3 bucket %.100s does not exist!", t.Bucket)
	}
	refusal := bucketPolicy.Errorf("Incorrect S3 bucket policy is detected for bucket: %s", t.Bucket)
	refusal.Explanation = cause.Explanation
	return refusal
}

func (s *Service) createTrail(c *api.Call, in createInput) (out settings, err error) {
	t := trail{ID: uuid.NewString(), Account: c.Scope.Account, Region: c.Scope.Region, Name: in.Name, GlobalEvents: true}
	tags := tagset.Map(in.TagsList)
	if err := c.Authorize("cloudtrail:CreateTrail", t.arn(), api.RequestTagKeys(tags)...); err != nil {
		return out, err
	}
	if err := c.AuthorizeTagging("cloudtrail:AddTags", t.arn(), tags); err != nil {
		return out, err
	}
	if t.Tags, err = api.MergeTags(nil, tags, invalidTag, tooManyTags); err != nil {
		return out, err
	}
	if t, err = in.apply(t); err != nil {
		return out, err
	}
	if err := checkName(t.Name); err != nil {
		return out, err
	}
	if err := checkRoom(c.Tx, t); err != nil {
		return out, err
	}
	if err := s.checkBucket(c, t); err != nil {
		return out, err
	}
	return t.settings(), trails.Insert(c.Tx, t)
}

// checkRoom counts a multi-Region trail in every Region.
func checkRoom(tx *store.Tx, t trail) error {
	others, err := trails.All(tx, "WHERE account = $1 AND id <> $2", t.Account, t.ID)
	if err != nil {
		return err
	}
	most, perRegion := 0, map[string]int{}
	for _, other := range others {
		if other.arn() == t.arn() {
			return trailExists.Errorf("Trail %s already exists for customer: %s", t.Name, t.Account)
		}
		for _, region := range api.Regions() {
			if t.covers(region) && other.covers(region) {
				perRegion[region]++
				most = max(most, perRegion[region])
			}
		}
	}
	return trailQuota.Check(tx, most+1, tooManyTrails)
}

func (s *Service) updateTrail(c *api.Call, in settingsInput) (out settings, err error) {
	t, err := openHome(c, "UpdateTrail", in.Name)
	if err != nil {
		return out, err
	}
	if t, err = in.apply(t); err != nil {
		return out, err
	}
	if err := checkRoom(c.Tx, t); err != nil {
		return out, err
	}
	if err := s.checkBucket(c, t); err != nil {
		return out, err
	}
	return t.settings(), trails.Update(c.Tx, t)
}

func deleteTrail(c *api.Call, in nameInput) (api.None, error) {
	t, err := openHome(c, "DeleteTrail", in.Name)
	if err != nil {
		return api.None{}, err
	}
	return api.None{}, trails.Delete(c.Tx, t.ID)
}

func startLogging(c *api.Call, in nameInput) (api.None, error) {
	t, err := openHome(c, "StartLogging", in.Name)
	if err != nil || t.Logging {
		return api.None{}, err
	}
	t.Logging, t.Started = true, c.Now
	return api.None{}, trails.Update(c.Tx, t)
}

func stopLogging(c *api.Call, in nameInput) (api.None, error) {
	t, err := openHome(c, "StopLogging", in.Name)
	if err != nil || !t.Logging {
		return api.None{}, err
	}
	t.Logging, t.Stopped = false, c.Now
	return api.None{}, trails.Update(c.Tx, t)
}
