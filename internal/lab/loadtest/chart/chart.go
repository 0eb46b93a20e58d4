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

// The edges of the plot. The right one depends on the picture's width.
const left, top, bottom = 60.0, 54.0, 324.0

// layout is what differs between a desktop's picture and a phone's.
type layout struct {
	width, maxXSteps float64
	markLabels       bool
}

func (l layout) right() float64 { return l.width - 20 }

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
func (c Chart) SVG() string { return c.draw(layout{width: 820, maxXSteps: 12, markLabels: true}) }

// NarrowSVG is SVG for a phone. Its marks have only a number, from 1, so the caller must list them.
func (c Chart) NarrowSVG() string { return c.draw(layout{width: 320, maxXSteps: 6}) }

func (c Chart) draw(l layout) string {
	p := &plot{scale: c.scale(l), legendX: left, legendY: bottom + 62}
	fmt.Fprintf(p, `<title>%s</title><rect width="100%%" height="100%%" fill="#fff"/>`+"\n", html.EscapeString(c.Title))
	p.text(4, 18, `font-size="15" font-weight="600"`, c.Title)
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
	// The height is known only now, as the legend wraps.
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %g %g" role="img" font-family="system-ui, sans-serif" font-size="12" fill="#1f2328">`+"\n%s</svg>\n",
		l.width, p.legendY+14, p.String())
}

// scale maps values to places. Y runs over whole powers of ten.
type scale struct {
	layout
	xStep, xMax, yLow, yHigh float64
}

func (c Chart) scale(l layout) scale {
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
	for _, factor := range []float64{2, 2.5, 2, 2} { // steps of 1, 2, 5, 10 or 20
		if xMax/step > l.maxXSteps {
			step *= factor
		}
	}
	return scale{l, step, math.Ceil(xMax/step) * step, math.Floor(low), math.Floor(high) + 1}
}

func (s scale) x(v float64) float64 { return left + (s.right()-left)*v/s.xMax }
func (s scale) y(v float64) float64 {
	return bottom - (bottom-top)*(math.Log10(v)-s.yLow)/(s.yHigh-s.yLow)
}

type plot struct {
	strings.Builder
	scale
	// Where the legend's next entry goes.
	legendX, legendY float64
}
