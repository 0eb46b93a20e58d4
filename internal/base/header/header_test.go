package header

import (
	"bytes"
	"testing"
)

func TestIsVisibleJudgesEachByteInEachPlace(t *testing.T) {
	for _, others := range []string{"!", "~"} {
		for place := range 19 {
			for c := range 256 {
				text := bytes.Repeat([]byte(others), 19)
				text[place] = byte(c)
				if want := c >= '!' && c <= '~'; IsVisible(string(text)) != want {
					t.Errorf("%q: want %t", text, want)
				}
			}
		}
	}
}
