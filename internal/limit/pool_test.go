package limit

import (
	"net"
	"testing"
	"testing/synctest"
	"time"
)

// open admits a connection, and lets a second go by.
func open(p *Pool) *conn {
	defer time.Sleep(time.Second)
	raw, _ := net.Pipe()
	return p.admit(raw, &listener{})
}

func TestAFullPoolClosesSilentConnectionsThenIdleOnesAndNeverBusyOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(4, 0, func(Name) {})
		busy, older, newer := open(p), open(p), open(p)
		busy.beginRequest()
		for _, c := range []*conn{older, newer} {
			c.beginRequest()
			c.endRequest()
			time.Sleep(time.Second)
		}
		silent := open(p)
		time.Sleep(2 * time.Second)
		for i, victim := range []*conn{silent, older, newer} {
			if open(p).beginRequest(); !victim.closed {
				t.Fatalf("connection %d is still open", i)
			}
		}
		if open(p) != nil || busy.closed {
			t.Error("a pool of busy connections must refuse the new one")
		}
	})
}

func TestTheOldestUnfinishedHeadersMakeRoomForNewOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(4, 100<<10, func(Name) {})
		small, older, newer := open(p), open(p), open(p)
		small.addHeaderBytes(1 << 10)
		for _, c := range []*conn{older, newer} {
			time.Sleep(time.Second)
			c.addHeaderBytes(60 << 10)
		}
		if small.closed || !older.closed || newer.closed {
			t.Errorf("closed: small %t, older %t, newer %t", small.closed, older.closed, newer.closed)
		}
		if newer.beginRequest(); p.headerBytes.Load() != 0 {
			t.Errorf("%d bytes are still counted", p.headerBytes.Load())
		}
	})
}

// openUsed admits a connection that serves one request at once.
func openUsed(p *Pool) *conn {
	raw, _ := net.Pipe()
	c := p.admit(raw, &listener{})
	c.beginRequest()
	c.endRequest()
	return c
}

func TestANewConnectionOutlastsIdleOnes(t *testing.T) {
	for _, c := range []struct{ idle, handshake time.Duration }{{time.Hour, 5 * time.Second}, {time.Second, 0}} {
		synctest.Test(t, func(t *testing.T) {
			p := NewPool(4, 0, func(Name) {})
			for range 3 {
				openUsed(p)
			}
			time.Sleep(c.idle)
			fresh := open(p)
			time.Sleep(c.handshake)
			if open(p); fresh.closed {
				t.Errorf("it was closed before one that had idled for %s", c.idle)
			}
		})
	}
}

func TestAFloodOfSilentConnectionsClosesOnlyItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(8, 0, func(Name) {})
		good := openUsed(p)
		for range 100 {
			time.Sleep(time.Millisecond)
			raw, _ := net.Pipe()
			p.admit(raw, &listener{})
		}
		if good.closed {
			t.Error("a connection in use was closed")
		}
	})
}
