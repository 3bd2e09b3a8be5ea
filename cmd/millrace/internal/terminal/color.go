package terminal

// Color is the parameter of the escape sequence that selects it. The colors are those of the user's own theme.
type Color string

// The colors.
const (
	Plain   Color = ""
	Faint   Color = "2"
	Red     Color = "31"
	Green   Color = "32"
	Yellow  Color = "33"
	Magenta Color = "35"
	Cyan    Color = "36"
)

// Select returns the escape sequence after which text has the color.
func (c Color) Select() string { return "\x1b[" + string(c) + "m" }

// Paint returns text in the color.
func (c Color) Paint(text string) string {
	if c == Plain {
		return text
	}
	return c.Select() + text + Plain.Select()
}
