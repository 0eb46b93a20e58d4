package cache

import (
	"encoding/binary"
	"time"
)

// Kind says what an Entry holds. The values are stored.
type Kind byte

// The kinds of entry.
const (
	// Token is a success.
	Token Kind = 1
	// Rejection is a failure of the credential. It ends a token that is stored for it.
	Rejection Kind = 2
	// Outage is any other failure. A stored token serves out its life in spite of it.
	Outage Kind = 3

	record  Kind = 4
	history Kind = 5
)

// MinLife is the least life that a stored token must have left to be used in place of a new one.
const MinLife = time.Second

// Entry is a token, or the reason why there is none.
type Entry struct {
	Kind Kind
	// Value is the holder's own copy, to be wiped after use.
	Value []byte
	// Extra is more about a token, such as its claims. A token that an older release stored has none.
	Extra []byte
	// Origin lets a revocation end a token.
	Origin Origin
	// Expires ends the entry. One that has already expired goes to those waiting, and is not stored.
	Expires time.Time
	// RefreshAt is when a token should be replaced in the background; zero means never.
	RefreshAt time.Time
	// StaleUntil is the time, later than Expires, until which [Cache.Stale] may give the token. Only loaders set it.
	StaleUntil time.Time
	// Shared reports that the entry came from Redis and not from this replica's loader.
	Shared bool
}

// Due reports whether the entry should be refreshed.
func (e Entry) Due(now time.Time) bool { return !e.RefreshAt.IsZero() && !now.Before(e.RefreshAt) }

// A sealed value is a header and a box. The header is the format version, the kind, and the expiry
// and refresh times in Unix milliseconds. The box is bound to the header and to the value's name.
const headerSize = 1 + 1 + 8 + 8

func (c *Cache) seal(key Key, e Entry) []byte {
	header := append(make([]byte, 0, headerSize), formatVersion, byte(e.Kind))
	header = appendTime(appendTime(header, e.Expires), e.RefreshAt)
	return withExtra(c.ring.SealWithRider(header, e.Value, key.secret[:], binding(key, header), riderOf(e)))
}

// open does not look at the time. It reports false for whatever it cannot read.
func (c *Cache) open(key Key, sealed []byte) (Entry, bool) {
	extra, sealed := cutExtra(sealed)
	if len(sealed) < headerSize || sealed[0] != formatVersion {
		return Entry{}, false
	}
	value, rider, err := c.ring.OpenWithRider(sealed[headerSize:], key.secret[:], binding(key, sealed[:headerSize]), extra[min(extraHeaderSize, len(extra)):])
	if err != nil {
		return Entry{}, false
	}
	e := Entry{Kind: Kind(sealed[1]), Value: value, Expires: readTime(sealed[2:]), RefreshAt: readTime(sealed[10:])}
	e.Origin, e.Extra = cutOrigin(rider)
	return e, true
}

func (c *Cache) openLive(key Key, sealed []byte) (Entry, bool) {
	e, ok := c.open(key, sealed)
	if !ok || !time.Now().Before(e.Expires) || c.revokedEntry(e) {
		clear(e.Value)
		return Entry{}, false
	}
	return e, true
}

// inspect returns the kind and the times of an entry that has not expired, without its value.
func (c *Cache) inspect(key Key, sealed []byte) (Entry, bool) {
	e, ok := c.openLive(key, sealed)
	clear(e.Value)
	e.Value = nil
	return e, ok
}

func binding(key Key, header []byte) []byte {
	return append(append(make([]byte, 0, len(key.name)+headerSize), key.name[:]...), header...)
}

func appendTime(b []byte, t time.Time) []byte {
	if t.IsZero() {
		return binary.BigEndian.AppendUint64(b, 0)
	}
	return binary.BigEndian.AppendUint64(b, uint64(t.UnixMilli()))
}

func readTime(b []byte) time.Time {
	if ms := int64(binary.BigEndian.Uint64(b)); ms != 0 {
		return time.UnixMilli(ms)
	}
	return time.Time{}
}
