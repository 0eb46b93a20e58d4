// Package chart draws lines on a logarithmic scale, as SVG that needs no script or font.
package chart

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// Colours that differ in lightness too.
const (
	Blue  = "#1d5fc2"
	Green = "#2da44e"
	Red   = "#cf222e"
	Amber = "#d4a72c"
)

// The size of the picture, and the edges of the plot inside it.
const (
	width, height            = 820, 380
	left, right, top, bottom = 60.0, 800.0, 60.0, 330.0
)

// Chart is a picture. X starts at zero, and every Y must be positive.
type Chart struct {
	Title, XLabel, YLabel string
	Series                []Series
	Ticks                 []Ticks
	Marks                 []Mark
}

// Series is one line.
type Series struct {
	Name, Color string
	Dashed      bool
	Points      []Point
}

// Point is a place on a line.
type Point struct {
	X, Y float64
	// AfterGap leaves out the line that would lead here.
	AfterGap bool
}

// Ticks are events of one kind, drawn along the X axis.
type Ticks struct {
	Name, Color string
	X           []float64
}

// Mark is a vertical line with a label.
type Mark struct {
	X     float64
	Label string
}

// SVG returns the picture, with all text escaped.
func (c Chart) SVG() string {
	p := &plot{scale: c.scale(), legend: left}
	fmt.Fprintf(p, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" role="img" font-family="system-ui, sans-serif" font-size="12" fill="#1f2328">`+"\n", width, height)
	fmt.Fprintf(p, `<title>%s</title><rect width="100%%" height="100%%" fill="#fff"/>`+"\n", html.EscapeString(c.Title))
	p.text(left, 20, `font-size="15" font-weight="600"`, c.Title)
	p.axes(c.XLabel, c.YLabel)
	for _, s := range c.Series {
		p.series(s)
	}
	for _, t := range c.Ticks {
		p.ticks(t)
	}
	for i, m := range c.Marks {
		p.mark(m, i)
	}
	return p.String() + "</svg>\n"
}

// scale maps values to places. Y runs over whole powers of ten.
type scale struct{ xStep, xMax, yLow, yHigh float64 }

func (c Chart) scale() scale {
	xMax, low, high := 0.0, math.Inf(1), math.Inf(-1)
	for _, s := range c.Series {
		for _, p := range s.Points {
			xMax, low, high = max(xMax, p.X), min(low, math.Log10(p.Y)), max(high, math.Log10(p.Y))
		}
	}
	for _, t := range c.Ticks {
		for _, x := range t.X {
			xMax = max(xMax, x)
		}
	}
	for _, m := range c.Marks {
		xMax = max(xMax, m.X)
	}
	if low > high {
		low, high = 0, 0
	}
	xMax = max(xMax, 1)
	step := math.Pow(10, math.Floor(math.Log10(xMax))-1)
	for _, factor := range []float64{2, 2.5, 2} { // steps of 1, 2, 5 or 10
		if xMax/step > 12 {
			step *= factor
		}
	}
	return scale{step, math.Ceil(xMax/step) * step, math.Floor(low), math.Floor(high) + 1}
}

func (s scale) x(v float64) float64 { return left + (right-left)*v/s.xMax }
func (s scale) y(v float64) float64 {
	return bottom - (bottom-top)*(math.Log10(v)-s.yLow)/(s.yHigh-s.yLow)
}

type plot struct {
	strings.Builder
	scale
	// legend is where its next entry goes.
	legend float64
}
