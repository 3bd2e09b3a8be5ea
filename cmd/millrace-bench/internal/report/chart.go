package report

import (
	"bytes"
	"fmt"
	"html"
	"math"
)

// A Panel is the part of a chart that shows one suite against one peer.
type Panel struct {
	Title string
	Bars  []Bar
}

// A Bar is a peer's time on a job, divided by the first engine's.
type Bar struct {
	Name  string
	Ratio float64
}

// Panels returns a panel for each peer that has ratios.
func (r Report) Panels(title string) (panels []Panel) {
	for i := 1; i < len(r.Engines); i++ {
		p := Panel{Title: fmt.Sprintf("%s: speed over %s's", title, r.Engines[i].Name)}
		for _, j := range r.Jobs {
			if j.compares(i) {
				p.Bars = append(p.Bars, Bar{j.Name, float64(j.Outcomes[i].Wall) / float64(j.Outcomes[0].Wall)})
			}
		}
		if p.Bars != nil {
			panels = append(panels, p)
		}
	}
	return panels
}

// The measures of a chart, in pixels.
const (
	panelWidth, nameWidth, plotWidth = 440, 105, 280
	rowHeight, barHeight             = 18, 12
	titleHeight, axisHeight          = 34, 26
)

// Chart draws the panels as SVG, in two columns of about the same height. They share a logarithmic scale, on which bars start at 1.
func Chart(panels []Panel) []byte {
	s, total := scale{0.5, 2}, 0
	for _, p := range panels {
		total += p.height()
		for _, bar := range p.Bars {
			s.low, s.high = min(s.low, bar.Ratio), max(s.high, bar.Ratio)
		}
	}
	var body bytes.Buffer
	var heights [2]int
	for _, p := range panels {
		column := 0
		if heights[1] > 0 || heights[0] > 0 && 2*heights[0]+p.height() > total {
			column = 1
		}
		fmt.Fprintf(&body, "<g transform=\"translate(%d %d)\">\n", column*panelWidth, heights[column])
		p.draw(&body, s)
		body.WriteString("</g>\n")
		heights[column] += p.height()
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12" fill="#1f2328">
<title>How many times faster Millrace is than its peers</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%[3]s</svg>
`, 2*panelWidth, max(heights[0], heights[1]), &body)
}

func (p Panel) height() int { return titleHeight + len(p.Bars)*rowHeight + axisHeight }

func (p Panel) draw(b *bytes.Buffer, s scale) {
	fmt.Fprintf(b, "<text x=\"12\" y=\"22\" font-size=\"14\" font-weight=\"bold\">%s</text>\n", html.EscapeString(p.Title))
	bottom := p.height() - axisHeight
	for _, tick := range s.ticks() {
		stroke := "#e4e7eb"
		if tick == 1 {
			stroke = "#59636e"
		}
		fmt.Fprintf(b, "<path d=\"M%.1f %dV%d\" stroke=%q/>", s.x(tick), titleHeight, bottom, stroke)
		fmt.Fprintf(b, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\" fill=\"#59636e\">%gx</text>\n", s.x(tick), bottom+14, tick)
	}
	for i, bar := range p.Bars {
		top, fill := titleHeight+i*rowHeight+(rowHeight-barHeight)/2, "#2b6cb0"
		if bar.Ratio < 1 {
			fill = "#c2410c"
		}
		left, right, baseline := s.x(min(bar.Ratio, 1)), s.x(max(bar.Ratio, 1)), top+barHeight-2
		fmt.Fprintf(b, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>", nameWidth-8, baseline, html.EscapeString(bar.Name))
		fmt.Fprintf(b, "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=%q/>", left, top, right-left, barHeight, fill)
		fmt.Fprintf(b, "<text x=\"%.1f\" y=\"%d\">%.1fx</text>\n", right+4, baseline, bar.Ratio)
	}
}

// scale is the range of ratios that a plot spans.
type scale struct{ low, high float64 }

func (s scale) x(ratio float64) float64 {
	return nameWidth + plotWidth*math.Log(ratio/s.low)/math.Log(s.high/s.low)
}

func (s scale) ticks() (ticks []float64) {
	for _, tick := range []float64{0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500} {
		if s.low <= tick && tick <= s.high {
			ticks = append(ticks, tick)
		}
	}
	return ticks
}
