package lineedit

import (
	"fmt"
	"io"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/terminal"
)

// display keeps the screen like the latest view, by drawing from the first cell that has changed.
type display struct {
	out  io.Writer
	size func() (width, height int)

	view   view
	shown  frame
	cursor place
	top    int // the first row that is shown, of an entry that is taller than the screen
	unsent []byte
	err    error
}

func (d *display) begin() {
	*d = display{out: d.out, size: d.size, unsent: []byte(markPastes)}
}

func (d *display) clear() {
	d.shown, d.cursor = frame{}, place{}
	d.unsent = append(d.unsent, "\x1b[H"+terminal.EraseBelow...)
}

func (d *display) show(v view) {
	width, height := d.size()
	whole, rows := layOut(v, width), height-1
	d.top = min(d.top, whole.cursor.row, max(0, whole.at.row+1-rows))
	d.top = max(d.top, whole.cursor.row+1-rows)
	d.draw(whole.window(d.top, rows))
	d.view = v
	d.send()
}

// end draws all of the view, which may scroll, and then last.
func (d *display) end(v view, last string) error {
	width, _ := d.size()
	d.draw(layOut(v, width))
	d.unsent = append(d.unsent, unmarkPastes+last...)
	d.send()
	return d.err
}

func (d *display) draw(next frame) {
	if d.shown.cells != nil && d.shown.width != next.width {
		// The terminal has wrapped the old text anew.
		d.cursor = layOut(d.view, next.width).cursor
		d.cursor.row = max(0, d.cursor.row-d.top)
		d.shown.cells = []cell{{}, {}}
	}
	old, same := d.shown.cells, 0
	for same < min(len(old), len(next.cells)) && old[same] == next.cells[same] {
		same++
	}
	if same < len(next.cells) {
		if d.moveTo(next.cells[same].place); same < len(old)-1 {
			d.erase()
		}
		d.write(next.cells[same:])
	}
	d.moveTo(next.cursor)
	d.shown = next
}

// erase clears from the cursor on. Some terminals save the screen when all of it is cleared, so it keeps off the corner.
func (d *display) erase() {
	if d.cursor.column > 0 {
		d.unsent = append(d.unsent, terminal.EraseBelow...)
	} else {
		d.unsent = append(d.unsent, " "+terminal.EraseBelow+"\r"...)
	}
}

func (d *display) write(cells []cell) {
	color := terminal.Plain
	for _, c := range cells {
		if c.color != color {
			color = c.color
			d.unsent = append(d.unsent, color.Select()...)
		}
		d.unsent, d.cursor = append(d.unsent, c.text...), c.place
	}
}

func (d *display) moveTo(to place) {
	move := func(by int, forward, back byte) {
		if by > 0 {
			d.unsent = fmt.Appendf(d.unsent, "\x1b[%d%c", by, forward)
		} else if by < 0 {
			d.unsent = fmt.Appendf(d.unsent, "\x1b[%d%c", -by, back)
		}
	}
	move(to.row-d.cursor.row, 'B', 'A')
	move(to.column-d.cursor.column, 'C', 'D')
	d.cursor = to
}

func (d *display) send() {
	if d.err == nil && len(d.unsent) > 0 {
		_, d.err = d.out.Write(d.unsent)
	}
	d.unsent = d.unsent[:0]
}
