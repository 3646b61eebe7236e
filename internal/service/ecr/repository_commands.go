package ecr

import (
	"time"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/ecrname"
)

const aes256 = "AES256"

type encryption struct{ EncryptionType string }

type scanning struct{ ScanOnPush bool }

type repositoryView struct {
	repositoryRef
	RepositoryARN string
	RepositoryURI string
	CreatedAt     time.Time
	mutabilityView
	ImageScanningConfiguration scanning
	EncryptionConfiguration    encryption
}

func (s *Service) view(r repository) repositoryView {
	// One address serves every registry, so the path starts with the name that AWS gives this one.
	uri := s.config.Address + "/" + ecrname.Registry{Account: r.Scope.Account, Region: r.Scope.Region}.Host() + "/" + r.Name
	return repositoryView{r.ref(), r.arn(), uri, r.Created, r.view(), scanning{r.ScanOnPush}, encryption{aes256}}
}

type repositoryOutput struct{ Repository repositoryView }

type createRepositoryInput struct {
	repositoryRef
	mutabilityView
	ImageScanningConfiguration scanning
	EncryptionConfiguration    *encryption
	Tags                       []resourceTag
}

func (s *Service) createRepository(c *api.Call, in createRepositoryInput) (out repositoryOutput, err error) {
	r, err := find(c, in.repositoryRef)
	if err != nil {
		return out, err
	}
	tags := tagMap(in.Tags)
	if err := authorizeCreate(c, r.arn(), tags); err != nil {
		return out, err
	}
	if e := in.EncryptionConfiguration; e != nil && e.EncryptionType != aes256 {
		return out, api.NotBuilt("the encryptionType %q; use %s", e.EncryptionType, aes256)
	}
	rule, err := in.rule()
	if err != nil {
		return out, err
	}
	if _, err := mergeTags(nil, in.Tags); err != nil {
		return out, err
	}
	if r.ID != "" {
		return out, repositoryExists.Errorf("The repository with name '%s' already exists in the registry with id '%s'", r.Name, r.Scope.Account)
	}
	n, err := repositories.Count(c.Tx, "WHERE scope = $1", r.Scope)
	if err != nil {
		return out, err
	}
	if err := repositoryQuota.Check(c.Tx, n+1, limitExceeded); err != nil {
		return out, err
	}
	r.ID, r.Created, r.tagRule, r.ScanOnPush, r.Tags = uuid.NewString(), c.Now, rule, in.ImageScanningConfiguration.ScanOnPush, tags
	return repositoryOutput{s.view(r)}, repositories.Insert(c.Tx, r)
}

func authorizeCreate(c *api.Call, arn string, tags map[string]string) error {
	keys := api.RequestTagKeys(tags)
	if err := c.Authorize("ecr:CreateRepository", arn, keys...); err != nil || len(tags) == 0 {
		return err
	}
	return c.Authorize("ecr:TagResource", arn, keys...)
}

type describeRepositoriesInput struct {
	RegistryID      string
	RepositoryNames []string
	paging
}

type describeRepositoriesOutput struct {
	Repositories []repositoryView `wire:",always"`
	NextToken    string
}

func (s *Service) describeRepositories(c *api.Call, in describeRepositoriesInput) (out describeRepositoriesOutput, err error) {
	var found []repository
	if in.RepositoryNames == nil {
		found, out.NextToken, err = pageOfRepositories(c, in)
	} else {
		found, err = s.namedRepositories(c, in)
	}
	for _, r := range found {
		out.Repositories = append(out.Repositories, s.view(r))
	}
	return out, err
}

func (s *Service) namedRepositories(c *api.Call, in describeRepositoriesInput) ([]repository, error) {
	if err := in.checkBatch("repositoryNames", len(in.RepositoryNames)); err != nil {
		return nil, err
	}
	var found []repository
	for _, name := range in.RepositoryNames {
		r, err := s.open(c, "DescribeRepositories", repositoryRef{in.RegistryID, name})
		if err != nil {
			return nil, err
		}
		found = append(found, r)
	}
	return found, nil
}

func pageOfRepositories(c *api.Call, in describeRepositoriesInput) ([]repository, string, error) {
	scope, err := registryScope(c, in.RegistryID)
	if err != nil {
		return nil, "", err
	}
	if err := c.Authorize("ecr:DescribeRepositories", scope.ARN(serviceName, arnPrefix+"*")); err != nil {
		return nil, "", err
	}
	listing, err := in.listing("DescribeRepositories")
	if err != nil {
		return nil, "", err
	}
	after, err := listing.After(scope)
	if err != nil {
		return nil, "", err
	}
	rows, err := repositories.All(c.Tx, "WHERE scope = $1 AND name > $2 ORDER BY name LIMIT $3", scope, after, listing.Limit+1)
	if err != nil {
		return nil, "", err
	}
	return api.Page(scope, listing, rows, func(r repository) string { return r.Name })
}

type deleteRepositoryInput struct {
	repositoryRef
	Force bool
}

func (s *Service) deleteRepository(c *api.Call, in deleteRepositoryInput) (out repositoryOutput, err error) {
	r, err := s.open(c, "DeleteRepository", in.repositoryRef)
	if err != nil {
		return out, err
	}
	n, err := images.Count(c.Tx, "WHERE repository_id = $1", r.ID)
	if err != nil {
		return out, err
	}
	if n > 0 && !in.Force {
		return out, repositoryNotEmpty.Errorf("The repository with name '%s' in registry with id '%s' cannot be deleted because it still contains images", r.Name, r.Scope.Account)
	}
	c.Tx.Notify(housekeeping, layersKey)
	return repositoryOutput{s.view(r)}, repositories.Delete(c.Tx, r.ID)
}

type scanningExchange struct {
	repositoryRef
	ImageScanningConfiguration *scanning `wire:",required"`
}

func (s *Service) putImageScanningConfiguration(c *api.Call, in scanningExchange) (out scanningExchange, err error) {
	r, err := s.open(c, "PutImageScanningConfiguration", in.repositoryRef)
	if err != nil {
		return out, err
	}
	r.ScanOnPush = in.ImageScanningConfiguration.ScanOnPush
	return scanningExchange{r.ref(), in.ImageScanningConfiguration}, repositories.Update(c.Tx, r)
}
