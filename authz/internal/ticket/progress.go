package ticket

import (
	"encoding/base64"
	"encoding/binary"
	"net/netip"
	"net/url"
	"time"
)

// The query parameters of the slow path.
const (
	ticketParam   = "t"
	progressParam = "p"
)

const progressVersion = 1

// Progress is what a request brings with it from one round of waiting to the next.
//
// It is sealed apart from the ticket, and bound to it, so that a release which knows no Progress still
// opens the ticket. On the wire it is base64url of the version and a box, which holds the milliseconds
// waited, big-endian in four bytes, and then the address.
type Progress struct {
	// Waited is a length and not a time, so that replicas' clocks need not agree.
	Waited time.Duration
	// Address is the client's, as the Check found it.
	Address netip.Addr
}

// Query returns the query string that carries t and p.
func (s Sealer) Query(t Ticket, p Progress) string {
	text := s.Seal(t)
	plain := append(binary.BigEndian.AppendUint32(nil, uint32(p.Waited.Milliseconds())), p.Address.AsSlice()...)
	box := s.ring.Seal([]byte{progressVersion}, plain, nil, progressContext(text))
	return ticketParam + "=" + text + "&" + progressParam + "=" + base64.RawURLEncoding.EncodeToString(box)
}

// OpenQuery returns the ticket in a query, even one that has expired. A ticket that comes alone has
// made no progress, and shares one address with all such, so that dropping the progress gains nothing.
func (s Sealer) OpenQuery(query url.Values) (Ticket, Progress, error) {
	text := query.Get(ticketParam)
	t, err := s.Open(text)
	if err != nil || !query.Has(progressParam) {
		return t, Progress{Address: netip.IPv4Unspecified()}, err
	}
	box, err := base64.RawURLEncoding.Strict().DecodeString(query.Get(progressParam))
	if err != nil || len(box) == 0 || box[0] != progressVersion {
		return Ticket{}, Progress{}, ErrInvalid
	}
	plain, err := s.ring.Open(box[1:], nil, progressContext(text))
	if err != nil || len(plain) < 4 {
		return Ticket{}, Progress{}, ErrInvalid
	}
	address, _ := netip.AddrFromSlice(plain[4:]) // zero if there is none
	return t, Progress{Waited: time.Duration(binary.BigEndian.Uint32(plain)) * time.Millisecond, Address: address}, nil
}

func progressContext(ticket string) []byte { return append([]byte{progressVersion}, ticket...) }
