package iam

import (
	"fmt"
	"net/url"
	"strings"
	"sync"
	"unicode"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/policy"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
	"github.com/slipway-k8s/slipway/internal/store"
)

// maxCachedText bounds the documents whose parsed forms are kept, in bytes.
const maxCachedText = 2 << 20

var documentRule = param.NewText(1, 131072, "")

type documentKey struct {
	text string
	kind policy.Kind
}

// documentCache keeps parsed policies by their text, so no entry can go stale.
type documentCache struct {
	mu     sync.RWMutex
	parsed map[documentKey]*policy.Policy
	size   int
}

func (d *documentCache) parse(text string, k policy.Kind) (*policy.Policy, error) {
	key := documentKey{text, k}
	d.mu.RLock()
	p := d.parsed[key]
	d.mu.RUnlock()
	if p != nil {
		return p, nil
	}
	p, err := policy.Parse(text, k)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.parsed == nil || d.size+len(text) > maxCachedText {
		d.parsed, d.size = map[documentKey]*policy.Policy{}, 0
	}
	d.parsed[key], d.size = p, d.size+len(text)
	return p, nil
}

// source parses a document that was checked when it was stored.
func (s *Service) source(name, text string, k policy.Kind) (policy.Source, error) {
	p, err := s.documents.parse(text, k)
	if err != nil {
		return policy.Source{}, fmt.Errorf("reading the stored %s: %w", name, err)
	}
	return policy.Source{Name: name, Policy: p}, nil
}

// accept parses a document from a request. With what is already used, it must fit the size quota.
func (s *Service) accept(tx *store.Tx, text string, k policy.Kind, size api.Quota, used int) (*policy.Policy, error) {
	if err := documentRule.CheckUnquoted("policyDocument", text); err != nil {
		return nil, err
	}
	if err := size.Check(tx, used+documentSize(text), limitExceeded); err != nil {
		return nil, err
	}
	p, err := s.documents.parse(text, k)
	if err != nil {
		return nil, malformedPolicy.Errorf("%s", err)
	}
	return p, nil
}

func (s *Service) checkPermissions(tx *store.Tx, text string, size api.Quota, used int) error {
	_, err := s.accept(tx, text, policy.Identity, size, used)
	return err
}

// documentSize leaves out white space, as AWS's quotas do.
func documentSize(text string) (n int) {
	for _, r := range text {
		if !unicode.IsSpace(r) {
			n++
		}
	}
	return n
}

// urlEncode is how replies carry a document: by RFC 3986, where a space is not a plus sign.
func urlEncode(text string) string {
	return strings.ReplaceAll(url.QueryEscape(withoutBOM(text)), "+", "%20")
}

func withoutBOM(text string) string { return strings.TrimPrefix(text, "\uFEFF") }
