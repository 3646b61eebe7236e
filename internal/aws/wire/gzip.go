package wire

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strings"
)

// MaxInflated is the size of the largest request body once its compression is undone.
const MaxInflated = 8 << 20

// Inflate undoes the gzip with which the SDKs compress a few operations' large requests.
// Its error is a *RequestError.
func Inflate(r *http.Request, body []byte) ([]byte, error) {
	if !strings.EqualFold(r.Header.Get("Content-Encoding"), "gzip") {
		return body, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(body))
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(reader, MaxInflated+1))
	}
	if err != nil {
		return nil, refuse(Malformed, "The request body", "is not valid gzip: %v", err)
	}
	if len(body) > MaxInflated {
		return nil, refuse(Invalid, "The request body", "inflates to more than %d bytes", MaxInflated)
	}
	return body, nil
}
