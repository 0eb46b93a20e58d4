package chart

import (
	"encoding/xml"
	"testing"
)

func TestEachPowerOfTenIsOneEqualStepUp(t *testing.T) {
	c := Chart{Title: "a < b", Series: []Series{{Name: "R&D", Points: []Point{{0, 1, false}, {5, 10, false}, {10, 100, true}}}}}
	var svg struct {
		Title string `xml:"title"`
		Line  struct {
			Points string `xml:"d,attr"`
		} `xml:"path"`
	}
	if err := xml.Unmarshal([]byte(c.SVG()), &svg); err != nil {
		t.Fatal(err)
	}
	if want := "M60.0,324.0 L430.0,234.0 M800.0,144.0"; svg.Line.Points != want || svg.Title != c.Title {
		t.Errorf("got %+v, want points %s", svg, want)
	}
}
