package imds

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/kube/worker/nodetoken"
)

const (
	tokenPath   = "/api/token"
	tokenHeader = "X-Aws-Ec2-Metadata-Token"
	ttlHeader   = "X-Aws-Ec2-Metadata-Token-Ttl-Seconds"
	maxTTL      = 6 * 60 * 60
)

type service struct {
	instance Instance
	tree     tree
	// session is asked every time. A kept session could have expired by the server's clock, which an operator can advance.
	session  func(context.Context) (nodetoken.Credentials, error)
	tokenKey []byte
}

func newService(instance Instance, session func(context.Context) (nodetoken.Credentials, error)) *service {
	return &service{instance, treeOf(instance), session, []byte(rand.Text())}
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Server", "EC2ws")
	w.Header().Set("Content-Type", "text/plain")
	path, known := cutVersion(r.URL.Path)
	switch token := r.Header.Get(tokenHeader); {
	case s.instance.Disabled:
		refuse(w, http.StatusForbidden)
	case path == tokenPath && r.Method == http.MethodPut:
		s.issueToken(w, r)
	case path == tokenPath || r.Method != http.MethodGet && r.Method != http.MethodHead:
		refuse(w, http.StatusMethodNotAllowed)
	case !s.valid(token, time.Now()) && (token != "" || !s.instance.TokensOptional):
		refuse(w, http.StatusUnauthorized)
	case !known:
		refuse(w, http.StatusNotFound)
	default:
		s.read(w, r, strings.TrimSuffix(path, "/"))
	}
}

// cutVersion removes "/latest" or a dated version, all of which mean the same here.
func cutVersion(path string) (rest string, known bool) {
	version, rest, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	_, err := time.Parse(time.DateOnly, version)
	return "/" + rest, version == "latest" || err == nil
}

func (s *service) issueToken(w http.ResponseWriter, r *http.Request) {
	ttl, err := strconv.Atoi(r.Header.Get(ttlHeader))
	switch {
	case r.Header.Get("X-Forwarded-For") != "": // a proxy must not get a token for its client
		refuse(w, http.StatusForbidden)
	case err != nil || ttl < 1 || ttl > maxTTL:
		refuse(w, http.StatusBadRequest)
	case limitHops(r, s.instance.HopLimit) != nil:
		refuse(w, http.StatusInternalServerError)
	default:
		w.Header().Set(ttlHeader, strconv.Itoa(ttl))
		_, _ = io.WriteString(w, s.token(time.Now().Add(time.Duration(ttl)*time.Second).UnixMilli()))
	}
}

// token carries its own expiry, so the service keeps nothing for it.
func (s *service) token(expiry int64) string {
	raw := binary.BigEndian.AppendUint64(nil, uint64(expiry))
	mac := hmac.New(sha256.New, s.tokenKey)
	mac.Write(raw)
	return base64.URLEncoding.EncodeToString(mac.Sum(raw))
}

func (s *service) valid(token string, now time.Time) bool {
	raw, err := base64.URLEncoding.DecodeString(token)
	if err != nil || len(raw) < 8 {
		return false
	}
	expiry := int64(binary.BigEndian.Uint64(raw))
	return hmac.Equal([]byte(token), []byte(s.token(expiry))) && now.UnixMilli() < expiry
}

func (s *service) read(w http.ResponseWriter, r *http.Request, path string) {
	content := s.tree
	if strings.HasPrefix(path, rolesPath) {
		session, err := s.session(r.Context())
		if err != nil {
			slog.Warn("the instance has no credentials", "error", err)
			refuse(w, http.StatusNotFound)
			return
		}
		content = treeOfRole(session, time.Now())
	}
	text, found := content.lookUp(path)
	if !found {
		refuse(w, http.StatusNotFound)
		return
	}
	_, _ = io.WriteString(w, text)
}

func refuse(w http.ResponseWriter, status int) { http.Error(w, http.StatusText(status), status) }
