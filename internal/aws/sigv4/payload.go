package sigv4

import (
	"bufio"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"net/http"
	"strconv"
	"strings"
)

const (
	maxTrailers      = 8
	trailerSignature = "x-amz-trailer-signature"
)

// Payload reads the body of a request to S3, without any aws-chunked framing. It passes bytes on before
// they are proved, so a reader may keep them only after io.EOF. A wrong body ends in an *Error.
type Payload struct {
	// Trailer is filled in by the end of the body.
	Trailer http.Header

	source *bufio.Reader
	hash   hash.Hash // of the whole body or the current chunk; nil if that is not signed
	want   string    // the body's hash, or the current chunk's signature
	ended  error

	chunked  bool
	left     int64 // in the current chunk
	expected int64 // of the decoded body, yet to be announced by a chunk
	trailers bool

	signature *Signature
	key       []byte
	previous  string // each chunk's signature covers the one before
}

// OpenPayload begins to read a body in the form that its signer claimed in X-Amz-Content-Sha256.
func (s *Signature) OpenPayload(h http.Header, claimed string, body io.Reader, secret string) (*Payload, error) {
	p := &Payload{Trailer: http.Header{}, source: bufio.NewReader(body), signature: s, previous: s.digest}
	switch claimed {
	case "UNSIGNED-PAYLOAD":
		return p, nil
	case "STREAMING-UNSIGNED-PAYLOAD-TRAILER":
	case "STREAMING-AWS4-HMAC-SHA256-PAYLOAD", "STREAMING-AWS4-HMAC-SHA256-PAYLOAD-TRAILER":
		p.hash, p.key = sha256.New(), s.signingKey(secret)
	default:
		if raw, err := hex.DecodeString(claimed); err != nil || len(raw) != sha256.Size {
			return nil, refuse(Incomplete, "The header x-amz-content-sha256 must be UNSIGNED-PAYLOAD, STREAMING-UNSIGNED-PAYLOAD-TRAILER, "+
				"STREAMING-AWS4-HMAC-SHA256-PAYLOAD, STREAMING-AWS4-HMAC-SHA256-PAYLOAD-TRAILER or a valid sha256 value.")
		}
		p.hash, p.want = sha256.New(), strings.ToLower(claimed)
		return p, nil
	}
	length, err := strconv.ParseUint(h.Get("X-Amz-Decoded-Content-Length"), 10, 63)
	if err != nil {
		return nil, refuse(Incomplete, "An aws-chunked body needs its length in the header x-amz-decoded-content-length.")
	}
	p.chunked, p.expected, p.trailers = true, int64(length), strings.HasSuffix(claimed, "-TRAILER")
	return p, nil
}

func (p *Payload) Read(b []byte) (n int, err error) {
	switch {
	case p.ended != nil:
	case p.chunked:
		n, p.ended = p.readChunked(b)
	default:
		n, p.ended = p.readHashing(b)
		if errors.Is(p.ended, io.EOF) && p.hash != nil && p.sum() != p.want {
			p.ended = refuse(BadPayload, "The provided 'x-amz-content-sha256' header does not match what was computed.")
		}
	}
	return n, p.ended
}

func (p *Payload) readHashing(b []byte) (int, error) {
	n, err := p.source.Read(b)
	if p.hash != nil {
		p.hash.Write(b[:n])
	}
	return n, err
}

func (p *Payload) sum() string { return hex.EncodeToString(p.hash.Sum(nil)) }

func (p *Payload) readChunked(b []byte) (int, error) {
	if p.left == 0 {
		if err := p.beginChunk(); err != nil {
			return 0, err
		}
		if p.left == 0 {
			return 0, p.finish()
		}
	}
	n, err := p.readHashing(b[:min(int64(len(b)), p.left)])
	if p.left -= int64(n); err != nil || p.left > 0 {
		return n, cutShort(err)
	}
	if line, err := p.line(); err != nil {
		return n, cutShort(err)
	} else if line != "" {
		return n, refuse(BadFraming, "A chunk of the body is longer than it says.")
	}
	return n, p.proveChunk()
}

func (p *Payload) beginChunk() error {
	line, err := p.line()
	if err != nil {
		return cutShort(err)
	}
	digits, signature, _ := strings.Cut(line, ";chunk-signature=")
	size, err := strconv.ParseUint(digits, 16, 63)
	if err != nil {
		return refuse(BadFraming, "A chunk of the body does not begin with its size.")
	}
	p.left, p.want = int64(size), signature
	if p.expected -= p.left; p.expected < 0 || p.left == 0 && p.expected > 0 {
		return refuse(BadFraming, "The body does not have the number of bytes specified by x-amz-decoded-content-length.")
	}
	return nil
}

func (p *Payload) proveChunk() error {
	if p.key == nil {
		return nil
	}
	defer p.hash.Reset()
	return p.prove(p.want, algorithm+"-PAYLOAD", p.previous, hashHex(nil), p.sum())
}

func (p *Payload) prove(sent, scheme string, lines ...string) error {
	p.previous = p.signature.signLines(p.key, scheme, lines...)
	if !hmac.Equal([]byte(p.previous), []byte(sent)) {
		return refuse(Mismatch, "The signature of a chunk or of the trailer does not match the signature we calculated.")
	}
	return nil
}

// finish reads what follows the empty last chunk, and returns io.EOF if all is well.
func (p *Payload) finish() error {
	if err := p.proveChunk(); err != nil {
		return err
	}
	var signed strings.Builder
	// Some clients put a blank line before the trailer's signature, so only the body's end ends the trailer.
	for count := 0; ; count++ {
		line, err := p.line()
		name, value, found := strings.Cut(line, ":")
		name, value = strings.ToLower(name), strings.TrimSpace(value)
		switch {
		case errors.Is(err, io.EOF) && line == "":
			return p.proveTrailer(signed.String())
		case err != nil:
			return cutShort(err)
		case count == maxTrailers, line != "" && (!found || !p.trailers):
			return refuse(BadFraming, "What follows the body's last chunk is not a trailer.")
		case line == "":
			continue
		case name != trailerSignature:
			signed.WriteString(name + ":" + value + "\n")
		}
		p.Trailer.Set(name, value)
	}
}

func (p *Payload) proveTrailer(text string) error {
	if p.key != nil && p.trailers {
		if err := p.prove(p.Trailer.Get(trailerSignature), algorithm+"-TRAILER", p.previous, hashHex([]byte(text))); err != nil {
			return err
		}
	}
	return io.EOF
}

func (p *Payload) line() (string, error) {
	line, err := p.source.ReadSlice('\n')
	return strings.TrimRight(string(line), "\r\n"), err
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, bufio.ErrBufferFull) {
		return refuse(BadFraming, "The aws-chunked body ends early, or has a line that does not end.")
	}
	return err
}
