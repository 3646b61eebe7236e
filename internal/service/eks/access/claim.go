package access

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

type claimKind string

const (
	epochClaim      claimKind = "epoch"        // the value is an executor's epoch
	keyClaim        claimKind = "key"          // an access key id
	oidcClaim       claimKind = "oidc"         // a provider's ARN
	oidcMasterClaim claimKind = "oidc-masters" // the same, for a token that names system:masters
)

// claim is what a token proved. It travels from the token webhook to the authorizer in the user's
// extra, and names something that the authorizer looks up again on every request.
type claim struct {
	kind  claimKind
	value string
}

// seal binds the claim to a cluster and a username. The API server lets nobody act under an extra
// of ours, but anyone who may post a SubjectAccessReview can ask about one. With the seal, an
// invented extra learns nothing and leaves no denial in another's name.
func (c claim) seal(secret []byte, username string) string {
	text := string(c.kind) + ":" + c.value
	mac := hmac.New(sha256.New, secret)
	// The prefix keeps a seal from ever being the signature of a bearer token, which has the same key.
	mac.Write([]byte("identity\x00" + text + "\x00" + username))
	return hex.EncodeToString(mac.Sum(nil)[:16]) + ":" + text
}

func unseal(secret []byte, username string, extra []string) (claim, bool) {
	if len(extra) != 1 {
		return claim{}, false
	}
	_, text, _ := strings.Cut(extra[0], ":")
	kind, value, _ := strings.Cut(text, ":")
	c := claim{claimKind(kind), value}
	return c, hmac.Equal([]byte(extra[0]), []byte(c.seal(secret, username)))
}
