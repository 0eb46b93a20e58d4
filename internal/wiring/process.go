package wiring

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// process is the part of a plan for a gateway that runs from a file.
type process struct {
	Listener, AdminListener address
}

func (p *plan) forProcess() error {
	if p.Bridge != "" && !isHost(p.Bridge) {
		return fmt.Errorf("--bridge: %q is not a host; the ports come from listen", p.Bridge)
	}
	var listenErr error
	p.Listener, listenErr = parseAddress("--listen", cmp.Or(p.Listen, "127.0.0.1:10000"))
	p.Listener.Host = cmp.Or(p.Listener.Host, "0.0.0.0")
	err := p.locate(p.Bridge, cmp.Or(p.App, "127.0.0.1:3000"))
	if p.Backend = p.Backend.dialable(); p.GRPCBackend.IsSet() {
		p.GRPCBackend = p.GRPCBackend.dialable()
	}
	return errors.Join(listenErr, err)
}

func (p *plan) forEnvoy() error {
	var adminErr error
	if p.Admin != "off" {
		p.AdminListener, adminErr = parseAddress("--admin", cmp.Or(p.Admin, "127.0.0.1:9901"))
		p.AdminListener.Host = cmp.Or(p.AdminListener.Host, "127.0.0.1")
	}
	if err := errors.Join(adminErr, p.forProcess(), p.planOutbound()); err != nil {
		return err
	}
	if p.Listener.IsName() || p.AdminListener.IsName() {
		return errors.New("--listen and --admin: Envoy binds an IP address, and not a name")
	}
	return nil
}

// RaisesTimeout reports whether Envoy has to be told the budget.
func (p *plan) RaisesTimeout() bool { return p.Budget != defaultBudget }

// MaxRetryInterval is above any Check's timeout, since Envoy also takes it for the timeout of each try.
func (p *plan) MaxRetryInterval() time.Duration { return max(p.Budget, time.Minute) }

func (p *plan) forForwardAuth() error {
	return errors.Join(p.listCopied(), p.forProcess())
}

func (p *plan) forTraefik() error { return cmp.Or(p.forForwardAuth(), p.refuseSockets()) }
