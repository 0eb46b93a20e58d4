package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

const routesPerTeam = 100

// teams times a replica that has 10,000 routes from 100 teams, and then a change to one team's.
func (b *bench) teams(ctx context.Context) error {
	count := b.count(100)
	r, err := b.rig(rig.Options{Config: teamsConfig(count), Prepare: func(r *rig.Rig) (err error) {
		for team := range count {
			err = errors.Join(err, r.WriteFile(teamFile(team, "")))
		}
		return err
	}})
	if err != nil {
		return err
	}
	defer r.Close()

	var times, peaks, starts, changes, delays samples
	for i := 0; i < b.count(5) && ctx.Err() == nil; i++ {
		old, began := r.Bridges()[0], time.Now()
		replica, err := r.StartBridge()
		if err != nil {
			return err
		}
		if err := replica.WaitReady(); err != nil {
			return err
		}
		times, starts = append(times, milliseconds(time.Since(began))), append(starts, milliseconds(onCPU(replica.Process)))
		if err := r.Route(replica); err != nil {
			return err
		}
		old.Kill()
		time.Sleep(time.Second) // for the collector to finish with the start

		path, before, began := fmt.Sprint("/new", i), onCPU(replica.Process), time.Now()
		if err := r.WriteFile(teamFile(0, path)); err != nil {
			return err
		}
		if err := replica.WaitFor(func() error {
			if result := r.Do(rig.Call{Host: "api0.team0.example.com", Target: path}); result.Status != http.StatusOK {
				time.Sleep(50 * time.Millisecond)
				return errors.New(result.String())
			}
			return nil
		}); err != nil {
			return err
		}
		delays, changes = append(delays, milliseconds(time.Since(began))), append(changes, milliseconds(onCPU(replica.Process)-before))
		_, peak, err := resident(replica.Process)
		if err != nil {
			return err
		}
		peaks = append(peaks, peak)
	}
	b.judge(times.median() <= 2000, "at most 2,000 ms", "start to ready with %d routes from %d teams: %s", count*routesPerTeam, count, times.spread(0, " ms"))
	b.judge(peaks.median() < 150, "under 150 MB", "peak resident memory: %s", peaks.spread(0, " MB"))
	b.judge(delays.median() <= 2000, "at most 2,000 ms", "a change to one team's file, until it is in force: %s", delays.spread(0, " ms"))
	b.show("CPU for that change: %s, against %s for the start", changes.spread(0, " ms"), starts.spread(0, " ms"))
	return ctx.Err()
}

const benchProvider = "providers:\n  idp: {issuer: \"$ISSUER\", clientId: app}\n"

func teamsConfig(count int) string {
	var config strings.Builder
	config.WriteString(benchProvider + "routesFrom: {directory: routes}\nteams:\n")
	for team := range count {
		fmt.Fprintf(&config, "  team%d: {hosts: [\"*.team%[1]d.example.com\"], providers: [idp], audiences: [team%[1]d]}\n", team)
	}
	return config.String()
}

// teamFile gives each route an exchange, validation, a claim header and a rule that no other has. If
// public is set, it is the prefix of one more route.
func teamFile(team int, public string) (path, text string) {
	var file strings.Builder
	file.WriteString("routes:\n")
	for n := range routesPerTeam {
		fmt.Fprintf(&file, `  - name: r%[1]d
    hosts: [api%[3]d.team%[2]d.example.com]
    pathPrefix: /service%[1]d
    validate: {audience: [bridge]}
    allow: "'team%[2]d-%[1]d' in claims.groups || request.method == 'GET'"
    exchange: {audience: [team%[2]d], scopes: [s%[1]d]}
    claimHeaders: {X-User: sub}
`, n, team, n/routesPerHost)
	}
	if public != "" {
		fmt.Fprintf(&file, "  - {name: new, hosts: [api0.team%d.example.com], pathPrefix: %s, public: true}\n", team, public)
	}
	return fmt.Sprintf("routes/team%d/routes.yaml", team), file.String()
}

// shape is a kind of configuration file, which can be made at any size.
type shape struct {
	name string
	size int
	// line writes the nth part, after start.
	start string
	line  func(w io.Writer, n int)
	valid bool
}

func shapes() []shape {
	format := func(format string) func(io.Writer, int) {
		return func(w io.Writer, n int) { fmt.Fprintf(w, format, n) }
	}
	return []shape{
		{"routes with a rule each", 10_000, "routes:\n", format("- {name: r%d, hosts: h%[1]d.test, exchange: {}, allow: \"'g%[1]d' in claims.groups\"}\n"), true},
		{"routes of one host, with a claim header each", 10_000, "routes:\n",
			format("- {name: r%d, hosts: a.test, pathPrefix: /p%[1]d, exchange: {}, claimHeaders: {X-Claim-%[1]d: sub}}\n"), true},
		{"issuers of one host and prefix", 10_000, "routes:\n", format("- {name: r%d, hosts: a.test, exchange: {}, validate: {issuer: i%[1]d}}\n"), true},
		{"routes that all clash", 10_000, "routes:\n", format("- {name: r%d, hosts: a.test, public: true}\n"), false},
		{"routes with a typo each", 50_000, "routes:\n", format("- {name: r%d, hosts: h%[1]d.test, exchnage: {}}\n"), false},
		{"unknown keys", 40_000, "", format("key%d: 1\n"), false},
	}
}

// growth runs validate on files of each shape, and on others that are ten times as large.
func (b *bench) growth(ctx context.Context) error {
	r, err := rig.Empty()
	if err != nil {
		return err
	}
	defer r.Close()
	for _, s := range shapes() {
		var times, sizes samples
		var large cost
		for range b.count(5) {
			small, smallErr := b.validate(ctx, r, s, b.count(s.size/10))
			if large, err = b.validate(ctx, r, s, b.count(s.size)); err != nil || smallErr != nil {
				return errors.Join(err, smallErr)
			}
			times, sizes = append(times, large.cpu/small.cpu), append(sizes, large.peak/small.peak)
		}
		b.judge(max(times.median(), sizes.median()) <= 12, "at most 12x", "%d %s (%.0f ms, %.0f MB), against a tenth: CPU %s, memory %s",
			s.size, s.name, large.cpu, large.peak, times.spread(1, "x"), sizes.spread(1, "x"))
	}

	bomb := shape{"aliases", 2000, "routes:\n- &r {name: r, hosts: [" + strings.Repeat("a.test, ", 3000) + "], public: true}\n",
		func(w io.Writer, _ int) { fmt.Fprint(w, "- *r\n") }, false}
	refusal, err := b.validate(ctx, r, bomb, bomb.size)
	b.show("a file of 34 KB whose aliases stand for six million values is refused in %.0f ms, with %.0f MB", refusal.cpu, refusal.peak)
	return err
}

// cost is a command's CPU time in milliseconds, and its peak memory in megabytes.
type cost struct{ cpu, peak float64 }

func (b *bench) validate(ctx context.Context, r *rig.Rig, s shape, size int) (cost, error) {
	var file strings.Builder
	file.WriteString(strings.Replace(benchProvider, "$ISSUER", "https://id.test", 1) + s.start)
	for n := range size {
		s.line(&file, n)
	}
	if err := r.WriteFile("shape.yaml", file.String()); err != nil {
		return cost{}, err
	}
	cmd := exec.CommandContext(ctx, b.Binary, "validate", "--config", filepath.Join(r.Dir, "shape.yaml"))
	err := cmd.Run()
	if cmd.ProcessState == nil || !cmd.ProcessState.Exited() || (err == nil) != s.valid && size > 1 {
		return cost{}, fmt.Errorf("%d %s: validate ended with %v", size, s.name, cmd.ProcessState)
	}
	usage := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	return cost{milliseconds(cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()), float64(usage.Maxrss) * 1024 / megabyte}, nil
}
