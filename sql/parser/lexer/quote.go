package lexer

import "strings"

// keywordsToQuote are the words that PostgreSQL does not take as a name everywhere, between spaces.
const keywordsToQuote = " " +
	"all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both case " +
	"cast char character check coalesce collate collation column concurrently constraint create cross " +
	"current_catalog current_date current_role current_schema current_time current_timestamp current_user dec " +
	"decimal default deferrable desc distinct do else end except exists extract false fetch float for foreign " +
	"freeze from full grant greatest group grouping having ilike in initially inner inout int integer intersect " +
	"interval into is isnull join lateral leading least left like limit localtime localtimestamp national natural " +
	"nchar none normalize not notnull null nullif numeric offset on only or order out outer overlaps overlay " +
	"placing position precision primary real references returning right row select session_user setof similar " +
	"smallint some substring symmetric table tablesample then time timestamp to trailing treat trim true union " +
	"unique user using values varchar variadic verbose when where window with xmlattributes xmlconcat xmlelement " +
	"xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable "

// Keywords returns the words that are not a name everywhere.
func Keywords() []string { return strings.Fields(keywordsToQuote) }

// IsBareName reports whether a name means the same without quotes, where nothing but a name may stand.
func IsBareName(name string) bool {
	isPlain := name != "" && name[0] > '9' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_0123456789") == ""
	return isPlain && Token{Kind: Word, Text: name}.IsName()
}

// AppendName appends a name as any statement may spell it: in double quotes, where PostgreSQL's quote_ident adds them.
func AppendName(dst []byte, name string) []byte {
	if IsBareName(name) && !strings.Contains(keywordsToQuote, " "+name+" ") {
		return append(dst, name...)
	}
	return AppendQuoted(dst, name, `"`)
}

// QuoteName returns what AppendName appends.
func QuoteName(name string) string { return string(AppendName(nil, name)) }

// AppendQuoted appends text between two marks, with those that it holds doubled.
func AppendQuoted(dst []byte, text, mark string) []byte {
	return append(append(append(dst, mark...), strings.ReplaceAll(text, mark, mark+mark)...), mark...)
}

// Quote returns what AppendQuoted appends.
func Quote(text, mark string) string { return string(AppendQuoted(nil, text, mark)) }
