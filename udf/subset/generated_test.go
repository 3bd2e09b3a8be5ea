package subset_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

var (
	bodies    = flag.Int("bodies", 250, "how many bodies to generate in each language")
	firstSeed = flag.Int("seed", 0, "that of the first body")
)

const rowsForEachBody = 2048

// grammar has the choices for each «symbol». In its file, a line at the margin names one, and each indented line is a choice.
// Within a choice, ∅ is nothing, ¶ ends a line, and a symbol at the start of one keeps its indentation. Those after "--" end the recursion.
type grammar map[string]*choices

type choices struct{ deep, shallow []string }

var symbol = regexp.MustCompile(`(?m)(^ +)?«(\w+)»`)

func readGrammar(t *testing.T, language string) grammar {
	g := grammar{}
	for _, name := range []string{"patterns", language} {
		text, err := os.ReadFile("testdata/" + name + ".grammar")
		if err != nil {
			t.Fatal(err)
		}
		var current *choices
		var list *[]string
		for line := range strings.Lines(string(text)) {
			switch choice, isChoice := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "  "); {
			case choice == "--":
				list = &current.shallow
			case isChoice:
				*list = append(*list, strings.NewReplacer("¶", "\n", "∅", "").Replace(choice))
			case choice != "":
				current = new(choices)
				g[choice], list = current, &current.deep
			}
		}
	}
	return g
}

func (g grammar) expand(random *rand.Rand, name string, depth int) string {
	list := g[name].deep
	if shallow := g[name].shallow; shallow != nil && (depth <= 0 || random.IntN(5) == 0) {
		list = shallow
	}
	return symbol.ReplaceAllStringFunc(list[random.IntN(len(list))], func(found string) string {
		parts := symbol.FindStringSubmatch(found)
		return parts[1] + strings.ReplaceAll(g.expand(random, parts[2], depth-1), "\n", "\n"+parts[1])
	})
}

var (
	edgeIntegers = []int64{
		0, 1, -1, 2, -2, 3, -3, 7, -7, 10, 63, 64, 255, 1000, math.MaxInt32, math.MinInt32, 1 << 32, 1<<53 - 1, 1 << 53, 1<<53 + 1, -1 << 53, 3037000500,
		math.MaxInt64, math.MinInt64, math.MaxInt64 - 1,
	}
	edgeFloats = []float64{
		0, math.Copysign(0, -1), 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 0.1, 0.125, 2.675, 1.005, 0.49999999999999994, 1e-5, 1e-7, 1e15, 1e16, 1e21, 1e22, 1e300, -1e300,
		1 << 53, 1 << 63, 4294967296.5, math.MaxFloat64, math.SmallestNonzeroFloat64, math.Pi, math.NaN(), math.Inf(1), math.Inf(-1),
	}
	edgeStrings = []string{
		"", " ", "a", "ab", "abc", "a,b,,c", "  padded\t", "Hello World", "hello wORLD's", "12", "-7", "+3", " 42 ", "007", "1_000", "0x1f", "3.50", "-0", "1e3", ".5", "5.",
		"12px", "inf", "nan", "Infinity", "k=v&utm=spring&x=1", "user@example.com", "2024-03-05", "line\n", "a\nb\r\nc", "\x1c\x1f", "constructor", "__proto__", "$&", `\1`,
		"é", "naïve café", "ÉCOLE", "straße", "İı", "ſK", "ΟΔΟΣ", "привет мир", "日本語", "٣", "²", "\u00a0x\u2028", "\ufeffa\u0085", "😀", "a😀b", "\uffff", "e\u0301", "ǅ",
	}
	pieces = []string{"a", "b", "c", "ab", "A", "k", "1", "23", " ", ",", "-", ".", "=", "_", "\n"}
)

func pick[T any](random *rand.Rand, list []T) T { return list[random.IntN(len(list))] }

func randomValue(random *rand.Rand, t types.Type) types.Datum {
	switch isEdge := random.IntN(3) == 0; {
	case random.IntN(25) == 0:
		return types.Null
	case t == types.Boolean:
		return types.NewBool(isEdge)
	case t == types.BigInt && isEdge:
		return types.NewInt(pick(random, edgeIntegers))
	case t.IsInteger():
		return types.NewInt(random.Int64N(1<<random.IntN(16)) * pick(random, []int64{1, 1, -1}))
	case t.IsFloat() && isEdge:
		return types.NewFloat(pick(random, edgeFloats))
	case t.IsFloat() && random.IntN(2) == 0:
		return types.NewFloat(float64(random.IntN(4000)-1000) / pick(random, []float64{1, 8, 100, 1000}))
	case t.IsFloat():
		return types.NewFloat(random.NormFloat64() * math.Pow10(random.IntN(8)-3))
	case isEdge:
		return types.NewString(pick(random, edgeStrings))
	}
	var text string
	for range random.IntN(9) {
		if text += pick(random, pieces); random.IntN(30) == 0 {
			text += pick(random, edgeStrings)
		}
	}
	return types.NewString(text)
}

func randomRows(random *rand.Rand, args []types.Field, n int) vector.Batch {
	rows := make([][]types.Datum, n)
	for i := range rows {
		for _, arg := range args {
			rows[i] = append(rows[i], randomValue(random, arg.Type))
		}
	}
	return vector.FromRows(types.OfFields(args), rows)
}

var generatedArgs = []types.Field{
	{Name: "a", Type: types.BigInt}, {Name: "b", Type: types.Integer}, {Name: "x", Type: types.Double}, {Name: "y", Type: types.Double},
	{Name: "s", Type: types.Text}, {Name: "t", Type: types.Text}, {Name: "p", Type: types.Boolean},
}

// Each symbol of a result has types that it can be returned as.
var generatedResults = []struct {
	symbol string
	types  []types.Type
}{
	{"int", []types.Type{types.BigInt, types.BigInt, types.Integer, types.SmallInt, types.Double, types.Text}},
	{"float", []types.Type{types.Double, types.Double, types.Real, types.Text}},
	{"str", []types.Type{types.Text}}, {"str", []types.Type{types.Text}}, {"any", []types.Type{types.Text}}, {"bool", []types.Type{types.Boolean, types.Text}},
}

func TestGeneratedBodiesMeanTheSameCompiled(t *testing.T) {
	for _, language := range []string{"python", "javascript"} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			g, obstacles := readGrammar(t, language), map[string]int{}
			var compared, compiled int
			for seed := *firstSeed; compared < *bodies && !t.Failed(); seed++ {
				random := rand.New(rand.NewPCG(uint64(seed), 10))
				result := pick(random, generatedResults)
				body := strings.Replace(g.expand(random, "body", 1+random.IntN(4)), "RESULT", g.expand(random, result.symbol, 1+random.IntN(3)), 1)
				f, err := create(t, language, generatedArgs, pick(random, result.types), body)
				switch {
				case err != nil:
					obstacles["invalid"]++
				case f.obstacle != nil:
					if obstacles[f.obstacle.Error()]++; strings.Contains(f.obstacle.Error(), "compiler failed") {
						t.Errorf("%v in\n%s", f.obstacle, body)
					}
				default:
					compared, compiled = compared+1, compiled+f.compare(randomRows(random, generatedArgs, rowsForEachBody))
				}
				if t.Failed() || seed-*firstSeed > 2**bodies+20 {
					t.Fatalf("at seed %d, %d bodies have compiled; the others: %v", seed, compared, obstacles)
				}
			}
			calls := compared * rowsForEachBody
			t.Logf("%d calls, of which %d needed no interpreter; bodies that were left out: %s", calls, compiled, strings.ReplaceAll(fmt.Sprint(obstacles), " it ", "\n"))
			if compiled < calls/2 {
				t.Errorf("only %d calls of %d needed no interpreter", compiled, calls)
			}
		})
	}
}
