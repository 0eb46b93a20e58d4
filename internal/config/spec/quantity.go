package spec

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// Duration is a time with its unit, or zero.
type Duration time.Duration

const durationPattern = `^[\s+-]*(0\s*|([0-9.][0-9. ]*([nNuUµμmM] *[sS]|[sSmMhH])\s*)+)$`

func (d *Duration) read(n node) {
	parsed, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(n.text(), " ", "")))
	if err != nil || parsed < 0 {
		n.fail("use a time with its unit, such as 200ms, 5s, 15m or 12h")
		return
	}
	*d = Duration(parsed)
}

func (*Duration) schema(definitions) *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"string", "integer", "null"}, Pattern: durationPattern, Minimum: new(0.0), Maximum: new(0.0)}
}

// PositiveDuration is a Duration that cannot be written as zero, which stands for the default.
type PositiveDuration time.Duration

func (d *PositiveDuration) read(n node) {
	if (*Duration)(d).read(n); *d == 0 {
		n.fail("must be more than zero; remove it for the default")
	}
}

func (*PositiveDuration) schema(definitions) *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"string", "null"}, Pattern: durationPattern}
}

// Size is a number of bytes, written in megabytes or gigabytes.
type Size uint64

const sizePattern = `^\s*([1-9]\d{0,5}) ?([mMgG][iI]?)[bB]?\s*$`

func (s *Size) read(n node) {
	m := regexp.MustCompile(sizePattern).FindStringSubmatch(strings.ToLower(n.text()))
	if m == nil {
		n.fail("use a whole number of MiB or GiB, such as 64MiB")
		return
	}
	count, _ := strconv.ParseUint(m[1], 10, 64) // it is digits
	*s = Size(count) * map[string]Size{"m": 1e6, "mi": 1 << 20, "g": 1e9, "gi": 1 << 30}[m[2]]
}

func (*Size) schema(definitions) *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"string", "null"}, Pattern: sizePattern}
}

const maxCount = 1_000_000

func (n node) count() int { return n.countFrom(1) }

func (n node) countFrom(least int) int {
	count, err := strconv.Atoi(n.text())
	if err != nil || count < least || count > maxCount {
		n.fail("use a whole number from %d to %d, with no separators", least, maxCount)
		return 0
	}
	return count
}

func countSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"integer", "string", "null"}, Pattern: `^\s*\+?\d+\s*$`, Minimum: new(1.0), Maximum: new(float64(maxCount))}
}

// CountOrZero is a count for which none is a choice.
type CountOrZero int

func (c *CountOrZero) read(n node) { *c = CountOrZero(n.countFrom(0)) }

func (*CountOrZero) schema(definitions) *jsonschema.Schema {
	schema := countSchema()
	schema.Minimum = new(0.0)
	return schema
}
