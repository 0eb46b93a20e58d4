package chart

import (
	"fmt"
	"html"
	"math"
	"strconv"
	"strings"
)

func (p *plot) axes(xLabel, yLabel string) {
	const grid, centred = `stroke="#d8dee4"`, `text-anchor="middle"`
	for power := p.yLow; power <= p.yHigh; power++ {
		v := math.Pow(10, power)
		p.line(left, p.y(v), p.right(), p.y(v), grid)
		p.text(left-8, p.y(v)+4, `text-anchor="end"`, fmt.Sprintf("%.6g", v))
	}
	for i := range int(math.Round(p.xMax/p.xStep)) + 1 {
		v := float64(i) * p.xStep
		p.line(p.x(v), bottom, p.x(v), bottom+5, grid)
		p.text(p.x(v), bottom+20, centred, fmt.Sprintf("%.6g", v))
	}
	p.text((left+p.right())/2, bottom+40, centred, xLabel)
	p.text(4, top-14, "", yLabel+", log scale")
}

func (p *plot) series(s Series) {
	if len(s.Points) == 0 {
		return
	}
	style := fmt.Sprintf(`stroke=%q stroke-width="2"`, s.Color)
	if s.Dashed {
		style = fmt.Sprintf(`stroke=%q stroke-dasharray="4 3"`, s.Color)
	}
	var points []string
	for _, point := range s.Points {
		x, y := p.x(point.X), p.y(point.Y)
		pen := "L"
		if point.AfterGap || len(points) == 0 {
			pen = "M"
		}
		points = append(points, fmt.Sprintf("%s%.1f,%.1f", pen, x, y))
		fmt.Fprintf(p, `<circle cx="%.1f" cy="%.1f" r="2" fill=%q><title>%s: %.4g</title></circle>`+"\n", x, y, s.Color, html.EscapeString(s.Name), point.Y)
	}
	fmt.Fprintf(p, `<path fill="none" %s d=%q/>`+"\n", style, strings.Join(points, " "))
	p.key(s.Name, style)
}

func (p *plot) ticks(t Ticks) {
	style := fmt.Sprintf(`stroke=%q stroke-width="6"`, t.Color)
	for _, x := range t.X {
		p.line(p.x(x), bottom-12, p.x(x), bottom, style)
	}
	if len(t.X) > 0 {
		p.key(t.Name, style)
	}
}

// mark staggers the labels, and turns them inwards, so that they stay apart and in the picture.
func (p *plot) mark(m Mark, index int) {
	x, y := p.x(m.X), top+14+float64(index%3)*15
	p.line(x, top, x, bottom, `stroke="#59636e" stroke-dasharray="2 3"`)
	const halo = `stroke="#fff" stroke-width="4" paint-order="stroke"`
	label := strconv.Itoa(index + 1)
	if p.markLabels {
		label = m.Label
	}
	if x+textWidth(label) > p.right() {
		p.text(x-5, y, halo+` text-anchor="end"`, label)
	} else {
		p.text(x+5, y, halo, label)
	}
}

func (p *plot) key(name, style string) {
	width := 26 + textWidth(name)
	if p.legendX+width > p.width {
		p.legendX, p.legendY = left, p.legendY+20
	}
	p.line(p.legendX, p.legendY, p.legendX+20, p.legendY, style)
	p.text(p.legendX+26, p.legendY+4, "", name)
	p.legendX += width + 20
}

// textWidth is an estimate, since the font is the reader's.
func textWidth(text string) float64 { return 7 * float64(len(text)) }

func (p *plot) line(x1, y1, x2, y2 float64, style string) {
	fmt.Fprintf(p, `<line x1="%.1f" y1="%.1f" x2="%.1f" y2="%.1f" %s/>`+"\n", x1, y1, x2, y2, style)
}

func (p *plot) text(x, y float64, style, text string) {
	fmt.Fprintf(p, `<text x="%.1f" y="%.1f" %s>%s</text>`+"\n", x, y, style, html.EscapeString(text))
}
