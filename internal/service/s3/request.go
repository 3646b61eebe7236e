package s3

import (
	"bytes"
	"context"
	"encoding/xml"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	maxKey = 1024
	// maxDocument bounds a body that is not an object's: it has room for 10,000 parts, or 1,000 of the longest keys.
	maxDocument = 4 << 20
	namespace   = "http://s3.amazonaws.com/doc/2006-03-01/"
)

var keyTooLong = api.Code{Name: "KeyTooLongError", Status: http.StatusBadRequest}

// request is one authenticated request.
type request struct {
	*Service
	api.Exchange
	ctx         context.Context
	w           http.ResponseWriter
	method      string
	header      http.Header
	query       url.Values
	length      int64 // of the body as it travels, or -1
	bucket, key string
}

func (s *Service) serve(w http.ResponseWriter, h *http.Request, x api.Exchange) error {
	r := &request{Service: s, Exchange: x, ctx: h.Context(), w: w, method: h.Method, header: h.Header.Clone(), query: h.URL.Query(), length: h.ContentLength}
	r.bucket, r.key = locate(h.Host, h.URL.Path, s.config.Hosts)
	for name, values := range r.query {
		// A presigner moves these headers to the query.
		if strings.HasPrefix(strings.ToLower(name), "x-amz-") {
			r.header.Set(name, values[0])
		}
	}
	op := r.operation()
	parameters := map[string]string{"Host": h.Host}
	for name, value := range map[string]string{"bucketName": r.bucket, "key": r.key} {
		if value != "" {
			parameters[name] = value[:min(len(value), maxKey)]
		}
	}
	x.Describe(op.name, r.method == http.MethodGet || r.method == http.MethodHead, parameters)
	if err := op.check(r); err != nil {
		return err
	}
	if err := checkKey(r.key); err != nil {
		return err
	}
	return op.serve(r)
}

// locate takes the bucket from the host if that is a name below one of the server's own or of AWS's, and otherwise from the path.
func locate(host, path string, own []string) (bucket, key string) {
	path = strings.TrimPrefix(path, "/")
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	if bucket = hostedBucket(strings.ToLower(host), own); bucket != "" {
		return bucket, path
	}
	bucket, key, _ = strings.Cut(path, "/")
	return bucket, key
}

func hostedBucket(host string, own []string) string {
	for _, name := range own {
		if name = strings.ToLower(name); host == name || host == "s3."+name {
			return ""
		} else if bucket, ok := strings.CutSuffix(host, "."+name); ok {
			return strings.TrimSuffix(bucket, ".s3")
		}
	}
	if i := strings.LastIndex(host, ".s3."); i > 0 && strings.HasSuffix(host, ".amazonaws.com") {
		return host[:i]
	}
	return ""
}

func (r *request) level() level {
	switch {
	case r.key != "":
		return onObject
	case r.bucket != "":
		return onBucket
	}
	return onService
}

func checkKey(key string) error {
	if len(key) > maxKey {
		return keyTooLong.Errorf("Your key is too long: it has %d bytes, and %d are allowed.", len(key), maxKey)
	}
	if !utf8.ValidString(key) || strings.ContainsRune(key, 0) {
		return api.InvalidParameter.Errorf("The key's %s.", store.ErrBadText)
	}
	return nil
}

// number reads a query parameter that is not negative.
func (r *request) number(name string, otherwise int) (int, error) {
	if !r.query.Has(name) {
		return otherwise, nil
	}
	n, err := strconv.ParseUint(r.query.Get(name), 10, 31)
	if err != nil {
		return 0, api.InvalidParameter.Errorf("Provided %s not an integer or within integer range.", name)
	}
	return int(n), nil
}

// only refuses a header that has another value than the one that is built.
func (r *request) only(name, value string) error {
	if sent := r.header.Get(name); sent != "" && !strings.EqualFold(sent, value) {
		return api.NotBuilt("%s: %.100s, only %s", name, sent, value)
	}
	return nil
}

// document reads a small body, and checks it against any checksum that came with it.
func (r *request) document() ([]byte, error) {
	d, err := r.newDigest("")
	if err != nil {
		return nil, err
	}
	text, err := readDocument(io.TeeReader(r.Body(), d))
	if err != nil {
		return nil, err
	}
	return text, r.verify(d)
}

func readDocument(body io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(body, maxDocument+1))
	if len(text) > maxDocument {
		return nil, entityTooLarge.Errorf("The request's body is larger than %d bytes.", maxDocument)
	}
	return bytes.TrimPrefix(text, []byte("\uFEFF")), err
}

func (r *request) readXML(into any) error {
	text, err := r.document()
	if err != nil {
		return err
	}
	return parseXML(text, into)
}

// maxMarkup bounds a document's elements, attributes and depth at once. 10,000 parts with checksums need 100,000.
const maxMarkup = 120_000

func parseXML(text []byte, into any) error {
	if bytes.Count(text, []byte("<"))+bytes.Count(text, []byte(`"`))+bytes.Count(text, []byte("'")) > maxMarkup {
		return malformedXML.Errorf("The XML you provided has more than %d tags and quotation marks.", maxMarkup)
	}
	if err := xml.Unmarshal(text, into); err != nil {
		return malformedXML.Errorf("The XML you provided was not well-formed or did not validate against our published schema: %.200s.", err)
	}
	return nil
}

// element is one that a document's struct has no field for.
type element struct {
	XMLName xml.Name
	Text    string `xml:",chardata"`
}

func refuseElements(others []element) error {
	if len(others) > 0 {
		return api.NotBuilt("the element %.100s", others[0].XMLName.Local)
	}
	return nil
}

func (r *request) reply(root string, document any) error {
	text := bytes.NewBufferString(xml.Header)
	if err := xml.NewEncoder(text).EncodeElement(document, xml.StartElement{Name: xml.Name{Space: namespace, Local: root}}); err != nil {
		return err
	}
	r.send("application/xml", text.Bytes())
	return nil
}

func (r *request) send(contentType string, text []byte) {
	r.w.Header().Set("Content-Type", contentType)
	r.w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	_, _ = r.w.Write(text) // fails only if the client has gone
}

// noContent ends a request whose command has no result.
func (r *request) noContent(err error) error {
	if err == nil {
		r.w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }
