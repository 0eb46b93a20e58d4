// Package seal encrypts and authenticates small values under a set of rotating keys.
//
// A sealed box is: key id (4 bytes), nonce (12), AES-256-GCM ciphertext. Its key is derived from a
// ring key, the ring's purpose, the nonce and the caller's secret, so no two boxes share one, and a
// box made with a secret stays shut even to someone who holds the ring. Callers version what they
// put around a box.
package seal

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync/atomic"
)

// KeySize is the length of a ring key in bytes.
const KeySize = 32

const (
	idSize    = 4
	nonceSize = 12
	tagSize   = 16
)

// Errors of Open.
var (
	ErrUnknownKey = errors.New("sealed under a key that this replica does not have")
	ErrInvalid    = errors.New("damaged or forged")
)

// Ring seals with its first key and opens with any. It is safe for concurrent use.
type Ring struct {
	purpose string
	keys    atomic.Pointer[[]ringKey]
}

type ringKey struct{ id, secret []byte }

// NewKey returns a random ring key.
func NewKey() []byte {
	key := make([]byte, KeySize)
	rand.Read(key)
	return key
}

// NewRing returns a ring whose boxes open only in a ring of the same purpose.
func NewRing(purpose string, keys [][]byte) (*Ring, error) {
	r := &Ring{purpose: purpose}
	if err := r.SetKeys(keys); err != nil {
		return nil, err
	}
	return r, nil
}

// SetKeys replaces the keys, or on an error leaves them as they were.
func (r *Ring) SetKeys(keys [][]byte) error {
	if len(keys) == 0 {
		return errors.New("at least one key is required")
	}
	derived := make([]ringKey, len(keys))
	for i, key := range keys {
		if len(key) != KeySize {
			return fmt.Errorf("key %d has %d bytes, want %d", i, len(key), KeySize)
		}
		derived[i] = ringKey{
			id:     derive(key, []byte("id"), nil)[:idSize],
			secret: derive(key, []byte("purpose "), []byte(r.purpose)),
		}
	}
	r.keys.Store(&derived)
	return nil
}

// Seal appends to dst a box that opens only with the same secret and context.
func (r *Ring) Seal(dst, plaintext, secret, context []byte) []byte {
	key := (*r.keys.Load())[0]
	nonce := make([]byte, nonceSize)
	rand.Read(nonce)

	out := make([]byte, 0, len(dst)+idSize+nonceSize+len(plaintext)+tagSize)
	out = append(append(append(out, dst...), key.id...), nonce...)
	return key.aead(nonce, secret).Seal(out, nonce, plaintext, context)
}

// IsCurrent reports whether box was sealed with the key that seals now.
func (r *Ring) IsCurrent(box []byte) bool { return bytes.HasPrefix(box, (*r.keys.Load())[0].id) }

// Open returns a new copy of the plaintext in box.
func (r *Ring) Open(box, secret, context []byte) ([]byte, error) {
	if len(box) < idSize+nonceSize+tagSize {
		return nil, ErrInvalid
	}
	id, nonce, ciphertext := box[:idSize], box[idSize:idSize+nonceSize], box[idSize+nonceSize:]
	for _, key := range *r.keys.Load() {
		if !bytes.Equal(key.id, id) {
			continue
		}
		plaintext, err := key.aead(nonce, secret).Open(nil, nonce, ciphertext, context)
		if err != nil {
			return nil, ErrInvalid
		}
		return plaintext, nil
	}
	return nil, ErrUnknownKey
}

func (k ringKey) aead(nonce, secret []byte) cipher.AEAD {
	key := derive(k.secret, nonce, secret)
	defer clear(key)
	block, err := aes.NewCipher(key)
	if err != nil {
		panic(err) // unreachable: the key is 32 bytes
	}
	aead, err := cipher.NewGCM(block)
	if err != nil {
		panic(err) // unreachable: the block is AES
	}
	return aead
}

// derive needs no HKDF extract step, as every key that it is given is uniformly random.
func derive(key, label, input []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(label)
	mac.Write(input)
	return mac.Sum(nil)
}
