package javascript

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

var language = New(sandbox.NewRuntime(""))

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// define returns a function f with a signature such as "int, text -> bool" and the arguments a, b and so on.
func define(signature, body string) *guest.Definition {
	args, result, _ := strings.Cut(signature, " -> ")
	def := &guest.Definition{
		Name: "f", Body: body, Result: must(types.Lookup(result)),
		Limits: guest.Limits{Timeout: time.Minute, MemoryBytes: 32 << 20},
	}
	for i, name := range strings.Split(args, ", ") {
		def.Args = append(def.Args, types.Field{Name: string(rune('a' + i)), Type: must(types.Lookup(name))})
	}
	return def
}

func instantiate(t testing.TB, def *guest.Definition, log func(string)) (guest.Instance, error) {
	artifact, err := language.Compile(t.Context(), def, nil)
	if err != nil {
		return nil, err
	}
	program := must(language.Load(t.Context(), def, artifact))
	in := must(program.Instantiate(t.Context(), guest.Host{Env: &builtin.Env{Zone: time.UTC}, Log: log}))
	t.Cleanup(func() {
		if err := errors.Join(in.Close(), program.Close()); err != nil {
			t.Error(err)
		}
	})
	return in, nil
}

// run calls a function on rows such as "1|NULL|3", going on after each failure. Any further arguments are 1.
func run(t *testing.T, def *guest.Definition, rows string) string {
	in, err := instantiate(t, def, nil)
	if err != nil {
		return fmt.Sprintf("%s %s", sqlerr.From(err).Code, sqlerr.From(err).Message)
	}
	b := vector.NewBuilder(def.Args[0].Type, 0)
	for text := range strings.SplitSeq(rows, "|") {
		if text == "NULL" {
			b.AppendNull()
		} else {
			b.AppendDatum(must(textform.Parse(b.Type(), text, time.UTC)))
		}
	}
	var out []string
	for all := b.Finish(); len(out) < all.Len(); {
		rest := all.Take(vector.Range(len(out), all.Len()))
		args := []*vector.Vector{rest}
		for _, arg := range def.Args[1:] {
			args = append(args, vector.Constant(arg.Type, types.NewInt(1), rest.Len()))
		}
		results, err := in.Call(t.Context(), args, rest.Len())
		for i := range results.Len() {
			if d := results.Datum(i); d.Null {
				out = append(out, "NULL")
			} else {
				out = append(out, string(textform.Append(nil, def.Result, d, time.UTC)))
			}
		}
		if failure, ok := errors.AsType[*guest.Failure](err); ok {
			out = append(out, fmt.Sprintf("%s@%d %s", failure.Err.Code, failure.Line, failure.Err.Message))
		}
	}
	return strings.Join(out, "|")
}

func TestEveryTypeComesBackUnchanged(t *testing.T) {
	for name, rows := range map[string]string{
		"bool":        "t|f",
		"int2":        "-32768|32767",
		"int4":        "-2147483648|2147483647",
		"int8":        "0|-1|2147483648|-2147483649|9007199254740991|-9007199254740993|9223372036854775807|-9223372036854775808",
		"float4":      "1.5|NaN|-Infinity|3.4028235e+38",
		"float8":      "0.1|-0|NaN|5e-324",
		"numeric":     "1.50|NaN|-Infinity|3.3333333333333333|123456789012345678901234567890.000000001",
		"text":        "|ascii|é|日本語|😀 한|" + strings.Repeat("long", 100_000) + "|z",
		"bytea":       `\x|\x00ffeda080`,
		"date":        "1969-12-31|2024-02-29|0044-03-15 BC|5874897-12-31|infinity|-infinity",
		"time":        "00:00:00|24:00:00|00:10:00.5|23:59:59.999999",
		"timestamp":   "1969-12-31 23:59:59.999999|2024-01-02 03:04:05.678901|infinity|-infinity",
		"timestamptz": "2024-01-02 03:04:05.000001+00|294000-01-01 00:00:00.000001+00",
		"interval":    "1 year 2 mons -3 days +04:05:06.000007|-1 mons +2 days|2562047788:00:54.775807",
		"jsonb":       `{"a": [1, null, "é"]}|"s"|[12345678901234567890, 0.12345678901234567890123]|1.50|{"a": 1.0, "__proto__": 2}`,
	} {
		rows = "NULL|" + rows + "|NULL"
		checkNestedIdentity(t, must(types.Lookup(name)), strings.Split(rows, "|"))
		// A second argument of type DATE takes the loop from the native to the glue.
		for _, more := range []string{"", ", date"} {
			if got := run(t, define(name+more+" -> "+name, "return a"), rows); got != rows {
				t.Errorf("%s%s: got %.300s, want %.300s", name, more, got, rows)
			}
		}
	}
}

// checkNestedIdentity passes values within an array, a struct, and a map's keys and values.
func checkNestedIdentity(t *testing.T, scalar types.Type, texts []string) {
	array, keyed := types.ArrayOf(scalar), types.MapOf(scalar, scalar)
	whole := types.StructOf([]types.Field{{Name: "all", Type: array}, {Name: "__proto__", Type: keyed}, {Name: "none", Type: array}})
	var elements, pairs []byte
	for _, text := range texts {
		d := types.Null
		if text != "NULL" {
			d = must(textform.Parse(scalar, text, time.UTC))
			pairs = codec.AppendValue(codec.AppendValue(pairs, scalar, d), scalar, d)
		}
		elements = codec.AppendValue(elements, scalar, d)
	}
	value := codec.AppendValue(nil, array, types.NewString(string(elements)))
	value = codec.AppendValue(value, keyed, types.NewString(string(must(codec.AppendMap(nil, keyed, string(pairs), true)))))
	value = codec.AppendValue(value, array, types.NewString(""))
	want := string(textform.Append(nil, whole, types.NewString(string(value)), time.UTC))

	def := define("int -> int", "return a")
	def.Args[0].Type, def.Result = whole, whole
	if got := run(t, def, want); got != want {
		t.Errorf("%s: got %.400s, want %.400s", whole, got, want)
	}
}

func TestFunctions(t *testing.T) {
	for _, c := range []struct{ signature, body, rows, want string }{
		// Forms.
		{"int -> int", "x => x + 1 // next", "1", "2"},
		{"int -> int", "/* c */ (x) => { return x + 1 };", "1", "2"},
		{"int -> int", "function (x) { return x + 1 }", "1", "2"},
		{"int -> int", "let n = 0; function f(x) { return n += x }", "1|2", "1|3"},
		{"int -> int", "const F = x => x + 1", "1", "2"},
		{"int -> int", "export function f(x) { return x + 1 }", "1", "2"},
		{"int -> int", "export const f = x => x + 1", "1", "2"},
		{"int -> int", "const g = x => x + 1; export { g as f }", "1", "2"},
		{"int -> int", "export default x => x + 1", "1", "2"},
		{"int -> int", "export default async function (x) { return x + 1 }", "1", "2"},
		{"int -> int", "export default function other(x) { return x ? other(x - 1) + 2 : 0 }", "1", "2"},
		{"int -> int", "const g = x => x + 1; export { g as default }", "1", "2"},
		{"int -> int", `const g = x => x + 1; export { g as "f" }`, "1", "2"},
		{"int -> int", "export const { f } = { f: x => x + 1 }", "1", "2"},
		{"int -> int", "export let other = 1, f = x => x + other; export class C {}", "1", "2"},
		{"int -> int", "function f(x) { return x + 1 }\nif (a) { return f(a) * 2 }", "1|0", "4|NULL"},
		{"int -> int", "return a < 2 ? 1 : a * f(a - 1)", "5", "120"},
		{"int -> text", "\n    return `x\n      y`\n  ", "1", "x\n  y"},
		{"int -> int", "function g() {}", "", `42P13 function f: the body does not define a function named "f"`},
		{"int -> int", "const f = 1", "", "42P13 function f: the body does not define the function that it names"},
		{"int -> int", "\nlet x = 1;\nreturn x +* 2", "", "42601 function f, line 3: SyntaxError: unexpected token in expression: '*'"},
		{"int -> int", "\nexport function f() {\nlet x = 1 +* 2 }", "", "42601 function f, line 3: SyntaxError: unexpected token in expression: '*'"},
		{"int -> int", "return 1 }); (function () {", "", "42601 function f, line 1: SyntaxError: unexpected } in expression"},
		{"int -> int", "export function f() {}\nnull.x", "", "38000 function f, line 2: TypeError: cannot read property 'x' of null"},
		{"int -> int", "import * as os from 'qjs:os'; export function f() {}", "", "42601 function f: ReferenceError: could not load module 'qjs:os'"},
		{"int -> text", "return [typeof std, typeof os, typeof print, typeof natives, typeof rows].join()", "1", strings.Repeat("undefined,", 4) + "undefined"},
		{"int8 -> int8", "Int32Array = BigInt = Number.isSafeInteger = Function.prototype.call = null; return a", "9007199254740993|4294967296", "9007199254740993|4294967296"},
		{"int -> text", "Error.prepareStackTrace = (e, sites) => sites; return typeof new Error().stack", "1", "string"},

		// Failures keep the rows before them, and the instance's state.
		{"int -> int", "let n = 0\nfunction f(x) {\n n++\n if (x) throw new Error('no ' + x)\n return n }", "0|7|0", "1|38000@4 Error: no 7|3"},
		{"int -> int", "throw {a}", "1", `38000@0 uncaught exception: {"a":1}`},
		{"int -> date", "let n = 0; const f = x => x ? 'soon' : ++n * 864e5", "0|1|0", `1970-01-02|22007@0 invalid input syntax for type date: "soon"|1970-01-03`},
		{"int -> int", "return a ? f(a - 1) + 1 : 0", "2000|-1|3", "2000|54001@0 stack depth limit exceeded|3"},
		{"int -> int", "return a ? [a - 1].map(f)[0] + 1 : 0", "2000", "2000"},
		{"int -> int", "return JSON.parse('['.repeat(a)).length", "1000000", "54001@0 stack depth limit exceeded"},
		{"int -> int", "try { for (const all = []; a;) all.push(new Uint8Array(1e6)) } catch {} return a", "0|1|0", "0|53200@0 out of memory: the limit is 32 MiB|0"},

		{"text, bool, int, int8, float8, int -> text", "return `${[a, b, c, d, e, f]}`", "x|NULL", "x,true,1,1,5e-324,1|,true,1,1,5e-324,1"},

		// Promises.
		{"int -> int", "await 1;\nreturn 1 +* 2", "", "42601 function f, line 2: SyntaxError: unexpected token in expression: '*'"},
		{"int -> int", "return await Promise.resolve(a) + 1", "1|2", "2|3"},
		{"date -> int", "let n = 0; for await (const x of [1, Promise.resolve(2)]) n += x; return n", "2024-01-01", "3"},
		{"int -> int", "const one = await 1; function f(x) { return x + one }", "1", "2"},
		{"int -> int", "const one = await new Promise(r => setTimeout(r, 1, 1)); export const f = x => x + one", "1", "2"},
		{"int -> int", "const one = new Promise(r => setTimeout(r, 1, 1)); async function f(x) { return x && await one }", "0|5", "0|1"},
		{"int -> int", "await 0\nif (a) throw new Error('late')\nreturn 0", "1|0", "38000@2 Error: late|0"},
		{"int -> int", "return a ? new Promise(() => {}) : 0", "1|0", "38000@0 the function waits for a promise that nothing is left to settle|0"},
		{"int -> int", "return a ? await f(a - 1) + 1 : 0", "2000", "2000"},
		{"int -> text", `const log = [], at = ms => new Promise(r => setTimeout(() => r(log.push(ms)), ms));
			clearTimeout(setTimeout(() => log.push('cleared'))); queueMicrotask(() => log.push('job'));
			await Promise.all([at(0), at(0).then(() => at(1))]); return log.join()`, "1", "job,0,0,1"},
		{"int -> int", "let n = 0; return new Promise(r => setInterval(() => ++n == 3 && r(n), 1))", "1", "3"},
		{"int -> int", "let n = 0; async function f() { await new Promise(setTimeout); setTimeout(() => n++); return n }", "1|1", "0|0"},
		{"int -> int", "return Promise.race([a, new Promise(r => setTimeout(r, 1e9))])", "7", "7"},

		// Results.
		{"int8 -> text", "return typeof a", "-9007199254740991|-9007199254740992|9007199254740991|9007199254740992", "number|bigint|number|bigint"},
		{"text -> float8", "return eval(a)", "-3|-0.5|2n|undefined", "-3|-0.5|2|NULL"},
		{"text -> int2", "return eval(a)", "32768|5n|1.5|'1'", "22003@0 the result 32768 is out of range for type smallint|5|" +
			"22003@0 the result 1.5 is neither a safe integer nor a BigInt|42804@0 the function returned a string, which cannot be converted to type smallint"},
		{"text -> int8", "return eval(a)", "2**53|2n**63n|-(2**40)-1", "22003@0 the result 9007199254740992 is neither a safe integer nor a BigInt|" +
			"22003@0 the result 9223372036854775808 is out of range for type bigint|-1099511627777"},
		{"text -> real", "return eval(a)", "1e39|2n", "22003@0 the result 1e+39 is out of range for type real|2"},
		{"text -> bool", "return eval(a)", "1|undefined", "42804@0 the function returned a number, which cannot be converted to type boolean|NULL"},
		{"text -> text", "return eval(a)", `'a\ud800b\udc00'|12|'\0'`, "a\uFFFDb\uFFFD|12|" + `22021@0 invalid byte sequence for encoding "UTF8" in the result: 0x00`},
		{"text -> numeric", "return eval(a)", "0.1|10n**20n|'1.10'|1e21", "0.1|100000000000000000000|1.10|1000000000000000000000"},
		{"numeric -> text", "return typeof a + ' ' + (a + a) + ` ${a}`", "1.5000000000000000|0.33333333333333333333", "number 3 1.5|object 0.6666666666666666 0.33333333333333333333"},
		{"text -> timestamp", "return eval(a)", "1.5|'2024-01-02 03:04'|new Date(NaN)|1e300", "1970-01-01 00:00:00.0015|2024-01-02 03:04:00|" +
			"22007@0 the function returned an Invalid Date|22008@0 timestamp out of range"},
		{"timestamp -> timestamp", "a.setUTCFullYear(2000); return a", "2024-01-02 03:04:05.678901", "2000-01-02 03:04:05.678"},
		{"int -> jsonb", "async x => x", "1", "1"},
		{"int -> int", "let b = 12; while (b) [a, b] = [b, a % b]; return a", "18", "6"},
	} {
		if got := run(t, define(c.signature, c.body), c.rows); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.body, got, c.want)
		}
	}
}

func TestTimeLimitCannotBeCaught(t *testing.T) {
	for _, body := range []string{
		"try { while (a) {} } catch {} finally { return 0 }",
		"try { if (a) await new Promise(r => setTimeout(r, 1e9)) } finally { return 0 }",
		"while (a) await 0; return 0",
		"return +/^(x+x+)+y/.test('x'.repeat(a * 99))",
	} {
		def := define("int -> int", body)
		def.Limits.Timeout = 300 * time.Millisecond
		if got, want := run(t, def, "0|1|0"), "0|57014@0 time limit of 300ms exceeded|0"; got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}

func TestLogAndCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var logged string
	in := must(instantiate(t, define("int -> int", "console.log('row', {a}); for (;;);"), func(line string) { logged = line; cancel() }))
	results, err := in.Call(ctx, []*vector.Vector{vector.Of(types.Integer, []int32{7}, nil)}, 1)
	if results != nil || !errors.Is(err, context.Canceled) || logged != `row {"a":7}` {
		t.Errorf("got %v and %v, and logged %q", results, err, logged)
	}
}

// The interpreter skips ahead only in strings of one byte a character, so a wide one is the reference.
func TestSkippingAheadFindsTheSameMatches(t *testing.T) {
	const body = `
		let seed = a;
		const pick = list => list[(seed = seed * 48271 % 2147483647) % list.length];
		const some = (n, make) => Array.from({length: n}, make).join("");
		const atoms = ["a", "b", "é", "[a-b]", "[0c-dé]", "[]", "\\d", "(a)", "(a|c)", "(?:bc)", "(?=b)a", "(?<=a)b", "(b*)", "\\bc", "^a", "|d"];
		for (let i = 0; i < 3000; i++) {
			const source = some(pick([1, 2, 3]), () => pick(atoms) + pick(["", "", "", "*", "+", "?", "{2}", "{0}", "+?"]));
			const flags = pick(["", "g", "i", "y", "u", "m"]), subject = some(pick([0, 3, 9]), () => pick("aAbbcdé0 \n"));
			const [narrow, wide] = ["#", "\u4e00"].map(end => (subject + end).replace(new RegExp(source, flags), "<$&,$1>").replace(end, ""));
			if (narrow !== wide) return [source, flags, subject, narrow, wide].join(" ");
		}
		return "same"`
	if got := run(t, define("int -> text", body), "1"); got != "same" {
		t.Error(got)
	}
}

func TestWebAPIs(t *testing.T) {
	def := define("text -> text", "return JSON.stringify(await eval(a))")
	var expressions, want []string
	for _, c := range [][2]string{
		{`[...new TextEncoder().encode("é\ud800")]`, `[195,169,239,191,189]`},
		{`new TextEncoder().encodeInto("a😀é", new Uint8Array(6))`, `{"read":3,"written":5}`},
		{`new TextDecoder().decode(Uint8Array.fromHex("efbbbf61ff62e282").buffer)`, `"a` + "\uFFFDb\uFFFD" + `"`},
		{`var d = new TextDecoder; ["61f09f", "98", "80"].map(hex => d.decode(Uint8Array.fromHex(hex), {stream: true}))`, `["a","","😀"]`},
		{`try { new TextDecoder("utf-8", {fatal: true}).decode(Uint8Array.of(255)) } catch (e) { e.name }`, `"TypeError"`},
		{`atob(btoa("hi"))`, `"hi"`},
		{`var u = new URL("../b c?x=1&x=%C3%A9+z#h", "HTTPS://Me@Bücher.example:443/p/q/r"); [u, u.origin, u.searchParams.getAll("x")]`,
			`["https://Me@xn--bcher-kva.example/p/b%20c?x=1&x=%C3%A9+z#h","https://xn--bcher-kva.example",["1","é z"]]`},
		{`var u = new URL("http://h/?a=1&b=2&a=3"), p = u.searchParams; p.set("a", "&~"); u.port = 81; var s = u.href; u.search = "c"; [s, [...p]]`,
			`["http://h:81/?a=%26%7E&b=2",[["c",""]]]`},
		{`var u = new URL("http://h/?a=1"); u.searchParams.delete("a"); u`, `"http://h/"`},
		{`[URL.canParse("/relative"), URL.canParse("http://a b/"), URL.parse("mailto:a@b").pathname]`, `[false,false,"a@b"]`},
		{`var p = new URLSearchParams({b: 1, a: "x y"}); p.sort(); [p.toString(), p.size, new URLSearchParams("?k=%zz").get("k")]`, `["a=x+y&b=1",2,"%zz"]`},
		{`/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(crypto.randomUUID())`, `true`},
		{`new Set(crypto.getRandomValues(new BigUint64Array(9))).size`, `9`},
		{`[...new Headers([["B", "1"], ["a", " 2 "], ["b", "3"]])]`, `[["a","2"],["b","1, 3"]]`},
		{`try { new Headers({a: "1\r\nb: 2"}) } catch (e) { e.name }`, `"TypeError"`},
		{`Response.json({a: 1}).clone().json()`, `{"a":1}`},
		{`Request = 5; Request`, `5`},
	} {
		expressions, want = append(expressions, c[0]), append(want, c[1])
	}
	for i, got := range strings.Split(run(t, def, strings.Join(expressions, "|")), "|") {
		if got != want[i] {
			t.Errorf("%s\n got %s\nwant %s", expressions[i], got, want[i])
		}
	}
}

func TestEqualDefinitionsGiveEqualArtifacts(t *testing.T) {
	def := define("int -> int", "return a")
	def.Args[0].Type = types.MapOf(types.Text, types.ArrayOf(types.Date))
	first := must(language.Compile(t.Context(), def, nil))
	if again := must(language.Compile(t.Context(), def, nil)); !bytes.Equal(first, again) {
		t.Errorf("two compilations gave %s and %s", first, again)
	}
}

func TestFunctionRunsWithItsOwnPack(t *testing.T) {
	content := bytes.Replace(must(must(language.CurrentPack()).Read()), []byte("delete globalThis.scriptArgs;"), []byte("globalThis.build = 7;"), 1)
	def := define("int -> int", "return build")
	def.Pack = guest.Pack{Digest: "another", Read: func() ([]byte, error) { return content, nil }}
	if got := run(t, def, "0"); got != "7" {
		t.Errorf("got %s, want 7", got)
	}
	content, def.Pack.Digest = bytes.Replace(content, []byte(`"interface":1`), []byte(`"interface":99`), 1), "later"
	if got := run(t, def, "0"); !strings.Contains(got, "later release") {
		t.Errorf("a pack with an unknown interface gave %s", got)
	}
}

func TestArtifactOfTheFirstRelease(t *testing.T) {
	def := define("int -> text", "")
	def.Args[0].Type = types.ArrayOf(types.Date)
	program := must(language.Load(t.Context(), def, []byte(`{"abi":1,"interpreter":"QuickJS-ng","source":"(function f(a){return a[0].slice(0, 4)\n})"}`)))
	defer program.Close()
	in := must(program.Instantiate(t.Context(), guest.Host{Env: &builtin.Env{Zone: time.UTC}}))
	defer in.Close()
	dates := vector.Constant(def.Args[0].Type, must(textform.Parse(def.Args[0].Type, "{2024-02-29}", time.UTC)), 1)
	if got := must(in.Call(t.Context(), []*vector.Vector{dates.Flat()}, 1)).Datum(0).Bytes; got != "2024" {
		t.Errorf("got %s, want 2024", got)
	}
}

func TestHandler(t *testing.T) {
	def := define("int -> int", "function f() { return 1 } function other() { return 2 }")
	def.Handler = "other"
	if got := run(t, def, "0"); got != "2" {
		t.Errorf("got %s, want 2", got)
	}
}

func TestInstancesDrawDifferentNumbers(t *testing.T) {
	def := define("int -> float8", "return Math.random()")
	if first := run(t, def, "0"); first == run(t, def, "0") {
		t.Errorf("both drew %s", first)
	}
}

func TestUnpackAssignments(t *testing.T) {
	const unpacked = "{const $unpacked0=b;const $unpacked1=g(a, 1)/2;a=$unpacked0;b=$unpacked1;}"
	const statement = "[a, b] = [b, g(a, 1)/2]"
	for _, context := range []string{"%s", "while (b) {%s}", "x = /[;]/; %s"} {
		if got, want := unpackAssignments(fmt.Sprintf(context, statement)), fmt.Sprintf(context, unpacked); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for _, context := range []string{
		"return %s;", "g()\n%s;", "x.if(1)\n%s;", "for (;%s;);", "'; %s;'", "/; %s;/", "`; %s;`", "// ; %s;", "%s.reverse();",
		"{} /; %s;/", "[a, b] = [...c, d];%.0s", "[a.x, b] = [1, 2];%.0s", "[a, b] = [1];%.0s", "[a, b] = [() => 1, 2];%.0s",
	} {
		if body := fmt.Sprintf(context, statement); unpackAssignments(body) != body {
			t.Errorf("%s became %s", body, unpackAssignments(body))
		}
	}
}

func FuzzPreparingKeepsLineNumbers(f *testing.F) {
	f.Add("if (a) [a, b] = [b, `${a, b}`]; else for (;;) { [a, b] = [a / b, /]/] }")
	f.Fuzz(func(t *testing.T, body string) {
		script, err := prepare(define("int -> int", body))
		// The wrapping may end on a line of its own.
		if added := strings.Count(script.Source, "\n") - strings.Count(body, "\n"); err == nil && added != 0 && added != 1 {
			t.Errorf("%q became %q", body, script.Source)
		}
	})
}

func BenchmarkCall(b *testing.B) {
	const rows = 4096
	x, y, urls := make([]int64, rows), make([]int64, rows), vector.NewBuilder(types.Text, rows)
	for i := range rows {
		x[i], y[i] = int64(i*7919%1_000_003), int64(i*104729%10_007)
		urls.AppendString(fmt.Sprintf("https://example.com/item/%d?ref=home&utm=campaign%d&page=2", i, i%50))
	}
	numbers := []*vector.Vector{vector.Of(types.BigInt, x, nil), vector.Of(types.BigInt, y, nil)}
	texts := []*vector.Vector{urls.Finish()}
	for _, c := range []struct {
		name, signature, body string
		args                  []*vector.Vector
	}{
		{"arithmetic", "int8, int8 -> int8", "return a * 2 + b", numbers},
		{"gcd", "int8, int8 -> int8", "while (b) { [a, b] = [b, a % b] } return a", numbers},
		{"text", "text -> text", "return a", texts},
		{"regexp", "text -> text", "return /[?&]utm=([^&]+)/.exec(a)?.[1] ?? null", texts},
	} {
		b.Run(c.name, func(b *testing.B) {
			in := must(instantiate(b, define(c.signature, c.body), nil))
			for b.Loop() {
				must(in.Call(b.Context(), c.args, rows))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}
