package sigv4

import (
	"cmp"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
)

func (s *Signature) canonicalRequest(r *http.Request, signedPath, query, payloadHash string) string {
	var b strings.Builder
	b.WriteString(r.Method + "\n" + signedPath + "\n" + query + "\n")
	for _, name := range s.SignedHeaders {
		b.WriteString(name + ":" + headerValue(r, name) + "\n")
	}
	b.WriteString("\n" + strings.Join(s.SignedHeaders, ";") + "\n" + payloadHash)
	return b.String()
}

// signedPaths returns the paths that a client may have signed: botocore drops
// dot segments and doubled slashes first, and the Go SDK does not. Both escape
// the path a second time, except for S3.
func (s *Signature) signedPaths(u *url.URL) []string {
	sent := cmp.Or(u.EscapedPath(), "/")
	if s.Service == S3 {
		return []string{sent}
	}
	clean := path.Clean(sent)
	if clean != "/" && strings.HasSuffix(sent, "/") {
		clean += "/"
	}
	return slices.Compact([]string{escape(sent, "/"), escape(clean, "/")})
}

// signedQueries returns the query strings that a client may have signed: the
// specification sorts after escaping, and the Go SDK before.
func (s *Signature) signedQueries(u *url.URL) ([]string, error) {
	values, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, refuse(Incomplete, "The query string is malformed: %v.", err)
	}
	if s.Presigned {
		values.Del("X-Amz-Signature")
	}
	var plain, escaped [][2]string
	for name, list := range values {
		for _, value := range list {
			plain = append(plain, [2]string{name, value})
		}
	}
	sortPairs(plain)
	for _, p := range plain {
		escaped = append(escaped, [2]string{escape(p[0], ""), escape(p[1], "")})
	}
	sortedFirst := joinPairs(escaped)
	sortPairs(escaped)
	return slices.Compact([]string{joinPairs(escaped), sortedFirst}), nil
}

func sortPairs(pairs [][2]string) {
	slices.SortFunc(pairs, func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
}

func joinPairs(pairs [][2]string) string {
	joined := make([]string, len(pairs))
	for i, p := range pairs {
		joined[i] = p[0] + "=" + p[1]
	}
	return strings.Join(joined, "&")
}

// headerValue also finds the headers that net/http moves out of the header map.
func headerValue(r *http.Request, name string) string {
	values := r.Header.Values(name)
	switch {
	case name == "host":
		return cmp.Or(r.Host, r.URL.Host)
	case name == "content-length" && len(values) == 0:
		return strconv.FormatInt(r.ContentLength, 10)
	case name == "transfer-encoding" && len(values) == 0:
		values = r.TransferEncoding
	}
	trimmed := make([]string, len(values))
	for i, v := range values {
		words := strings.FieldsFunc(strings.TrimSpace(v), func(c rune) bool { return c == ' ' })
		trimmed[i] = strings.Join(words, " ")
	}
	return strings.Join(trimmed, ",")
}

// escape percent-encodes all but RFC 3986's unreserved bytes and those in keep.
func escape(s, keep string) string {
	const digits = "0123456789ABCDEF"
	b := make([]byte, 0, len(s))
	for _, c := range []byte(s) {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9',
			c == '-', c == '.', c == '_', c == '~', strings.IndexByte(keep, c) >= 0:
			b = append(b, c)
		default:
			b = append(b, '%', digits[c>>4], digits[c&15])
		}
	}
	return string(b)
}
