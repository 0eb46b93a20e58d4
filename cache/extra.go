package cache

import (
	"encoding/binary"
	"slices"
)

// An entry's Origin and Extra are sealed as its value's rider, because releases that know neither must
// still read the entry. A token in Redis has that extra part under a separate key. In memory and in a
// history it comes first, and the sealed value straight after it. One that is left over from an earlier
// token does not open.
//
// The extra part is extraMark, the length of the rider, and the rider, which holds the origin and then Extra.
const (
	// extraMark is the format's version with the top bit set, which no sealed value starts with.
	extraMark       = 0x80 | 2
	extraHeaderSize = 1 + 4
)

// riderOf returns nil if e has nothing for one.
func riderOf(e Entry) []byte {
	if len(e.Extra) == 0 && e.Origin.isZero() {
		return nil
	}
	return append(e.Origin.appendTo(nil), e.Extra...)
}

func withExtra(sealed, rider []byte) []byte {
	if len(rider) == 0 {
		return sealed
	}
	return slices.Concat(binary.BigEndian.AppendUint32([]byte{extraMark}, uint32(len(rider))), rider, sealed)
}

// cutExtra splits what withExtra has joined.
func cutExtra(joined []byte) (extra, sealed []byte) {
	if len(joined) < extraHeaderSize || joined[0] != extraMark {
		return nil, joined
	}
	end := min(extraHeaderSize+uint64(binary.BigEndian.Uint32(joined[1:])), uint64(len(joined)))
	return joined[:end], joined[end:]
}

func extraSpace(space string) string { return space + "-extra" }
