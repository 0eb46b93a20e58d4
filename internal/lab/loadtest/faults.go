package loadtest

import (
	"syscall"
	"time"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

const (
	// shortLifetime is that of the tokens in the expiry wave.
	shortLifetime = 4 * time.Second
	// giveUpAfter is the bridge's default, which the scenarios leave alone.
	giveUpAfter = 30 * time.Second
)

func outliveTokens(s *script) error {
	s.mark("tokens issued, for 4 s")
	sleep(s.ctx, shortLifetime)
	s.mark("the first tokens have expired")
	s.pause()
	return nil
}

func rollReplicas(s *script) error {
	s.pause()
	s.mark("rolling restart begins")
	if err := s.rig.Roll(); err != nil {
		return err
	}
	s.mark("every replica replaced")
	s.pause()
	return nil
}

func stallRedis(s *script) error {
	s.pause()
	s.mark("Redis frozen")
	s.rig.Redis.Signal(syscall.SIGSTOP)
	s.pause()
	s.rig.Redis.Signal(syscall.SIGCONT)
	s.mark("Redis running")
	return nil
}

// redisFailover gives the rig sentinels in place of its one Redis.
type redisFailover struct{ sentinel *rig.Sentinel }

func (f *redisFailover) prepare(r *rig.Rig) (err error) {
	if f.sentinel, err = r.StartSentinel(rig.RedisSetup{}); err == nil {
		r.Config += f.sentinel.Config()
	}
	return err
}

func (f *redisFailover) fault(s *script) error {
	s.pause()
	s.mark("Redis primary killed")
	if err := f.sentinel.Failover(); err != nil {
		return err
	}
	s.mark("its replica promoted")
	s.pause()
	return nil
}

func slowProvider(s *script) error {
	s.pause()
	s.mark("exchanges take 3 s")
	s.rig.Provider.Set(func(o *idp.Options) { o.Cold, o.Warm = 3*time.Second, 3*time.Second })
	s.pause()
	s.rig.Provider.Set(func(o *idp.Options) { o.Cold, o.Warm = 0, 0 })
	s.mark("provider back to normal")
	return nil
}

func stopProvider(s *script) error {
	s.pause()
	if s.duration/3 > giveUpAfter {
		defer s.expectLoss("cold token in an outage that outlasted check.giveUpAfter", func(r result) bool {
			return r.cold && r.outcome == denied && r.reason == "provider_unavailable"
		})()
	}
	s.mark("provider down")
	s.rig.Provider.Stop()
	s.pause()
	s.mark("provider up")
	return s.rig.Provider.Start()
}

// killReplica leaves the dead replica in Envoy's endpoints for a while, as Kubernetes does.
func killReplica(s *script) error {
	s.pause()
	victim := s.rig.Bridges()[0]
	s.mark("replica killed")
	victim.Kill()
	s.pause()
	s.mark("replica withdrawn")
	return s.rig.Withdraw(victim)
}
