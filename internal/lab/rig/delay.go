package rig

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// DelayProxy is a TCP proxy that stands for distance: it adds latency, and leaves bandwidth alone.
type DelayProxy struct {
	Address   string
	roundTrip atomic.Int64

	mu sync.Mutex
	// joined ends when the proxy is cut, and the connections with it.
	joined context.Context
	cut    context.CancelFunc
}

// StartDelayProxy forwards to target, at first with no delay.
func (r *Rig) StartDelayProxy(target string) (*DelayProxy, error) {
	address, err := r.Address()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	p := &DelayProxy{Address: address}
	p.Mend()
	var all sync.WaitGroup
	all.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.mu.Lock()
			ctx := p.joined
			p.mu.Unlock()
			all.Go(func() { p.serve(ctx, client, target) })
		}
	})
	r.OnClose(func() { listener.Close(); p.Cut(); all.Wait() })
	return p, nil
}

// SetRoundTrip applies to open connections too. A new one also pays it once, for its handshake.
func (p *DelayProxy) SetRoundTrip(d time.Duration) { p.roundTrip.Store(int64(d)) }

// Cut closes the open connections, and each new one, until Mend.
func (p *DelayProxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
}

// Mend follows a Cut.
func (p *DelayProxy) Mend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.joined, p.cut = context.WithCancel(context.Background())
}

func (p *DelayProxy) serve(ctx context.Context, client net.Conn, target string) {
	defer client.Close()
	time.Sleep(time.Duration(p.roundTrip.Load()))
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer context.AfterFunc(ctx, func() { client.Close(); server.Close() })()
	var both sync.WaitGroup
	both.Go(func() { p.forward(server, client) })
	p.forward(client, server)
	both.Wait()
}

// forward copies until from ends, and then closes to.
func (p *DelayProxy) forward(to, from net.Conn) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	chunks := make(chan chunk, 256)
	go func() {
		defer close(chunks)
		for buf := make([]byte, 32<<10); ; {
			n, err := from.Read(buf)
			if err != nil {
				return
			}
			chunks <- chunk{bytes.Clone(buf[:n]), time.Now().Add(time.Duration(p.roundTrip.Load() / 2))}
		}
	}()
	for c := range chunks {
		time.Sleep(time.Until(c.due))
		_, _ = to.Write(c.data) // the other direction notices a broken connection, and closes from
	}
	to.Close()
}
