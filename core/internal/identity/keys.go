package identity

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rsa"
	"crypto/sha256"
	_ "crypto/sha512" // ES384 and ES512 hash with it.
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"encoding/json"
	"math/big"
	"slices"

	"k8s.io/utils/lru"

	"github.com/kubepen/kubepen/core/internal/host"
	"github.com/kubepen/kubepen/core/internal/store"
)

// The signatures of tokens are made with the standard library alone: go-jose would add to every visitor's download,
// and its ECDSA signatures are random, where these repeat under a seed.

// secretSetting is the store setting from which the cluster's own key is derived, from its first use on.
const secretSetting = "token-key"

var encoding = base64.RawURLEncoding

// jwk is a public key as discovery publishes it.
type jwk struct {
	Use       string `json:"use"`
	Type      string `json:"kty"`
	ID        string `json:"kid"`
	Curve     string `json:"crv,omitempty"`
	Algorithm string `json:"alg"`
	N         string `json:"n,omitempty"`
	E         string `json:"e,omitempty"`
	X         string `json:"x,omitempty"`
	Y         string `json:"y,omitempty"`

	hash crypto.Hash
	// width is the length of each of an ECDSA signature's two numbers.
	width int
}

// describe takes an RSA or an ECDSA key. Neither can fail to be encoded once it has been parsed.
func describe(public crypto.PublicKey) jwk {
	der, _ := x509.MarshalPKIXPublicKey(public)
	id := sha256.Sum256(der)
	key := jwk{Use: "sig", ID: encoding.EncodeToString(id[:]), hash: crypto.SHA256}
	switch public := public.(type) {
	case *rsa.PublicKey:
		key.Type, key.Algorithm = "RSA", "RS256"
		key.N, key.E = encoding.EncodeToString(public.N.Bytes()), encoding.EncodeToString(big.NewInt(int64(public.E)).Bytes())
	case *ecdsa.PublicKey:
		point, _ := public.Bytes()
		key.Type, key.Algorithm, key.Curve, key.width = "EC", "ES256", public.Params().Name, len(point)/2
		key.X, key.Y = encoding.EncodeToString(point[1:][:key.width]), encoding.EncodeToString(point[1:][key.width:])
		switch key.Curve {
		case "P-384":
			key.Algorithm, key.hash = "ES384", crypto.SHA384
		case "P-521":
			key.Algorithm, key.hash = "ES512", crypto.SHA512
		}
	}
	return key
}

func (k jwk) digest(content string) []byte {
	hash := k.hash.New()
	hash.Write([]byte(content))
	return hash.Sum(nil)
}

func deriveKey(secret string) (*ecdsa.PrivateKey, error) {
	scalar := sha256.Sum256([]byte(secret))
	scalar[0] >>= 1 // That keeps it below the curve's order.
	return ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar[:])
}

func signingKey(ctx context.Context) (crypto.Signer, error) {
	if key := host.Of(ctx).Accounts.SigningKey; key != nil {
		return key, nil
	}
	secret, err := ownSecret(ctx)
	if err != nil {
		return nil, err
	}
	return deriveKey(secret)
}

func ownSecret(ctx context.Context) (string, error) {
	return keep(ctx, secretSetting, func(tx *store.Tx) (string, error) { return string(tx.NewUID() + tx.NewUID()), nil })
}

func sign(ctx context.Context, claims any) (string, error) {
	private, err := signingKey(ctx)
	if err != nil {
		return "", err
	}
	return signWith(private, claims)
}

func signWith(private crypto.Signer, claims any) (string, error) {
	payload, err := json.Marshal(claims)
	if err != nil {
		return "", err
	}
	key := describe(private.Public())
	content := encoding.EncodeToString([]byte(`{"alg":"`+key.Algorithm+`","kid":"`+key.ID+`"}`)) + "." + encoding.EncodeToString(payload)
	signature, err := private.Sign(nil, key.digest(content), key.hash)
	if err == nil && key.Type == "EC" {
		var numbers struct{ R, S *big.Int }
		if _, err = asn1.Unmarshal(signature, &numbers); err == nil {
			signature = append(numbers.R.FillBytes(make([]byte, key.width)), numbers.S.FillBytes(make([]byte, key.width))...)
		}
	}
	return content + "." + encoding.EncodeToString(signature), err
}

// verified remembers the tokens that clusters' own keys signed. ECDSA would cost a browser milliseconds for each request.
var verified = lru.New(256)

// isSigned reports whether one of the cluster's keys signed a token's header and claims.
func isSigned(ctx context.Context, content, encodedSignature string) bool {
	signature, err := encoding.DecodeString(encodedSignature)
	if err != nil {
		return false
	}
	isSigner := func(public crypto.PublicKey) bool { return verifies(public, content, signature) }
	if keys := host.Of(ctx).Accounts.PublicKeys; len(keys) > 0 {
		return slices.ContainsFunc(keys, isSigner)
	}
	secret := store.ViewOf(ctx).Setting(secretSetting)
	if secret == "" {
		return false
	}
	// A stored cluster may have given out tokens that were signed with the secret itself, as HS256.
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(content))
	sum := mac.Sum(nil)
	proof := string(sum) + string(signature)
	if _, isKnown := verified.Get(proof); isKnown || hmac.Equal(sum, signature) {
		return true
	}
	if private, err := deriveKey(secret); err != nil || !isSigner(private.Public()) {
		return false
	}
	verified.Add(proof, nil)
	return true
}

func verifies(public crypto.PublicKey, content string, signature []byte) bool {
	key := describe(public)
	if public, isRSA := public.(*rsa.PublicKey); isRSA {
		return rsa.VerifyPKCS1v15(public, key.hash, key.digest(content), signature) == nil
	}
	return len(signature) == 2*key.width && ecdsa.Verify(public.(*ecdsa.PublicKey), key.digest(content),
		new(big.Int).SetBytes(signature[:key.width]), new(big.Int).SetBytes(signature[key.width:]))
}
