package cache

import (
	"context"
	"encoding/binary"
	"strings"
	"testing"
	"time"
)

var ada = Owner{"https://id.test", "ada", "tab"}

func TestARevocationEndsWhatItNamesAndNothingElse(t *testing.T) {
	before := time.Now().Add(-time.Minute)
	origins := map[string]Origin{
		"session":       NewOrigin(before, ada),
		"other-session": NewOrigin(before, Owner{ada.Issuer, "ada", "phone"}),
		"no-session":    NewOrigin(before, Owner{ada.Issuer, "ada", ""}),
		"own-token":     TokenOrigin(before, Owner{ada.Issuer, "ada", ""}),
		"undated":       TokenOrigin(time.Time{}, ada),
		"namesake":      NewOrigin(before, Owner{"https://other.test", "ada", "tab"}),
		"opaque":        NewOrigin(before, Owner{}),
		"bob":           NewOrigin(before, Owner{ada.Issuer, "bob", "desk"}),
		"later":         NewOrigin(time.Now().Add(time.Minute), ada),
	}
	for r, want := range map[Revocation]string{
		{ada, "1"}: "session no-session undated",
		{Owner{Issuer: ada.Issuer, Session: "tab"}, "1"}:       "session undated",
		{Owner{Issuer: ada.Issuer + "/", Subject: "ada"}, "1"}: "session other-session no-session own-token undated",
		{Owner: Owner{Subject: "ada"}}:                         "session other-session no-session own-token undated namesake opaque",
	} {
		c := newCache(t, Options{})
		must(t, c.Revoke(t.Context(), r))
		for name, origin := range origins {
			if got := c.Revoked(origin); got != strings.Contains(" "+want+" ", " "+name+" ") {
				t.Errorf("%+v: %s is revoked: %t", r, name, got)
			}
		}
	}
}

func tokenOf(owner Owner) Loader {
	return func(context.Context, bool) Entry {
		now := time.Now()
		return Entry{Kind: Token, Value: []byte(owner.Subject), Origin: NewOrigin(now, owner), Expires: now.Add(time.Minute), StaleUntil: now.Add(time.Hour)}
	}
}

func TestARevocationReachesEveryReplicaAndOneThatStartsLater(t *testing.T) {
	server := startRedis(t)
	a, b := replica(t, server), replica(t, server)
	var older source // its entries have no origin, as those of the first release have none
	load(t, b, keyOf("ada"), tokenOf(ada))
	load(t, b, keyOf("bob"), tokenOf(Owner{ada.Issuer, "bob", "desk"}))
	load(t, b, keyOf("old"), older.load)

	must(t, a.Revoke(t.Context(), Revocation{ada, "1"}))
	for _, c := range []*Cache{b, replica(t, server)} {
		eventually(t, "the replica has heard", c.revocations.exist.Load)
		holds(t, c, keyOf("ada"), "")
		holds(t, c, keyOf("old"), "")
		for name, flight := range map[string]Flight[Entry]{"Redis": c.Peek(t.Context(), keyOf("ada")), "its history": c.Stale(t.Context(), keyOf("ada"))} {
			if _, _, err := flight.Wait(t.Context()); err == nil {
				t.Errorf("the token is served from %s", name)
			}
		}
	}
	holds(t, b, keyOf("bob"), "bob")
}

func TestARepeatedMessageEndsNothingNew(t *testing.T) {
	server := startRedis(t)
	a, r := replica(t, server), Revocation{Owner{Issuer: ada.Issuer, Subject: "ada"}, "1"}
	must(t, a.Revoke(t.Context(), r))
	time.Sleep(5 * time.Millisecond)
	since, b := NewOrigin(time.Now(), ada), replica(t, server)
	if must(t, b.Revoke(t.Context(), r)); b.Revoked(since) {
		t.Error("a repeat ended a newer session")
	}
}

func TestARevocationThatRedisMissedIsSentOnceItIsBack(t *testing.T) {
	server := startRedis(t)
	a, b, origin := replica(t, server), replica(t, server), NewOrigin(time.Now(), ada)
	server.Kill()
	if err := a.Revoke(t.Context(), Revocation{ada, "1"}); err == nil || !a.Revoked(origin) {
		t.Errorf("want an error, and the revocation in force here; got %v", err)
	}
	time.Sleep(5 * time.Millisecond)
	later := NewOrigin(time.Now(), ada)
	must(t, server.Restart())
	if eventually(t, "the other replica has heard", func() bool { return b.Revoked(origin) }); b.Revoked(later) {
		t.Error("the revocation counts from when Redis took it")
	}
}

func TestRevocationsPastTheLimitEndMoreAndNeverLess(t *testing.T) {
	var r revocations
	start := time.Now().Add(-time.Hour)
	numbered := func(i int) Origin {
		var t tag
		binary.BigEndian.PutUint32(t[:], uint32(i))
		return Origin{start.Add(time.Duration(i) * time.Millisecond), []tag{t}}
	}
	for i := range maxTags + 10 {
		r.apply(notice{at: numbered(i).at, tags: numbered(i).tags})
	}
	if len(r.times) > maxTags || !r.covers(numbered(1)) || !r.covers(numbered(maxTags)) || r.covers(NewOrigin(time.Now(), ada)) {
		t.Errorf("%d are held, with a floor of %d", len(r.times), r.floor)
	}
}

func FuzzCutOrigin(f *testing.F) {
	f.Add(append(NewOrigin(time.UnixMilli(5), ada).appendTo(nil), "extra"...))
	f.Fuzz(func(t *testing.T, stored []byte) {
		if origin, rest := cutOrigin(stored); len(rest) > 0 && string(append(origin.appendTo(nil), rest...)) != string(stored) {
			t.Errorf("%x does not come back", stored)
		}
	})
}
