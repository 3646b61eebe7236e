package api

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"
)

const (
	maxPageToken = 2048
	sealLength   = 12
)

// Listing is one request for a page. Its tokens work only for the same name in the same scope.
type Listing struct {
	Name    string // the operation and whatever narrows it, such as "ListNodegroups/" + clusterID
	Token   string // from the request
	Limit   int    // at least 1
	Invalid Code   // the service's code for a bad token
}

// After returns the key that the page starts after, which is "" for the first page.
// A query may use it to skip rows, and should then fetch Limit+1 of them for Page.
func (l Listing) After(scope Scope) (string, error) {
	if l.Token == "" {
		return "", nil
	}
	if len(l.Token) > maxPageToken {
		return "", l.Invalid.Errorf("The pagination token is longer than %d characters.", maxPageToken)
	}
	raw, err := base64.RawURLEncoding.DecodeString(l.Token)
	if err != nil || len(raw) < sealLength || !bytes.Equal(raw[:sealLength], l.seal(scope, string(raw[sealLength:]))) {
		return "", l.Invalid.Errorf("The pagination token was not issued for this listing.")
	}
	return string(raw[sealLength:]), nil
}

// Page sorts items by their unique keys, and returns the requested page, which is never nil,
// and the token of the next, which is "" after the last.
func Page[T any](scope Scope, l Listing, items []T, key func(T) string) (page []T, next string, err error) {
	after, err := l.After(scope)
	if err != nil {
		return nil, "", err
	}
	page = make([]T, 0, len(items))
	for _, item := range items {
		if l.Token == "" || key(item) > after {
			page = append(page, item)
		}
	}
	slices.SortFunc(page, func(a, b T) int { return strings.Compare(key(a), key(b)) })
	if len(page) <= l.Limit {
		return page, "", nil
	}
	last := key(page[l.Limit-1])
	return page[:l.Limit], base64.RawURLEncoding.EncodeToString(append(l.seal(scope, last), last...)), nil
}

// seal needs no secret: a forged token can only skip rows that its caller may list anyway.
func (l Listing) seal(scope Scope, key string) []byte {
	sum := sha256.Sum256([]byte(scope.String() + "\x00" + l.Name + "\x00" + key))
	return sum[:sealLength]
}
