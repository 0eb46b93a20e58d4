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
	"hash"
	"sync"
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

type ringKey struct {
	id []byte
	// macs holds HMACs under the key's secret. To make one costs more than to use it.
	macs *sync.Pool
}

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
		secret := derive(hmac.New(sha256.New, key), []byte("purpose "), []byte(r.purpose))
		derived[i] = ringKey{
			id:   derive(hmac.New(sha256.New, key), []byte("id"), nil)[:idSize],
			macs: &sync.Pool{New: func() any { return hmac.New(sha256.New, secret) }},
		}
	}
	r.keys.Store(&derived)
	return nil
}

// Seal appends to dst a box that opens only with the same secret and context.
func (r *Ring) Seal(dst, plaintext, secret, context []byte) []byte {
	box, _ := r.SealWithRider(dst, plaintext, secret, context, nil)
	return box
}

// SealWithRider also seals rider, if there is one, under the box's own key. The box opens without its
// rider, and the rider only with that very box, at far less cost than a second box would have.
func (r *Ring) SealWithRider(dst, plaintext, secret, context, rider []byte) (box, sealedRider []byte) {
	key := (*r.keys.Load())[0]
	nonce := make([]byte, nonceSize)
	rand.Read(nonce)
	aead := key.aead(nonce, secret)
	if len(rider) > 0 {
		sealedRider = aead.Seal(nil, riderNonce(nonce), rider, nil)
	}
	box = make([]byte, 0, len(dst)+idSize+nonceSize+len(plaintext)+tagSize)
	box = append(append(append(box, dst...), key.id...), nonce...)
	return aead.Seal(box, nonce, plaintext, context), sealedRider
}

// riderNonce differs from the box's, which is the only other that their key ever meets.
func riderNonce(nonce []byte) []byte {
	other := bytes.Clone(nonce)
	other[0] ^= 1
	return other
}

// IsCurrent reports whether box was sealed with the key that seals now.
func (r *Ring) IsCurrent(box []byte) bool { return bytes.HasPrefix(box, (*r.keys.Load())[0].id) }

// Open returns a new copy of the plaintext in box.
func (r *Ring) Open(box, secret, context []byte) ([]byte, error) {
	plaintext, _, err := r.OpenWithRider(box, secret, context, nil)
	return plaintext, err
}

// OpenWithRider also returns the rider, which is nil if it is absent or another box's.
func (r *Ring) OpenWithRider(box, secret, context, sealedRider []byte) (plaintext, rider []byte, err error) {
	if len(box) < idSize+nonceSize+tagSize {
		return nil, nil, ErrInvalid
	}
	id, nonce, ciphertext := box[:idSize], box[idSize:idSize+nonceSize], box[idSize+nonceSize:]
	for _, key := range *r.keys.Load() {
		if !bytes.Equal(key.id, id) {
			continue
		}
		aead := key.aead(nonce, secret)
		if plaintext, err = aead.Open(nil, nonce, ciphertext, context); err != nil {
			return nil, nil, ErrInvalid
		}
		if len(sealedRider) > 0 {
			rider, _ = aead.Open(nil, riderNonce(nonce), sealedRider, nil)
		}
		return plaintext, rider, nil
	}
	return nil, nil, ErrUnknownKey
}

func (k ringKey) aead(nonce, secret []byte) cipher.AEAD {
	mac := k.macs.Get().(hash.Hash)
	defer k.macs.Put(mac)
	key := derive(mac, nonce, secret)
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
func derive(mac hash.Hash, label, input []byte) []byte {
	defer mac.Reset()
	mac.Write(label)
	mac.Write(input)
	return mac.Sum(nil)
}
