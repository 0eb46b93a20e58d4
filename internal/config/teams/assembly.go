package teams

import (
	"fmt"
	"maps"
	"strings"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/internal/config"
)

// These are small because each Check lists its host's headers, in every spelling, for the gateway to remove.
const (
	maxHeaders     = 256
	maxHeaderBytes = 32 << 10
)

// assembly is a team's table as it is put together, within the limits.
type assembly struct {
	authz.TableBuilder
	size    config.TeamSize
	headers headerSet
}

func (a *assembly) add(file *config.TeamFile) error {
	size, headers := a.size.Plus(file.Size), a.headers.with(file)
	for _, limit := range []string{size.Over(1), headers.over()} {
		if limit != "" {
			return file.Refuse("would give the team %s", limit)
		}
	}
	if err := a.Add(file.Table); err != nil {
		return file.Locate(err)
	}
	a.size, a.headers = size, headers
	return nil
}

// closeGaps denies what the refused sources would have covered. It reports false if that cannot be told,
// or is too much to keep.
func (a *assembly) closeGaps(refused []*source) bool {
	for _, s := range refused {
		if s.keepsEarlier {
			continue
		}
		if a.headers = a.headers.with(s.file); s.file.Unreadable || a.headers.over() != "" {
			return false
		}
		for _, gap := range s.file.Gaps {
			a.Close(gap)
		}
	}
	for _, s := range refused {
		if !s.keepsEarlier {
			continue
		}
		for _, gap := range s.file.Gaps {
			gap.Headers = nil // those of the earlier version stay in force
			a.CloseIfOpen(gap)
		}
	}
	return true
}

// headerSet is the headers that a team's routes name. It never changes.
type headerSet struct {
	names map[string]bool
	// bytes counts each name once for each way to spell it with dashes and underscores.
	bytes int
}

func (h headerSet) with(file *config.TeamFile) headerSet {
	next := h
	for _, gap := range file.Gaps {
		for _, name := range gap.Headers {
			if next.names[name] {
				continue
			}
			if len(next.names) == len(h.names) { // the first new one
				next.names = map[string]bool{}
				maps.Copy(next.names, h.names)
			}
			next.names[name] = true
			next.bytes += len(name) << min(strings.Count(name, "-"), 6) // one with more is refused
		}
	}
	return next
}

func (h headerSet) over() string {
	switch {
	case len(h.names) > maxHeaders:
		return fmt.Sprintf("over %d different headers", maxHeaders)
	case h.bytes > maxHeaderBytes:
		return fmt.Sprintf("over %d KiB of header names, where each dash doubles a name", maxHeaderBytes>>10)
	}
	return ""
}
