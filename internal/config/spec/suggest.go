package spec

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	// maxSuggestions bounds the work on a file whose every line is wrong.
	maxSuggestions = 1000
	maxListed      = 40
)

// Suggests reports whether a further mistake would still get a suggestion.
func (d *Document) Suggests() bool { return len(d.Errors) < maxSuggestions }

// Suggest names the nearest of known, or lists them if none is near.
func (d *Document) Suggest(word string, known []string) string {
	if !d.Suggests() {
		return "check its spelling"
	}
	fold := func(s string) string {
		return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(s, "_", ""), "-", ""))
	}
	best, least := "", max(len(word)/3, 2)+1
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(fold(word[:min(len(word), maxKeyBytes)]), fold(candidate))
		if len(word) > 3 && strings.Contains(fold(candidate), fold(word)) {
			distance = min(distance, 2)
		}
		if distance < least {
			best, least = candidate, distance
		}
	}
	if best != "" {
		return `did you mean "` + best + `"?`
	}
	return "use one of " + Some(known)
}

// Some lists names for a message, or the first of them if there are many.
func Some(names []string) string {
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > maxListed:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), len(names)-maxListed)
	}
	return strings.Join(names, ", ")
}
