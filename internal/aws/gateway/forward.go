package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/sigv4"
)

var (
	signingName = regexp.MustCompile(`^[a-z0-9][a-zA-Z0-9-]{0,63}$`)

	forwardFailed = api.Code{Name: "ServiceUnavailable", Status: http.StatusBadGateway}

	// forwardTransport has no proxy, and a transport follows no redirect, so it dials only what it is given.
	forwardTransport = &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout:     time.Minute,
		MaxIdleConnsPerHost: 32,
		DisableCompression:  true, // some services send a checksum of the body as it travels
	}
)

// Forwards says where the calls for other services go, by the name that their signatures carry.
type Forwards map[string]*url.URL

// ParseForwards reads pairs of the form SERVICE=URL.
func ParseForwards(pairs []string) (Forwards, error) {
	forwards := Forwards{}
	for _, pair := range pairs {
		name, address, found := strings.Cut(pair, "=")
		if !found || !signingName.MatchString(name) {
			return nil, errors.New("--forward takes SERVICE=URL, with the service named as in a signature, such as dynamodb=http://127.0.0.1:8000")
		}
		u, err := url.Parse(strings.TrimSuffix(address, "/"))
		if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || *u != (url.URL{Scheme: u.Scheme, Host: u.Host}) {
			return nil, fmt.Errorf("--forward %s: the URL must be http://HOST[:PORT] or https://HOST[:PORT], with nothing else", name)
		}
		if forwards[name] != nil {
			return nil, fmt.Errorf("--forward names %s twice", name)
		}
		forwards[name] = u
	}
	return forwards, nil
}

// forwarded returns where the request should go, or nil if it is the gateway's own.
func (x *exchange) forwarded() *url.URL {
	if len(x.config.Forwards) == 0 {
		return nil
	}
	signature, err := sigv4.Parse(x.http)
	if err != nil || x.config.Forwards[signature.Service] == nil {
		return nil
	}
	x.signature, x.record.Forwarded = signature, true
	x.record.Service, x.record.AccessKeyID, x.record.Operation = signature.Service, signature.AccessKeyID, guessOperation(x.http)
	return x.config.Forwards[signature.Service]
}

// guessOperation does what it can without the service's schemas. It leaves out the path, which is the caller's data.
func guessOperation(r *http.Request) string {
	target := r.Header.Get("X-Amz-Target")
	return cmp.Or(target[strings.LastIndexByte(target, '.')+1:], r.URL.Query().Get("Action"), r.Method)
}

// forward passes an authenticated request on as it came. No policy is read, since
// Slipway does not know which action and resource the request stands for.
func (x *exchange) forward(w http.ResponseWriter, target *url.URL) {
	// The proxy panics to cut a reply short, and the call has been made all the same.
	defer func() { x.config.Journal.Queue(x.record) }()
	if err := x.admit(); err != nil {
		x.refuseForward(w, err)
		return
	}
	body, err := x.verifiedBody(w)
	if err != nil {
		x.refuseForward(w, err)
		return
	}
	defer body.Close() //nolint:errcheck // read only
	proxy := httputil.ReverseProxy{
		Transport: forwardTransport,
		ErrorLog:  slog.NewLogLogger(x.config.Log.Handler(), slog.LevelDebug),
		Rewrite: func(p *httputil.ProxyRequest) {
			// Host stays, so that the URLs that an emulator makes from it lead back through Slipway.
			p.Out.URL.Scheme, p.Out.URL.Host, p.Out.URL.RawQuery = target.Scheme, target.Host, p.In.URL.RawQuery
			if p.Out.Body != nil {
				p.Out.Body = body
			}
			// An upgraded connection would carry further requests that nobody has checked.
			p.Out.Header.Del("Connection")
			p.Out.Header.Del("Upgrade")
		},
		ModifyResponse: func(r *http.Response) error {
			// A presigned URL can open an emulator's object as a page, which must not run with the console's origin.
			r.Header.Add("Content-Security-Policy", "sandbox")
			if r.StatusCode >= http.StatusBadRequest {
				x.record.ErrorCode, x.record.ErrorMessage = "HTTP"+strconv.Itoa(r.StatusCode), "The call was forwarded to "+target.String()+", which refused it."
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			x.refuseForward(w, cmp.Or(refusalOf(body), forwardFailed.Errorf("Slipway forwards %s to %s, which did not answer: %v", x.record.Service, target, err)))
		},
	}
	proxy.ServeHTTP(w, x.http)
}

func (x *exchange) refuseForward(w http.ResponseWriter, err error) {
	fault := x.noteRefusal(err)
	if x.signature.Service == sigv4.S3 {
		writeS3Fault(w, x.record.RequestID, fault)
	} else {
		x.protocol.WriteFault(w, x.record.RequestID, fault)
	}
}
