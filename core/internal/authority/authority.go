// Package authority owns making certificate authorities, and the certificates of servers and users.
// Their keys are ECDSA, because an RSA key would take longer to make than a cluster does.
package authority

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"time"
)

// Authority is a self-signed certificate and its key.
type Authority struct {
	Certificate *x509.Certificate
	Key         crypto.Signer
}

// New returns an authority that is valid at any time to which a cluster's clock can be set.
func New(name string) (*Authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
		KeyUsage: x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	return &Authority{certificate, key}, err
}

// Parse reads an authority's PEM certificate and key, as Encode gives them, from one text.
func Parse(text []byte) (*Authority, error) {
	first, rest := pem.Decode(text)
	second, _ := pem.Decode(rest)
	if first == nil || second == nil {
		return nil, errors.New("the cluster's certificate authority is not a certificate and a key")
	}
	certificate, certificateErr := x509.ParseCertificate(first.Bytes)
	key, keyErr := x509.ParseECPrivateKey(second.Bytes)
	return &Authority{certificate, key}, errors.Join(certificateErr, keyErr)
}

// Encode returns the authority's certificate and key as PEM.
func (a *Authority) Encode() (certificate, key []byte, err error) {
	return encode(a.Certificate.Raw, a.Key.(*ecdsa.PrivateKey))
}

// Issue makes a key and signs a certificate for it, which is valid for a year by the wall clock.
// The template has the names and the extended key usage. Both results are PEM.
func (a *Authority) Issue(template *x509.Certificate) (certificate, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	template.KeyUsage = x509.KeyUsageDigitalSignature
	der, err := x509.CreateCertificate(rand.Reader, template, a.Certificate, private.Public(), a.Key)
	if err != nil {
		return nil, nil, err
	}
	return encode(der, private)
}

func encode(der []byte, private *ecdsa.PrivateKey) (certificate, key []byte, err error) {
	keyDER, err := x509.MarshalECPrivateKey(private)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}), err
}
