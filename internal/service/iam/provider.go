package iam

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	https          = "https://"
	maxThumbprints = 5
)

var (
	issuerRule     = param.NewText(1, 255, "")
	clientIDRule   = param.NewText(1, 255, "")
	thumbprintRule = param.NewText(40, 40, "")
)

// provider is what an OpenID Connect provider has beyond its entity, whose name is its URL without the scheme.
type provider struct {
	EntityID    string   `db:"entity_id"`
	ClientIDs   []string `db:"client_ids"`
	Thumbprints []string `db:"thumbprints"`
}

var providers = store.NewTable[provider]("iam_providers", "entity_id")

// Provider is an issuer of web identity tokens that an account has registered.
type Provider struct {
	ARN       string
	Issuer    string   // the URL that serves its keys
	Names     []string // each way in which a policy may spell it, in a principal or before a claim
	ClientIDs []string
}

// Provider returns the account's provider for a token's issuer, or store.ErrNotFound.
func (s *Service) Provider(tx *store.Tx, account, issuer string) (Provider, error) {
	name, ok := strings.CutPrefix(issuer, https)
	if !ok {
		return Provider{}, store.ErrNotFound
	}
	names := s.providerNames(name)
	e, err := entityByName(tx, account, providerKind, names[0])
	if err != nil {
		return Provider{}, err
	}
	if !slices.Contains(names, e.Name) {
		return Provider{}, store.ErrNotFound // a URL's path is case-sensitive
	}
	p, err := providers.Get(tx, e.ID)
	return Provider{ARN: e.ARN, Issuer: https + names[0], Names: names, ClientIDs: p.ClientIDs}, err
}

// providerNames returns the spellings of a provider's name, the full one first.
func (s *Service) providerNames(name string) []string {
	ownHost, _, err := net.SplitHostPort(s.config.IssuerAddress)
	host, path, _ := strings.Cut(name, "/")
	if err != nil || path == "" || host != ownHost && host != s.config.IssuerAddress {
		return []string{name}
	}
	return []string{s.config.IssuerAddress + "/" + path, ownHost + "/" + path}
}

func (s *Service) providerByARN(tx *store.Tx, account, arn string) (entity, error) {
	name, ok := strings.CutPrefix(arn, providerKind.arn(account, "/", ""))
	if !ok {
		return entity{}, store.ErrNotFound
	}
	return entityByName(tx, account, providerKind, s.providerNames(name)[0])
}

type createProviderInput struct {
	URL            string `wire:",required"`
	ClientIDList   []string
	ThumbprintList []string
	Tags           []param.Tag

	// Unreachable is why no thumbprint could be fetched. A provider that exists is reported first.
	Unreachable error `wire:"-"`
}

func checkIssuer(issuer string) error {
	if err := issuerRule.Check("url", issuer); err != nil {
		return err
	}
	u, err := url.Parse(issuer)
	if err != nil || !strings.HasPrefix(issuer, https) || u.Hostname() == "" || u.User != nil || strings.ContainsAny(issuer, "?# ") {
		return api.InvalidParameter.Errorf("Invalid Open ID Connect Provider URL. The URL must begin with https:// and a host, and have no user, query or fragment.")
	}
	return nil
}

// authorized returns the provider's entity, not yet stored, if the caller may create it.
func (in createProviderInput) authorized(c *api.Call) (entity, error) {
	if err := checkIssuer(in.URL); err != nil {
		return entity{}, err
	}
	e, err := newEntity(c, providerKind, "/", strings.TrimPrefix(in.URL, https))
	if err != nil {
		return entity{}, err
	}
	return authorizeCreate(c, e, in.Tags)
}

func permitProvider(c *api.Call, in createProviderInput) error {
	if err := refuseSessions(c); err != nil {
		return err
	}
	_, err := in.authorized(c)
	return err
}

func (s *Service) fetchThumbprint(ctx context.Context, in *createProviderInput) error {
	if len(in.ThumbprintList) == 0 && s.config.Thumbprinter != nil {
		in.ThumbprintList = make([]string, 1)
		in.ThumbprintList[0], in.Unreachable = s.config.Thumbprinter.Thumbprint(ctx, in.URL)
	}
	return nil
}

type createProviderOutput struct {
	OpenIDConnectProviderArn string
	Tags                     []param.Tag
}

func (s *Service) createProvider(c *api.Call, in createProviderInput) (out createProviderOutput, err error) {
	e, err := in.authorized(c)
	if err != nil {
		return out, err
	}
	e.Folded = strings.ToLower(s.providerNames(e.Name)[0])
	switch err := insert(c.Tx, e); {
	case err != nil:
		return out, err
	case in.Unreachable != nil:
		return out, idpUnreachable.Errorf("Could not get the thumbprint of %s: %v", in.URL, in.Unreachable)
	case len(in.ThumbprintList) == 0:
		return out, api.NotBuilt("CreateOpenIDConnectProvider without a ThumbprintList")
	}
	p := provider{EntityID: e.ID, Thumbprints: in.ThumbprintList}
	for _, id := range in.ClientIDList {
		if err := p.addClientID(c.Tx, id); err != nil {
			return out, err
		}
	}
	return createProviderOutput{e.ARN, param.TagList(e.Tags)}, p.save(c.Tx)
}

func (p *provider) addClientID(tx *store.Tx, id string) error {
	if err := clientIDRule.Check("clientID", id); err != nil || slices.Contains(p.ClientIDs, id) {
		return err
	}
	p.ClientIDs = append(p.ClientIDs, id)
	return clientIDsQuota.Check(tx, len(p.ClientIDs), limitExceeded)
}

func (p *provider) save(tx *store.Tx) error {
	if len(p.Thumbprints) > maxThumbprints {
		return invalidInput.Errorf("Thumbprint list must contain at most %d entries.", maxThumbprints)
	}
	var err error
	for _, thumbprint := range p.Thumbprints {
		err = cmp.Or(err, thumbprintRule.Check("thumbprintList", thumbprint))
	}
	if err != nil {
		return err
	}
	return providers.Put(tx, *p)
}

func (s *Service) findProvider(c *api.Call, pattern string, in providerRef) (entity, provider, error) {
	e, err := s.find(c, pattern, in.target())
	if err != nil {
		return entity{}, provider{}, err
	}
	p, err := providers.Get(c.Tx, e.ID)
	return e, p, err
}

type getProviderOutput struct {
	URL            string
	ClientIDList   []string `wire:",always"`
	ThumbprintList []string `wire:",always"`
	CreateDate     time.Time
	Tags           []param.Tag `wire:",always"`
	Incarnation    string      `wire:"-"`
}

func (s *Service) getProvider(c *api.Call, in providerRef) (getProviderOutput, error) {
	e, p, err := s.findProvider(c, "Get*", in)
	out := getProviderOutput{e.Name, p.ClientIDs, p.Thumbprints, e.Created, param.TagList(e.Tags), e.ID}
	// AWS drops the scheme. Terraform would take "host:port" for a scheme, and replace the provider on every plan.
	if host, _, _ := strings.Cut(e.Name, "/"); strings.Contains(host, ":") {
		out.URL = https + e.Name
	}
	return out, err
}

type providerEntry struct{ ARN string }

type listProvidersOutput struct {
	OpenIDConnectProviderList []providerEntry `wire:",always"`
}

func listProviders(c *api.Call, _ api.None) (out listProvidersOutput, err error) {
	if err := c.Authorize("iam:ListOpenIDConnectProviders", providerKind.arn(c.Scope.Account, "/", "")); err != nil {
		return out, err
	}
	all, err := entitiesOf(c, providerKind)
	for _, e := range all {
		out.OpenIDConnectProviderList = append(out.OpenIDConnectProviderList, providerEntry{e.ARN})
	}
	return out, err
}

type clientIDInput struct {
	providerRef
	ClientID string `wire:",required"`
}

func (s *Service) addClientID(c *api.Call, in clientIDInput) (api.None, error) {
	_, p, err := s.findProvider(c, "AddClientIDTo*", in.providerRef)
	if err != nil {
		return api.None{}, err
	}
	if err := p.addClientID(c.Tx, in.ClientID); err != nil {
		return api.None{}, err
	}
	return api.None{}, p.save(c.Tx)
}

func (s *Service) removeClientID(c *api.Call, in clientIDInput) (api.None, error) {
	_, p, err := s.findProvider(c, "RemoveClientIDFrom*", in.providerRef)
	if err != nil {
		return api.None{}, err
	}
	p.ClientIDs = slices.DeleteFunc(p.ClientIDs, func(id string) bool { return id == in.ClientID })
	return api.None{}, p.save(c.Tx)
}

type thumbprintsInput struct {
	providerRef
	ThumbprintList []string `wire:",required"`
}

func (s *Service) updateThumbprints(c *api.Call, in thumbprintsInput) (api.None, error) {
	_, p, err := s.findProvider(c, "Update*Thumbprint", in.providerRef)
	if err != nil {
		return api.None{}, err
	}
	p.Thumbprints = in.ThumbprintList
	return api.None{}, p.save(c.Tx)
}
