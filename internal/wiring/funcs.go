package wiring

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/authzbridge/authzbridge/internal/base/header"
)

func templateFuncs() template.FuncMap {
	return template.FuncMap{
		"join":      strings.Join,
		"quote":     strconv.Quote,
		"list":      jsonList,
		"spellings": header.Spellings,
		"canonical": http.CanonicalHeaderKey,
		"yamlHost":  yamlHost,
		"variable":  func(name string) string { return strings.ReplaceAll(name, "-", "_") },
		"seconds":   func(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) + "s" },
		"duration":  gatewayAPIDuration,
	}
}

// yamlHost quotes an IPv6 address, whose colons YAML would read as syntax.
func yamlHost(host string) string {
	if strings.Contains(host, ":") {
		return strconv.Quote(host)
	}
	return host
}

// jsonList is valid YAML whatever the items hold.
func jsonList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		text, _ := json.Marshal(item) // a string cannot fail
		quoted[i] = string(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// gatewayAPIDuration has no fractions, which Gateway API refuses.
func gatewayAPIDuration(d time.Duration) string {
	whole, rest := d.Truncate(time.Second), d%time.Second
	switch millis := fmt.Sprint(rest.Milliseconds(), "ms"); {
	case rest == 0:
		return whole.String()
	case whole == 0:
		return millis
	default:
		return whole.String() + millis
	}
}
