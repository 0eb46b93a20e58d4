package cache

import "encoding/binary"

// An entry's Extra is sealed in a box of its own, because releases that know no Extra must still
// read the entry. A token in Redis has it under a separate key. In memory and in a history the extra
// comes first, and the sealed value straight after it. The box is bound to that very value, so one that
// is left over from an earlier token does not open.
//
// A sealed extra is extraMark, the length of its box, and the box.
const (
	// extraMark is the format's version with the top bit set, which no sealed value starts with.
	extraMark       = 0x80 | 1
	extraHeaderSize = 1 + 4
)

func (c *Cache) withExtra(key Key, sealed, extra []byte) []byte {
	if len(extra) == 0 {
		return sealed
	}
	boxed := c.ring.Seal([]byte{extraMark, 0, 0, 0, 0}, extra, key.secret[:], sealed)
	binary.BigEndian.PutUint32(boxed[1:], uint32(len(boxed)-extraHeaderSize))
	return append(boxed, sealed...)
}

// cutExtra splits what withExtra has joined.
func cutExtra(joined []byte) (extra, sealed []byte) {
	if len(joined) < extraHeaderSize || joined[0] != extraMark {
		return nil, joined
	}
	end := min(extraHeaderSize+uint64(binary.BigEndian.Uint32(joined[1:])), uint64(len(joined)))
	return joined[:end], joined[end:]
}

func (c *Cache) openExtra(key Key, extra, sealed []byte) []byte {
	if extra == nil {
		return nil
	}
	plain, _ := c.ring.Open(extra[extraHeaderSize:], key.secret[:], sealed) // nil if it is another value's
	return plain
}

func extraSpace(space string) string { return space + "-extra" }
