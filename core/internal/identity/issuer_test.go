package identity_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"math/big"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kubepen/kubepen/core"
)

func fromBase64(t *testing.T, text string) []byte {
	t.Helper()
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func fromJSON[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestPublishedKeyChecksAToken(t *testing.T) {
	c := start(t, core.Options{})
	// A verifier may fetch the keys before any token exists.
	keys := fromJSON[struct{ Keys []map[string]string }](t, c.expect(http.StatusOK, "admin", http.MethodGet, "/openid/v1/jwks", "")).Keys
	token := c.newRobot(`{}`)
	configuration := fromJSON[map[string]any](t, c.expect(http.StatusOK, token, http.MethodGet, "/.well-known/openid-configuration", ""))
	if configuration["issuer"] != "https://kubernetes.default.svc" || configuration["jwks_uri"] != "https://kubernetes.default.svc/openid/v1/jwks" {
		t.Errorf("discovery gives %v", configuration)
	}
	parts := strings.Split(token, ".")
	header := fromJSON[map[string]string](t, string(fromBase64(t, parts[0])))
	if len(keys) != 1 || header["alg"] != "ES256" || header["kid"] != keys[0]["kid"] || keys[0]["crv"] != "P-256" {
		t.Fatalf("the token has %v, and the keys are %v", header, keys)
	}
	public, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), slices.Concat([]byte{4}, fromBase64(t, keys[0]["x"]), fromBase64(t, keys[0]["y"])))
	if err != nil {
		t.Fatal(err)
	}
	digest, signature := sha256.Sum256([]byte(parts[0]+"."+parts[1])), fromBase64(t, parts[2])
	if !ecdsa.Verify(public, digest[:], new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:])) {
		t.Error("the published key did not sign the token")
	}
}

func TestStoredClusterTakesItsHS256Tokens(t *testing.T) {
	kept := journal{}
	c := start(t, core.Options{Journal: kept})
	content := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"HS256","typ":"JWT"}`)) + "." + strings.Split(c.newRobot(`{}`), ".")[1]
	c.api.Close()
	signedWith := func(secret string) string {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte(content))
		return content + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
	}
	secret := fromJSON[struct{ Settings map[string]string }](t, string(kept["cluster"])).Settings["token-key"]
	c = start(t, core.Options{Journal: kept})
	c.accepts(signedWith(secret))
	c.refuses(signedWith(""), "cryptographic")
}
