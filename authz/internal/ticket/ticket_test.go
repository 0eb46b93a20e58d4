package ticket

import (
	"bytes"
	"testing"
)

func newSealer(t testing.TB) Sealer {
	s, err := NewSealer([][]byte{bytes.Repeat([]byte{7}, 32)})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// A rollout hands tickets between releases. If this fails, add a version; never change the constant.
func TestATicketOfVersionOneStillOpens(t *testing.T) {
	const text = "Ae41MiRhJfd3Q_6wPQ_q7MBqo818QJVVtK3anCVCHBFv5Y9OJGhM8Z-XGmSmsyr_OeN11LbrZssEITEzw-oqRevRnDgpxDoaY_aYZAQMBWqgIr1g384V810rsJQsNrm1kpnPULpKDlT5P_ZfNqL-v8_XnMgUoMEw"
	got, err := newSealer(t).Open(text)
	if err != nil || got.Host != "api.test" || got.Target != "/a?b" || got.Expires.Unix() != 1000 || got.BodyLength != 5 ||
		got.Credential != DigestOf("token") {
		t.Errorf("got %+v (%v)", got, err)
	}
}

func FuzzTicket(f *testing.F) {
	s := newSealer(f)
	f.Add("api.test", "/a?b", int64(5), uint(9))
	f.Add("", "AQ", int64(-1), uint(0))
	f.Fuzz(func(t *testing.T, host, target string, length int64, at uint) {
		if len(host) > 260 {
			return // no route matches it
		}
		text := s.Seal(Ticket{Host: host, Target: target, BodyLength: length})
		if got, err := s.Open(text); err != nil || got.Host != host || got.Target != target || got.BodyLength != length {
			t.Fatalf("got %+v (%v)", got, err)
		}

		i, other := at%uint(len(text)), "A"
		if text[i] == 'A' {
			other = "B"
		}
		for _, forged := range []string{target, text[:i], text[:i] + other + text[i+1:], text + "AAAA"} {
			if _, err := s.Open(forged); err == nil {
				t.Errorf("%q opened", forged)
			}
		}
	})
}
