package ecr

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/ecrname"
)

const tokenLife = 12 * time.Hour

// token is what a registry password says. It grants nothing by itself: each request is
// decided by the policies that the key's holder has at that moment.
type token struct {
	AccessKeyID string    `json:"key"`
	Region      string    `json:"region"`
	Issued      time.Time `json:"issued"`
}

func (t token) expires() time.Time { return t.Issued.Add(tokenLife) }

func (s *Service) seal(payload string) string {
	mac := hmac.New(sha256.New, s.tokenKey)
	mac.Write([]byte(payload))
	return payload + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func (s *Service) readToken(user, password string) (t token, err error) {
	if user == ecrname.RefusedUser {
		// With no explanation, this leaves the refusal of GetAuthorizationToken as the latest denial.
		return t, api.Denied(fmt.Sprintf("The node got no authorization token: %.1000s", password), "")
	}
	payload, _, _ := strings.Cut(password, ".")
	if user != ecrname.User || !hmac.Equal([]byte(s.seal(payload)), []byte(password)) {
		return t, api.Denied("Your authorization token is invalid.",
			"The registry takes the user name AWS, and a password that `aws ecr get-login-password` got from this server.")
	}
	text, err := base64.RawURLEncoding.DecodeString(payload)
	if err == nil {
		err = json.Unmarshal(text, &t)
	}
	return t, err
}

func (t token) checkFresh(now time.Time) error {
	if now.Before(t.expires()) {
		return nil
	}
	return api.Denied("Your authorization token has expired. Reauthenticate and try again.",
		fmt.Sprintf("The registry password of access key %s expired at %s. By the service clock it is now %s.",
			t.AccessKeyID, t.expires().Format(time.RFC3339), now.Format(time.RFC3339)))
}

type authorizationInput struct{ RegistryIDs []string }

type authorizationData struct {
	AuthorizationToken string
	ExpiresAt          time.Time
	ProxyEndpoint      string
}

type authorizationOutput struct{ AuthorizationData []authorizationData }

func (s *Service) getAuthorizationToken(c *api.Call, in authorizationInput) (out authorizationOutput, err error) {
	if err := c.Authorize("ecr:GetAuthorizationToken", "*"); err != nil {
		return out, err
	}
	if len(in.RegistryIDs) > 10 {
		return out, invalid("registryIds", "must have at most 10 members")
	}
	for _, id := range in.RegistryIDs {
		if !accountSyntax.MatchString(id) {
			return out, invalid("registryIds", "each must be an account's 12 digits")
		}
	}
	t := token{c.Caller.AccessKeyID, c.Scope.Region, c.Now}
	text, err := json.Marshal(t)
	if err != nil {
		return out, err
	}
	login := ecrname.User + ":" + s.seal(base64.RawURLEncoding.EncodeToString(text))
	data := authorizationData{base64.StdEncoding.EncodeToString([]byte(login)), t.expires(), "https://" + s.config.Address}
	// One token serves every registry of the Region, but the reply has an entry for each that was named.
	for range max(1, len(in.RegistryIDs)) {
		out.AuthorizationData = append(out.AuthorizationData, data)
	}
	return out, nil
}
