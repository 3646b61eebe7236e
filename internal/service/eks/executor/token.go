package executor

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
)

// TokenPrefix starts the bearer tokens with which Slipway itself calls a cluster.
const TokenPrefix = "slipway-v1."

// ObserverEpoch marks the user with which any server may read a cluster and ask it for
// access reviews. It needs no lease and may change nothing.
const ObserverEpoch = 0

// Token is the bearer token of an epoch in the cluster with this secret.
func Token(secret []byte, epoch int64) string {
	claim := TokenPrefix + strconv.FormatInt(epoch, 10)
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(claim))
	return claim + "." + hex.EncodeToString(mac.Sum(nil))
}

// ParseToken returns the epoch of a token that was made with this secret. Whether that
// epoch is current is for the authorizer to check, on every request.
func ParseToken(secret []byte, token string) (epoch int64, ok bool) {
	number, _, _ := strings.Cut(strings.TrimPrefix(token, TokenPrefix), ".")
	epoch, err := strconv.ParseInt(number, 10, 64)
	return epoch, err == nil && hmac.Equal([]byte(token), []byte(Token(secret, epoch)))
}
