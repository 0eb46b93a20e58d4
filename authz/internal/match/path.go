package match

import (
	"net/url"
	"strings"
)

const maxTargetBytes = 16 << 10

// CheckTarget refuses a target that cannot be matched, or put in a Location header, safely.
func CheckTarget(target string) error {
	if len(target) > maxTargetBytes {
		return ErrTargetTooLong
	}
	if !strings.HasPrefix(target, "/") || strings.ContainsFunc(target, func(c rune) bool { return c <= ' ' || c == 0x7f || c == '#' }) {
		return ErrBadTarget
	}
	return nil
}

// normalForms returns the ways in which an application may read path: decoded and case-folded, with
// backslashes, path parameters and doubled slashes resolved. It refuses a dot segment in any.
func normalForms(path string) ([]string, error) {
	if isPlain(path) {
		return []string{path}, nil
	}
	inputs := []string{path}
	if strings.Contains(path, ";") {
		// Servlet containers drop parameters before they decode, so an escaped slash in one is lost.
		inputs = append(inputs, dropParameters(path))
	}

	forms := make([]string, len(inputs))
	for i, input := range inputs {
		decoded, err := url.PathUnescape(input)
		if err != nil {
			return nil, ErrBadEscape
		}
		// Upper first, so that letters such as "ſ" fold as case-blind routers fold them.
		folded := strings.ToLower(strings.ToUpper(decoded))

		var form strings.Builder
		for segment := range strings.SplitSeq(dropParameters(strings.ReplaceAll(folded, `\`, "/")), "/") {
			if segment == "." || segment == ".." {
				return nil, ErrDotSegment
			}
			if segment != "" {
				form.WriteString("/" + segment)
			}
		}
		forms[i] = form.String()
	}
	return forms, nil
}

// Readings returns each way in which an application may read path, or none if it is refused. Some take
// a final slash as part of the path and some do not, so one that may have it is read both ways.
func Readings(path string) (readings []string) {
	forms, _ := normalForms(path)
	decoded, _ := url.PathUnescape(path)
	endsInSlash := func(path string) bool {
		return strings.HasSuffix(dropParameters(strings.ReplaceAll(path, `\`, "/")), "/")
	}
	for _, form := range forms {
		form = strings.TrimSuffix(form, "/")
		if form != "" {
			readings = append(readings, form)
		}
		if form == "" || endsInSlash(decoded) || endsInSlash(path) {
			readings = append(readings, form+"/")
		}
	}
	return readings
}

// IsUnambiguous reports whether path has no dot segment or bad escape, however it is read.
func IsUnambiguous(path string) bool {
	_, err := normalForms(path)
	return err == nil
}

// isPlain reports whether path is already normal, as nearly all are.
func isPlain(path string) bool {
	for i := range len(path) {
		switch c := path[i]; {
		case c == '%', c == ';', c == '\\', c >= 'A' && c <= 'Z', c >= 0x80:
			return false
		case (c == '/' || c == '.') && i > 0 && path[i-1] == '/':
			return false
		}
	}
	return true
}

func dropParameters(path string) string {
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		segments[i], _, _ = strings.Cut(segment, ";")
	}
	return strings.Join(segments, "/")
}

// UnderPrefix reports whether path starts with prefix, on whole segments.
func UnderPrefix(path, prefix string) bool {
	rest, ok := strings.CutPrefix(path, prefix)
	return ok && (rest == "" || rest[0] == '/')
}
