package textform

// JSONTokens walks well-formed JSON of no known type. It does not stop at commas and colons.
type JSONTokens struct{ reader JSONReader }

// Reset starts on another text.
func (t *JSONTokens) Reset(json string) { t.reader.rest = json }

// Peek returns the first byte of the next key, value or closing bracket.
func (t *JSONTokens) Peek() byte { return t.reader.peek() }

// PassBracket passes the bracket or the brace that Peek has found.
func (t *JSONTokens) PassBracket() { t.reader.rest = t.reader.rest[1:] }

// Next passes the key or the whole value that Peek has found, and returns it as it is written.
func (t *JSONTokens) Next() string { return t.reader.token() }
