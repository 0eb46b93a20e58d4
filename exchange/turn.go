package exchange

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"time"

	"github.com/authzbridge/authzbridge/exchange/internal/schedule"
)

// Caller says whom an exchange is for, so that the provider can be shared fairly.
type Caller struct {
	// Known says that the subject is known to be good, which puts it ahead of those that are not.
	Known bool
	// Address names the client. Clients take turns, and a full queue drops from the one with the most.
	Address string
	// Since is when the client first asked, which orders its own exchanges.
	Since time.Time
	// Deadline returns when the result stops being of use, or zero while nobody is waiting for it. It is
	// called often, and must not block. If nil, there is none.
	Deadline func() time.Time
	// GiveUpAfter is the length of an outage after which the exchange is refused at once.
	GiveUpAfter time.Duration
	// Admitted says that the exchange is already queued, perhaps by another replica. Refusing it for the
	// length of this queue would only waste that work.
	Admitted bool
	// SkipDelay exempts the exchange from [Client.Delay].
	SkipDelay bool
	// Original is the caller's own token, if the subject was made from it. Failures for one token are no
	// outage, however many subjects are made from it.
	Original string
}

// Turn is one exchange's place in the provider's queue. It must be left.
type Turn struct {
	target  *Target
	subject string
	turn    *schedule.Turn
}

// Queue puts an exchange of subject in the provider's queue. Unlike [Target.Exchange] it lets the
// caller do other things while it waits, and it waits through an outage.
func (t *Target) Queue(subject string, caller Caller) *Turn {
	r := schedule.Request{
		Rank: schedule.Stranger, Address: caller.Address, Subject: maphash.String(t.client.seed, cmp.Or(caller.Original, subject)),
		Since: caller.Since, Deadline: caller.Deadline, GiveUpAfter: caller.GiveUpAfter,
		Admitted: caller.Admitted, SkipDelay: caller.SkipDelay,
	}
	if caller.Known {
		r.Rank = schedule.Known
	}
	if r.Deadline == nil {
		r.Deadline = func() time.Time { return time.Now().Add(24 * time.Hour) }
	}
	return &Turn{t, subject, t.client.scheduler.Join(r)}
}

// Ready is closed when the turn has come, or has been refused.
func (t *Turn) Ready() <-chan struct{} { return t.turn.Ready() }

// Err returns why the turn was refused, or nil. It may be called once Ready is closed.
func (t *Turn) Err() error { return t.target.client.refusal(t.turn.Err()) }

// Exchange waits for the turn, and then sends the exchange. It may be called once.
func (t *Turn) Exchange(ctx context.Context) (Token, error) {
	if err := t.target.Screen(t.subject); err != nil {
		return Token{}, err
	}
	return t.target.client.use(ctx, t.turn, func(ctx context.Context) (Token, error) { return t.target.send(ctx, t.subject) })
}

// Leave gives up the place, if it has not been used.
func (t *Turn) Leave() { t.turn.Finish(schedule.Outcome{}) }

// Delay starts no exchange for d, so as to leave the CPU to something more pressing. It does not hold
// back what is urgent, nor a queue that has waited for 400 ms. For up to 3 s after it, exchanges begin
// 10 ms apart.
func (c *Client) Delay(d time.Duration) { c.scheduler.Delay(d) }

// inTurn queues a request about token for up to the client's timeout, and sends it.
func (c *Client) inTurn(ctx context.Context, rank schedule.Rank, token string, send func(context.Context) (Token, error)) (Token, error) {
	if c.opts.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.opts.Timeout)
		defer cancel()
	}
	waiting, stopWaiting := context.WithTimeout(ctx, maxTimeout)
	defer stopWaiting()
	deadline, _ := waiting.Deadline()

	turn := c.scheduler.Join(schedule.Request{
		Rank: rank, Subject: maphash.String(c.seed, token), Since: time.Now(), Deadline: func() time.Time { return deadline },
	})
	defer turn.Finish(schedule.Outcome{})
	if err := c.await(waiting, turn); err != nil {
		return Token{}, err
	}
	return c.use(ctx, turn, send)
}

func (c *Client) await(ctx context.Context, turn *schedule.Turn) error {
	select {
	case <-turn.Ready():
		return c.refusal(turn.Err())
	case <-ctx.Done():
		return unsent(Unavailable, "timed out in the queue for the provider; see concurrency")
	}
}

// use sends a request when its turn has come, and tells the scheduler what that showed.
func (c *Client) use(ctx context.Context, turn *schedule.Turn, send func(context.Context) (Token, error)) (Token, error) {
	if err := c.await(ctx, turn); err != nil {
		return Token{}, err
	}
	ctx, stop := c.withSendTimeout(ctx)
	defer stop()
	sent := time.Now()
	token, err := send(ctx)
	if errors.Is(context.Cause(ctx), context.Canceled) {
		turn.Finish(schedule.Outcome{}) // the caller gave up, which says nothing of the provider
	} else {
		turn.Finish(outcomeOf(err, time.Since(sent)))
	}
	return token, err
}

// withSendTimeout bounds one request. The default timeout is put off while the provider is working
// through a backlog: a request that is cut off there is still served, for nobody, and then sent again.
func (c *Client) withSendTimeout(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	sent, blind := time.Now(), !c.scheduler.Status().Measured
	var expire func()
	expire = func() {
		// A burst at a provider of unknown pace can land wholly behind other replicas' requests, and then
		// no answer comes in time to show the backlog.
		status, waited := c.scheduler.Status(), time.Since(sent)
		backlogged := status.LastSlow.After(sent) || blind && status.Crowded && waited < 2*maxTimeout
		if ctx.Err() == nil && c.opts.Timeout == 0 && waited < maxBackloggedTimeout && backlogged {
			time.AfterFunc(time.Second/4, expire)
			return
		}
		cancel(context.DeadlineExceeded)
	}
	timer := time.AfterFunc(cmp.Or(c.opts.Timeout, maxTimeout), expire)
	return ctx, func() { timer.Stop(); cancel(nil) }
}

func outcomeOf(err error, took time.Duration) schedule.Outcome {
	if err == nil {
		return schedule.Outcome{Result: schedule.Answered, Took: took}
	}
	switch e := AsError(err); {
	case e.Class == Unavailable && e.NotSent():
		return schedule.Outcome{Result: schedule.Unreachable, Cause: e}
	case e.Class == Unavailable:
		return schedule.Outcome{Result: schedule.Failed, Cause: e, RetryAfter: e.RetryAfter}
	case e.NotSent():
		return schedule.Outcome{}
	}
	return schedule.Outcome{Result: schedule.Answered, Took: took}
}

// refusal returns the error for the scheduler's reason, which may be nil, to refuse a turn.
func (c *Client) refusal(reason error) error {
	switch {
	case reason == nil:
		return nil
	case errors.Is(reason, schedule.ErrFull), errors.Is(reason, schedule.ErrTooLong):
		return unsent(Overloaded, "%v; see concurrency and queue", reason)
	}
	return outageError(reason, c.scheduler.Status().Pause)
}
