package store

import (
	"crypto/rand"
	"crypto/sha256"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// A Secret's earlier versions are stored without their values, and again whole, sealed with a random key. That key is a
// record of its own, which the commit that deletes the Secret deletes too. So no record of history has to be found.
const sealPrefix = "seal/"

var secrets = corev1.Resource("secrets")

// Withheld returns a Secret without its values or those of its annotations, which may repeat them. It returns any
// other entry as it is.
func (e *Entry) Withheld() *Entry {
	secret, isSecret := e.Object.(*corev1.Secret)
	if !isSecret {
		return e
	}
	secret = secret.DeepCopy()
	for key := range secret.Data {
		secret.Data[key] = []byte{}
	}
	secret.StringData, secret.Annotations = nil, map[string]string{"kubepen/withheld": "the history does not keep a deleted Secret's values and annotations"}
	return &Entry{Key: e.Key, Revision: e.Revision, Object: secret, path: e.path, size: e.size}
}

// IsWithheld reports whether the entry is what Withheld left of a Secret.
func (e *Entry) IsWithheld() bool { return e.digest == [sha256.Size]byte{} }

// seals holds a journal's keys by the names of their records.
type seals map[string][]byte

// seal returns the version that a change replaces, or nothing if it deletes the Secret. It makes or deletes the key in
// records.
func (s seals) seal(change Change, records map[string][]byte) ([]byte, error) {
	name := sealPrefix + change.Before.path
	key, isChanged := records[name]
	if !isChanged {
		key = s[name]
	}
	switch {
	case change.After == nil && key != nil:
		records[name] = nil
		fallthrough
	case change.After == nil:
		return nil, nil
	case key == nil:
		key = make([]byte, sha256.Size)
		_, _ = rand.Read(key) // It never fails.
		records[name] = key
	}
	record, err := change.Before.record()
	return cipherOf(key).Seal(nil, nil, record, nil), err
}

// open returns nil if the key has gone.
func (s seals) open(path string, sealed []byte) []byte {
	key := s[sealPrefix+path]
	if key == nil {
		return nil
	}
	record, _ := cipherOf(key).Open(nil, nil, sealed, nil) // The key is another Secret's, which had the same name.
	return record
}

// follow takes on what a commit did to the keys.
func (s seals) follow(records map[string][]byte) {
	for name, record := range records {
		if !strings.HasPrefix(name, sealPrefix) {
			continue
		}
		if s[name] = record; len(record) != sha256.Size {
			delete(s, name)
		}
	}
}
