package grammar

import (
	"strconv"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
)

// Type reads the name of a type.
func (p *Parser) Type() *ast.TypeName {
	p.Descend()
	defer p.Ascend()
	node := p.elementType()
	if node.Name == "interval" && intervalField(p.Token()) != "" {
		p.Refuse("an interval type with fields")
	}
	// Each pair of brackets is a level. As in PostgreSQL, a size within them is ignored.
	wrap := func() { node = &ast.TypeName{Place: node.Place, Name: "array", Element: node} }
	if p.Accept("array") && !p.Is("[") {
		wrap()
	}
	for levels := 1; p.Accept("["); levels++ {
		if levels > maxArrayLevels {
			p.Refuse("an array type with so many levels")
		}
		if wrap(); p.Token().Kind == lexer.Integer {
			p.Next()
		}
		p.Expect("]")
	}
	return node
}

const maxArrayLevels = 1000

// Fields reads name type, name type, ...
func (p *Parser) Fields() (fields []ast.StructField) {
	p.List(func() {
		fields = append(fields, ast.StructField{Place: p.Place(), Name: p.Name().Name, Type: p.Type()})
	})
	return fields
}

// AtNamedType tells "name type" from a type alone, which may also be several words.
func (p *Parser) AtNamedType() bool {
	return p.Peek(1).IsFunctionName() && p.typeWords() == 1 && !p.atTimeZone(1)
}

// typeWords returns how many of the next words name a type, leaving out any time zone.
func (p *Parser) typeWords() int {
	if p.Is("double", "precision") || p.Token().IsAny("character", "char", "bit") && p.Peek(1).Is("varying") {
		return 2
	}
	return 1
}

func (p *Parser) elementType() *ast.TypeName {
	node := &ast.TypeName{Place: p.Place()}
	switch {
	case p.Accept("struct", "<"):
		node.Name, node.Fields = "struct", p.Fields()
		p.ExpectCloseAngle()
		return node
	case p.Accept("map", "("):
		node.Name, node.Key = "map", p.Type()
		p.Expect(",")
		node.Element = p.Type()
		p.Expect(")")
		return node
	}
	p.Accept("pg_catalog", ".")
	p.Require(p.Token().IsFunctionName())
	if p.Peek(1).Is(".") {
		p.Refuse("a type in a schema")
	}
	words, first := p.typeWords(), p.Next()
	if node.Name = first.Text; words == 2 {
		node.Name += " " + p.Next().Text
	} else if first.Kind == lexer.QuotedName && first.Text == "char" {
		node.Name = `"char"` // the catalog's type of one byte, which is not CHAR
	}
	node.Modifiers = p.modifiers()
	if zone := p.Token(); (node.Name == "time" || node.Name == "timestamp") && p.atTimeZone(0) {
		p.Expect(zone.Text, "time", "zone")
		node.Name += " " + zone.Text + " time zone"
	}
	return node
}

func (p *Parser) atTimeZone(ahead int) bool {
	return p.Peek(ahead).IsAny("with", "without") && p.Peek(ahead+1).Is("time")
}

func (p *Parser) modifiers() (modifiers []int) {
	if !p.Accept("(") {
		return nil
	}
	p.List(func() {
		token := p.Index()
		modifier, err := strconv.ParseInt(p.SignedNumber().Text, 10, 32)
		if err != nil {
			p.Reject(token)
		}
		modifiers = append(modifiers, int(modifier))
	})
	p.Expect(")")
	return modifiers
}

// atTypedLiteral reports whether a type and then a string come next, as in DATE '2024-01-01'.
func (p *Parser) atTypedLiteral() bool {
	if !p.Token().IsFunctionName() {
		return false
	}
	ahead := p.typeWords()
	if p.Is("pg_catalog", ".") {
		ahead += 2
	}
	if p.Peek(ahead).Is("(") {
		ahead = p.Past(ahead)
	}
	return p.Peek(ahead).Kind == lexer.String || p.Token().IsAny("time", "timestamp") && p.atTimeZone(ahead) || p.atIntervalNumber()
}

func (p *Parser) typedLiteral() ast.Expr {
	node := &ast.Cast{Place: p.Place(), Type: p.elementType()}
	value := &ast.Literal{Place: p.Place(), Kind: ast.StringLiteral}
	if node.Operand = value; node.Type.Name == "interval" {
		value.Text = p.intervalText(node.Type)
	} else {
		value.Text = p.ExpectKind(lexer.String)
	}
	return node
}
