package seal

import (
	"bytes"
	"errors"
	"slices"
	"testing"
)

func ring(t *testing.T, purpose string, keys ...[]byte) *Ring {
	t.Helper()
	r, err := NewRing(purpose, keys)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestABoxOpensOnlyWithAllThatSealedIt(t *testing.T) {
	key, secret, context := NewKey(), []byte("secret"), []byte("context")
	r := ring(t, "a", key)
	box := r.Seal(nil, []byte("plain text"), secret, context)

	if got, err := r.Open(box, secret, context); string(got) != "plain text" || bytes.Contains(box, got) {
		t.Fatalf("got %q (%v) from %q", got, err, box)
	}
	refuses := func(what string, r *Ring, box, secret, context []byte) {
		if _, err := r.Open(box, secret, context); err == nil {
			t.Errorf("it opened with %s", what)
		}
	}
	refuses("another secret", r, box, nil, context)
	refuses("another context", r, box, secret, nil)
	refuses("another purpose", ring(t, "b", key), box, secret, context)
	for i := range box {
		damaged := slices.Clone(box)
		damaged[i] ^= 1
		refuses("a flipped bit", r, damaged, secret, context)
		refuses("its end cut off", r, box[:i], secret, context)
	}
}

func TestTheFirstKeySealsAndAllOpen(t *testing.T) {
	old, fresh := NewKey(), NewKey()
	box := ring(t, "a", fresh, old).Seal(nil, nil, nil, nil)

	r := ring(t, "a", old, fresh)
	if _, err := r.Open(box, nil, nil); err != nil {
		t.Errorf("an appended key does not open: %v", err)
	}
	if r.SetKeys([][]byte{old[1:]}) == nil || r.SetKeys(nil) == nil {
		t.Error("bad keys were accepted")
	}
	if _, err := r.Open(box, nil, nil); err != nil {
		t.Errorf("bad keys replaced good ones: %v", err)
	}
	if _, err := ring(t, "a", old).Open(box, nil, nil); !errors.Is(err, ErrUnknownKey) {
		t.Errorf("want ErrUnknownKey, got %v", err)
	}
}

func TestARiderOpensOnlyWithItsOwnBox(t *testing.T) {
	ring, err := NewRing("test", [][]byte{NewKey()})
	if err != nil {
		t.Fatal(err)
	}
	box, rider := ring.SealWithRider(nil, []byte("value"), nil, nil, []byte("rider"))
	for _, c := range []struct {
		box  []byte
		want string
	}{{box, "rider"}, {ring.Seal(nil, []byte("value"), nil, nil), ""}} {
		if value, got, err := ring.OpenWithRider(c.box, nil, nil, rider); err != nil || string(value) != "value" || string(got) != c.want {
			t.Errorf("got %q and %q (%v), want the rider %q", value, got, err, c.want)
		}
	}
	if _, got, _ := ring.OpenWithRider(box, nil, nil, box[idSize+nonceSize:]); got != nil {
		t.Error("the box opens as its own rider, so the two share a nonce")
	}
}
