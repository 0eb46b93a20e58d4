package authz

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/authzbridge/authzbridge/internal/base/seal"
)

const (
	ticketVersion = 1
	ticketTTL     = time.Minute
)

// ticket carries a pending request from Check to the slow path. It is useless without the
// credential, and so may appear in a URL.
//
// On the wire it is base64url of the version and a sealed box, which holds the fixed part
// big-endian, then the host, then the target.
type ticket struct {
	ticketFixed
	host, target string
}

type ticketFixed struct {
	Expires    int64 // Unix seconds
	BodyLength int64
	Credential [sha256.Size]byte
	// The Check's span, so that one trace covers both hops.
	TraceID    trace.TraceID
	SpanID     trace.SpanID
	TraceFlags trace.TraceFlags
	HostLength uint16
}

// credentialDigest differs from the digest that opens the credential's cache entries.
func credentialDigest(credential string) [sha256.Size]byte {
	return sha256.Sum256([]byte("ticket " + credential))
}

func (t ticket) seal(ring *seal.Ring) string {
	t.HostLength = uint16(len(t.host))
	plain, _ := binary.Append(nil, binary.BigEndian, t.ticketFixed) // fixed-size fields cannot fail
	plain = append(append(plain, t.host...), t.target...)
	version := []byte{ticketVersion}
	return base64.RawURLEncoding.EncodeToString(ring.Seal(version, plain, nil, version))
}

// openTicket does not look at the time.
func openTicket(ring *seal.Ring, text string) (ticket, *Reply) {
	invalid := new(badRequest("ticket_invalid", "The ticket is missing or damaged. Send the original request again."))
	raw, err := base64.RawURLEncoding.Strict().DecodeString(text)
	if err != nil || len(raw) == 0 || raw[0] != ticketVersion {
		return ticket{}, invalid
	}
	plain, err := ring.Open(raw[1:], nil, raw[:1])
	if errors.Is(err, seal.ErrUnknownKey) {
		return ticket{}, new(badRequest("ticket_key_unknown",
			"The ticket was not sealed with this replica's keys. Every replica needs the same keys."))
	}

	var t ticket
	n, decodeErr := binary.Decode(plain, binary.BigEndian, &t.ticketFixed)
	if err != nil || decodeErr != nil || n+int(t.HostLength) > len(plain) {
		return ticket{}, invalid
	}
	t.host, t.target = string(plain[n:n+int(t.HostLength)]), string(plain[n+int(t.HostLength):])
	return t, nil
}

func (t ticket) spanContext() trace.SpanContext {
	return trace.NewSpanContext(trace.SpanContextConfig{TraceID: t.TraceID, SpanID: t.SpanID, TraceFlags: t.TraceFlags, Remote: true})
}
