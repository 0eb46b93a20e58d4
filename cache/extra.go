package cache

import (
	"encoding/binary"
	"slices"
)

// An entry's Origin and Extra are sealed in a box of their own, because releases that know neither must still
// read the entry. A token in Redis has it under a separate key. In memory and in a history the extra
// comes first, and the sealed value straight after it. The box is bound to that very value, so one that
// is left over from an earlier token does not open.
//
// A sealed extra is extraMark, the length of its box, and the box, which holds the origin and then Extra.
const (
	// extraMark is the format's version with the top bit set, which no sealed value starts with.
	extraMark       = 0x80 | 2
	extraHeaderSize = 1 + 4
)

func (c *Cache) withExtra(key Key, sealed []byte, e Entry) []byte {
	if len(e.Extra) == 0 && e.Origin.isZero() {
		return sealed
	}
	boxed := c.ring.Seal([]byte{extraMark, 0, 0, 0, 0}, append(e.Origin.appendTo(nil), e.Extra...), key.secret[:], sealed)
	binary.BigEndian.PutUint32(boxed[1:], uint32(len(boxed)-extraHeaderSize))
	return slices.Concat(boxed, sealed)
}

// cutExtra splits what withExtra has joined.
func cutExtra(joined []byte) (extra, sealed []byte) {
	if len(joined) < extraHeaderSize || joined[0] != extraMark {
		return nil, joined
	}
	end := min(extraHeaderSize+uint64(binary.BigEndian.Uint32(joined[1:])), uint64(len(joined)))
	return joined[:end], joined[end:]
}

func (c *Cache) openExtra(key Key, extra, sealed []byte) (Origin, []byte) {
	if extra == nil {
		return Origin{}, nil
	}
	plain, _ := c.ring.Open(extra[extraHeaderSize:], key.secret[:], sealed) // nil if it is another value's
	return cutOrigin(plain)
}

func extraSpace(space string) string { return space + "-extra" }
