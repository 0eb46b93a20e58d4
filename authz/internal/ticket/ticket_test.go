package ticket

import (
	"bytes"
	"net/netip"
	"net/url"
	"testing"
	"time"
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

func FuzzProgress(f *testing.F) {
	s := newSealer(f)
	f.Add(uint32(9900), []byte{192, 0, 2, 1}, "AQ")
	f.Add(uint32(0), []byte{}, "")
	f.Fuzz(func(t *testing.T, waited uint32, rawAddress []byte, forged string) {
		address, _ := netip.AddrFromSlice(rawAddress)
		want := Progress{time.Duration(waited) * time.Millisecond, address}
		query, _ := url.ParseQuery(s.Query(Ticket{Host: "api.test"}, want))
		if ticket, got, err := s.OpenQuery(query); err != nil || got != want || ticket.Host != "api.test" {
			t.Fatalf("got %+v (%v)", got, err)
		}

		borrowed, _ := url.ParseQuery(s.Query(Ticket{Host: "api.test"}, want))
		for _, progress := range []string{forged, borrowed.Get(progressParam)} {
			query.Set(progressParam, progress)
			if _, _, err := s.OpenQuery(query); err == nil {
				t.Errorf("%q opened", progress)
			}
		}
		query.Del(progressParam)
		if _, got, err := s.OpenQuery(query); err != nil || got != (Progress{Address: netip.IPv4Unspecified()}) {
			t.Errorf("a ticket alone gave %+v (%v)", got, err)
		}
	})
}
