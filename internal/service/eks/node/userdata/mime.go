package userdata

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"regexp"
	"slices"
	"strings"
)

const (
	configMediaType = "application/node.eks.aws"
	scriptMediaType = "text/x-shellscript"
	maxNesting      = 4
)

// part is one document of Amazon Linux's user data.
type part struct {
	mediaType, filename string
	body                []byte
}

func (p part) String() string {
	if p.filename != "" {
		return fmt.Sprintf("%.60s, %.100q", p.mediaType, p.filename)
	}
	return fmt.Sprintf("%.60s", p.mediaType)
}

var mimeHeader = regexp.MustCompile(`(?i)\A(?:[\w-]+:.*\n)*?(?:content-type|mime-version):`)

// partsOf splits a MIME document, and takes anything else for a single part.
func partsOf(text []byte) ([]part, error) {
	switch {
	case len(text) == 0:
		return nil, nil
	case !mimeHeader.Match(text):
		return []part{{mediaType: sniff(text), body: text}}, nil
	}
	message, err := mail.ReadMessage(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("reading its MIME headers: %w", err)
	}
	return readEntity(message.Header, message.Body, "", 0)
}

// sniff tells a document's type from its first line, as cloud-init does.
func sniff(text []byte) string {
	switch {
	case bytes.HasPrefix(text, []byte("#!")):
		return scriptMediaType
	case bytes.HasPrefix(text, []byte("#cloud-config")):
		return "text/cloud-config"
	case bytes.Contains(text, []byte(configKind)):
		return configMediaType
	}
	return "text/plain"
}

func readEntity(header mail.Header, body io.Reader, filename string, depth int) ([]part, error) {
	mediaType, params, err := mime.ParseMediaType(cmp.Or(header.Get("Content-Type"), "text/plain"))
	if err != nil {
		return nil, fmt.Errorf("reading the Content-Type %.100q: %w", header.Get("Content-Type"), err)
	}
	if strings.HasPrefix(mediaType, "multipart/") {
		return readMultipart(multipart.NewReader(body, params["boundary"]), depth+1)
	}
	if strings.EqualFold(header.Get("Content-Transfer-Encoding"), "base64") {
		body = base64.NewDecoder(base64.StdEncoding, body)
	}
	raw, err := io.ReadAll(body)
	if err != nil {
		return nil, fmt.Errorf("reading a part of type %.60s: %w", mediaType, err)
	}
	text, err := plain(raw)
	if len(text) == 0 {
		return nil, err
	}
	if strings.HasSuffix(mediaType, "gzip") {
		mediaType = sniff(text)
	}
	return []part{{mediaType, filename, text}}, nil
}

func readMultipart(r *multipart.Reader, depth int) (parts []part, err error) {
	if depth > maxNesting {
		return nil, fmt.Errorf("its MIME parts are nested more than %d deep", maxNesting)
	}
	for size := 0; size <= maxExpanded; {
		next, err := r.NextPart()
		if err == io.EOF { //nolint:errorlint // a truncated document gives a wrapped EOF
			return parts, nil
		}
		if err != nil {
			return nil, fmt.Errorf("reading its MIME parts: %w", err)
		}
		inner, err := readEntity(mail.Header(next.Header), next, next.FileName(), depth)
		if err != nil {
			return nil, err
		}
		for _, p := range inner {
			parts, size = append(parts, p), size+len(p.body)
		}
		if len(parts) > maxParts {
			return nil, fmt.Errorf("it has more than %d MIME parts", maxParts)
		}
	}
	return nil, fmt.Errorf("it expands to more than %d bytes", maxExpanded)
}

// joinParts writes a MIME document. The same parts always give the same bytes.
func joinParts(parts []part) []byte {
	boundary := "//"
	for slices.ContainsFunc(parts, func(p part) bool { return bytes.Contains(p.body, []byte("--"+boundary)) }) {
		boundary = fmt.Sprintf("%.12x", sha256.Sum256([]byte(boundary)))
	}
	text := fmt.Appendf(nil, "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=%q\n\n", boundary)
	for _, p := range parts {
		text = fmt.Appendf(text, "--%s\nContent-Type: %s\n", boundary, p.mediaType)
		if p.filename != "" {
			text = fmt.Appendf(text, "Content-Disposition: %s\n", mime.FormatMediaType("attachment", map[string]string{"filename": p.filename}))
		}
		text = fmt.Appendf(text, "\n%s\n", p.body)
	}
	return fmt.Appendf(text, "--%s--\n", boundary)
}
