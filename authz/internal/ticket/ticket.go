// Package ticket carries a pending request from a Check to the slow path, in the URL of a redirect.
//
// On the wire a ticket is base64url of the version and a sealed box, which holds the fixed part
// big-endian, then the host, then the target.
package ticket

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/authzbridge/authzbridge/internal/base/seal"
)

const version = 1

// TTL is how long a ticket lasts.
const TTL = time.Minute

// The errors of [Sealer.Open].
var (
	ErrInvalid    = errors.New("the ticket is missing or damaged")
	ErrUnknownKey = errors.New("the ticket was sealed with another key")
)

// Ticket describes the original request. It is useless without that request's credential, and so
// may appear in a URL.
type Ticket struct {
	Host, Target string
	BodyLength   int64
	Credential   Digest
	Expires      time.Time
	// Span is the Check's, so that one trace covers both hops.
	Span trace.SpanContext
}

// Digest stands for a credential. It differs from the digest that opens its cache entries.
type Digest [sha256.Size]byte

// DigestOf returns the digest of credential.
func DigestOf(credential string) Digest { return sha256.Sum256([]byte("ticket " + credential)) }

// Expired reports whether the ticket's last second has passed.
func (t Ticket) Expired() bool { return time.Now().Unix() > t.Expires.Unix() }

type fixedPart struct {
	Expires    int64 // Unix seconds
	BodyLength int64
	Credential Digest
	TraceID    trace.TraceID
	SpanID     trace.SpanID
	TraceFlags trace.TraceFlags
	HostLength uint16
}

// Sealer seals tickets with the first of its keys, and opens them with any.
type Sealer struct{ ring *seal.Ring }

// NewSealer returns a sealer with these keys.
func NewSealer(keys [][]byte) (Sealer, error) {
	ring, err := seal.NewRing("ticket", keys)
	return Sealer{ring}, err
}

// Seal returns t as text that is safe in a URL.
func (s Sealer) Seal(t Ticket) string {
	plain, _ := binary.Append(nil, binary.BigEndian, fixedPart{ // fixed-size fields cannot fail
		Expires: t.Expires.Unix(), BodyLength: t.BodyLength, Credential: t.Credential,
		TraceID: t.Span.TraceID(), SpanID: t.Span.SpanID(), TraceFlags: t.Span.TraceFlags(),
		HostLength: uint16(len(t.Host)),
	})
	plain = append(append(plain, t.Host...), t.Target...)
	prefix := []byte{version}
	return base64.RawURLEncoding.EncodeToString(s.ring.Seal(prefix, plain, nil, prefix))
}

// Open returns the ticket in text, even one that has expired.
func (s Sealer) Open(text string) (Ticket, error) {
	raw, err := base64.RawURLEncoding.Strict().DecodeString(text)
	if err != nil || len(raw) == 0 || raw[0] != version {
		return Ticket{}, ErrInvalid
	}
	plain, err := s.ring.Open(raw[1:], nil, raw[:1])
	if errors.Is(err, seal.ErrUnknownKey) {
		return Ticket{}, ErrUnknownKey
	}

	var fixed fixedPart
	hostAt, decodeErr := binary.Decode(plain, binary.BigEndian, &fixed)
	targetAt := hostAt + int(fixed.HostLength)
	if err != nil || decodeErr != nil || targetAt > len(plain) {
		return Ticket{}, ErrInvalid
	}
	return Ticket{
		Host: string(plain[hostAt:targetAt]), Target: string(plain[targetAt:]),
		BodyLength: fixed.BodyLength, Credential: fixed.Credential, Expires: time.Unix(fixed.Expires, 0),
		Span: trace.NewSpanContext(trace.SpanContextConfig{TraceID: fixed.TraceID, SpanID: fixed.SpanID, TraceFlags: fixed.TraceFlags, Remote: true}),
	}, nil
}
