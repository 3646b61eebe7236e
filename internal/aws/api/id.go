package api

import (
	"crypto/rand"
	"encoding/hex"
)

// RandomHex returns n random lower-case hexadecimal digits, as in most of AWS's ids.
func RandomHex(n int) string {
	raw := make([]byte, (n+1)/2)
	rand.Read(raw) //nolint:errcheck // it never fails
	return hex.EncodeToString(raw)[:n]
}
