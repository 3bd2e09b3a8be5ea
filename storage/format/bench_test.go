package format_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector/connectortest"
	"github.com/millrace-sql/millrace/storage/format"
)

const eventColumns = "item bigint, buyer bigint, price bigint, channel text, url text, ts timestamp, extra text"

// events returns a block of rows of about 200 bytes.
func events(name format.Name, shuffled bool) []byte {
	random := rand.New(rand.NewPCG(3, 3))
	columns := connectortest.Columns(eventColumns)
	var data []byte
	if name == format.CSV {
		data = []byte("item,buyer,price,channel,url,ts,extra\n")
	}
	for i := 0; len(data) < 512<<10; i++ {
		values := []any{
			random.IntN(1e5), random.IntN(1e6), random.IntN(1e7), []string{"web", "mobile", "partner"}[random.IntN(3)],
			fmt.Sprintf("https://shop.example.com/items/%d?utm=campaign%d", random.IntN(1e6), random.IntN(100)),
			time.UnixMilli(17e11 + int64(i)).UTC().Format("2006-01-02 15:04:05.000"), strings.Repeat("x", random.IntN(40)),
		}
		cells := make([]string, len(values))
		for j, value := range values {
			if cells[j] = fmt.Sprint(value); name == format.JSON {
				cells[j] = fmt.Sprintf("%q:%#v", columns[j].Name, value)
			}
		}
		if shuffled {
			random.Shuffle(len(cells), func(i, j int) { cells[i], cells[j] = cells[j], cells[i] })
		}
		row := strings.Join(cells, ",")
		if name == format.JSON {
			row = "{" + row + "}"
		}
		data = append(data, row+"\n"...)
	}
	return append(data, make([]byte, format.Spare)...)[:len(data)]
}

func BenchmarkDecode(b *testing.B) {
	for _, c := range []struct {
		title    string
		name     format.Name
		wanted   []int
		shuffled bool
	}{
		{"json/none", format.JSON, nil, false},
		{"json/integers", format.JSON, []int{0, 2}, false},
		{"json/mixed", format.JSON, []int{2, 3, 5}, false},
		{"json/all", format.JSON, []int{0, 1, 2, 3, 4, 5, 6}, false},
		{"json/shuffled", format.JSON, []int{0, 2}, true},
		{"csv/integers", format.CSV, []int{0, 2}, false},
		{"csv/all", format.CSV, []int{0, 1, 2, 3, 4, 5, 6}, false},
	} {
		b.Run(c.title, func(b *testing.B) {
			data := events(c.name, c.shuffled)
			f, _ := format.New(connectortest.Columns(eventColumns), connectortest.Options(), c.name)
			layout, err := f.Begin(c.name, data, true)
			if err != nil {
				b.Fatal(err)
			}
			decoder := f.NewDecoder(c.wanted, nil)
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				if decoded := decoder.Decode(format.Block{Layout: layout, Data: data[layout.Start:]}); len(decoded.Unreadable) > 0 {
					b.Fatal(decoded.Unreadable[0].Err)
				}
			}
		})
	}
}

// shape is a kind of row: its columns, and the values of row i as JSON.
type shape struct {
	columns []types.Field
	values  func(i int) []string
}

var shapes = map[string]shape{
	"narrow": {connectortest.Columns("id bigint, account bigint, amount double, shop text, ts timestamp"), func(i int) []string {
		return []string{
			fmt.Sprint(i), fmt.Sprint(i * 7919 % 1e5), fmt.Sprint(float64(i*104729%1e6) / 100), fmt.Sprintf(`"shop-%d"`, i*31%5000),
			time.Unix(17e8+int64(i/27), 0).UTC().Format(`"2006-01-02 15:04:05"`),
		}
	}},
	"wide": {connectortest.Columns(wideColumns()), func(i int) (values []string) {
		for j := range 25 {
			n := (i*7919 + j*104729) * 2654435761 % 1e9 >> (j % 9 * 3)
			values = append(values, fmt.Sprint(n), fmt.Sprint(float64(n%1e5)/8), fmt.Sprintf(`"v%d"`, n%1e4),
				time.Unix(int64(n%2000)*86400, 0).UTC().Format(`"2006-01-02"`))
		}
		return values
	}},
	"nested": {nestedColumns(), func(i int) []string {
		item := fmt.Sprintf(`{"sku":"sku-%d","n":%d,"price":%d.25}`, i*31%9999, i%7, i*7%500)
		return []string{
			fmt.Sprint(i), fmt.Sprintf(`{"name":"user %d","home":{"city":"city-%d","lat":%d.125}}`, i*7919%1e5, i%300, i%90),
			`["new"` + strings.Repeat(`,"tag"`, i%4) + "]", "[" + item + strings.Repeat(","+item, i*7%3) + "]",
		}
	}},
}

func nestedColumns() []types.Field {
	home := types.StructOf(connectortest.Columns("city text, lat double"))
	return []types.Field{
		{Name: "id", Type: types.BigInt},
		{Name: "buyer", Type: types.StructOf([]types.Field{{Name: "name", Type: types.Text}, {Name: "home", Type: home}})},
		{Name: "tags", Type: types.ArrayOf(types.Text)},
		{Name: "items", Type: types.ArrayOf(types.StructOf(connectortest.Columns("sku text, n bigint, price double")))},
	}
}

func wideColumns() string {
	var columns []string
	for j := range 25 {
		columns = append(columns, fmt.Sprintf("n%d bigint, x%[1]d double, s%[1]d text, d%[1]d date", j))
	}
	return strings.Join(columns, ", ")
}

// block returns rows as CSV, JSON lines or a JSON array.
func (s shape) block(style string) (data []byte) {
	columns := s.columns
	for i := 0; len(data) < 512<<10/(1+len(columns)/32); i++ {
		values := s.values(i)
		if style == "csv" {
			data = append(data, strings.ReplaceAll(strings.Join(values, ","), `"`, "")+"\n"...)
			continue
		}
		for j := range values {
			values[j] = fmt.Sprintf("%q:%s", columns[j].Name, values[j])
		}
		if style == "array" {
			data = append(data, "[,"[min(i, 1)])
		}
		data = append(data, "{"+strings.Join(values, ",")+"}\n"...)
	}
	return slices.Grow(data, format.Spare)
}

func BenchmarkShapes(b *testing.B) {
	for _, title := range []string{"narrow/csv", "narrow/lines", "narrow/array", "wide/csv", "wide/lines", "nested/lines"} {
		b.Run(title, func(b *testing.B) {
			kind, style, _ := strings.Cut(title, "/")
			columns, name := shapes[kind].columns, format.JSON
			if style == "csv" {
				name = format.CSV
			}
			data := shapes[kind].block(style)
			f, _ := format.New(columns, connectortest.Options("header=false"), name)
			layout, _ := f.Begin(name, data, true)
			decoder := f.NewDecoder(connectortest.All(columns), nil)
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				if decoded := decoder.Decode(format.Block{Layout: layout, Data: data[:layout.Cut(data)]}); len(decoded.Unreadable) > 0 {
					b.Fatal(decoded.Unreadable[0].Err)
				}
			}
		})
	}
}
