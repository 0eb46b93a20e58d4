package cache

import (
	"slices"
	"strings"
	"time"
)

// Owner is whom a token or a session is for, by its claims "iss", "sub" and "sid". Any may be empty.
type Owner struct{ Issuer, Subject, Session string }

// Origin says when something was issued and for whom, so that a [Revocation] can end it. It holds only digests.
type Origin struct {
	at   time.Time
	tags []tag
}

// tag is the digest of one thing that a revocation can name.
type tag [16]byte

func newTag(kind, issuer, value string) tag {
	digest := NewScope(kind, strings.TrimSuffix(issuer, "/"), value)
	return tag(digest[:])
}

// person with no issuer stands for that subject at any.
func (o Owner) person() tag  { return newTag("person", o.Issuer, o.Subject) }
func (o Owner) session() tag { return newTag("session", o.Issuer, o.Session) }

// anySession is on what a person has that names no session, and so could be from any.
func (o Owner) anySession() tag { return newTag("any session", o.Issuer, o.Subject) }

// anyone is on what names no subject, and so could be anyone's.
func anyone() tag { return newTag("anyone", "", "") }

// TokenOrigin is the origin of a token that the bridge did not get itself. Its holder may have no way to
// another, so a revocation must name its owner to end it.
func TokenOrigin(issued time.Time, owner Owner) Origin {
	o := Origin{at: issued}
	if owner.Subject != "" {
		o.tags = append(o.tags, owner.person(), Owner{Subject: owner.Subject}.person())
	}
	if owner.Session != "" {
		o.tags = append(o.tags, owner.session())
	}
	return o
}

// NewOrigin is the origin of an entry or a session, which was asked for at began. Either can be got
// again, so a revocation also ends it if its owners say too little to rule that out.
func NewOrigin(began time.Time, owners ...Owner) Origin {
	o := Origin{at: began}
	for _, owner := range owners {
		o.tags = append(o.tags, TokenOrigin(began, owner).tags...)
		hasSession := func(other Owner) bool { return other.Session != "" && other.Issuer == owner.Issuer }
		if owner.Subject != "" && !slices.ContainsFunc(owners, hasSession) {
			o.tags = append(o.tags, owner.anySession())
		}
	}
	if len(owners) > 0 && !slices.ContainsFunc(owners, func(owner Owner) bool { return owner.Subject != "" }) {
		o.tags = append(o.tags, anyone())
	}
	slices.SortFunc(o.tags, func(a, b tag) int { return slices.Compare(a[:], b[:]) })
	o.tags = slices.Clip(slices.Compact(o.tags))
	return o
}

func (o Origin) isZero() bool { return o.at.IsZero() && len(o.tags) == 0 }

// A stored origin is its time, the number of its tags, and the tags.
const originHeaderSize = 8 + 1

func (o Origin) appendTo(b []byte) []byte {
	return appendTags(append(appendTime(b, o.at), byte(len(o.tags))), o.tags) //nolint:gosec // a chain has a few owners
}

// cutOrigin returns the origin at the start of b, and the rest.
func cutOrigin(b []byte) (Origin, []byte) {
	if len(b) < originHeaderSize {
		return Origin{}, nil
	}
	end := min(originHeaderSize+int(b[originHeaderSize-1])*len(tag{}), len(b))
	return Origin{readTime(b), readTags(b[originHeaderSize:end])}, b[end:]
}

func appendTags(b []byte, tags []tag) []byte {
	for _, t := range tags {
		b = append(b, t[:]...)
	}
	return b
}

func readTags(b []byte) []tag {
	tags := make([]tag, len(b)/len(tag{}))
	for i := range tags {
		tags[i] = tag(b[i*len(tag{}):])
	}
	return tags
}
