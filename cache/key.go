package cache

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"unsafe"
)

// formatVersion covers names and sealed values alike, so releases that differ never misread each other.
const formatVersion = 1

// Scope is a namespace for keys. It keeps apart the uses of one credential, such as its exchanges
// for two audiences. It is not an OAuth scope.
type Scope [sha256.Size]byte

// NewScope digests parts. Each is length-prefixed, so no two lists give the same scope.
func NewScope(parts ...string) Scope {
	var buf []byte
	for _, part := range parts {
		buf = append(binary.BigEndian.AppendUint32(buf, uint32(len(part))), part...)
	}
	return sha256.Sum256(buf)
}

// Key names one value and holds the secret that opens it.
type Key struct {
	name   name
	secret [sha256.Size]byte
}

// Name tells keys apart. Unlike the Key it opens nothing, so it may be kept.
func (k Key) Name() [sha256.Size]byte { return k.name }

// name is the half of a Key that is stored. It depends on none of the bridge's keys, so replicas
// agree on it through a key rotation.
type name [sha256.Size]byte

func (n name) String() string { return hex.EncodeToString(n[:]) }

// Key returns the key of credential in this scope.
func (s Scope) Key(credential string) Key {
	// Hashing in place leaves no copy of the credential on the heap.
	k := Key{secret: sha256.Sum256(unsafe.Slice(unsafe.StringData(credential), len(credential)))}

	var input [1 + 2*sha256.Size]byte
	input[0] = formatVersion
	copy(input[1:], s[:])
	copy(input[1+sha256.Size:], k.secret[:])
	k.name = sha256.Sum256(input[:])
	return k
}
