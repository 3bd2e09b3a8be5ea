//go:build conformance

package conformance

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace"
)

// dataFile returns the path and the content of one of the real files that lie beside the suites.
func dataFile(t *testing.T, name string) (string, []byte) {
	path := filepath.Join(suiteFiles(t, "sqllogictest")[0], "../../data", name)
	return path, must(os.ReadFile(path))
}

// sameAsDecoded compares every value that a query gives with what Go's own decoders have made of the file.
// The query has one column of JSON, and %s for the path.
func sameAsDecoded(t *testing.T, query, path string, want []any) {
	db := must(millrace.Open(""))
	defer db.Close()
	rows := must(db.Query(fmt.Sprintf(query, strings.ReplaceAll(path, "'", "''"))))
	defer rows.Close()
	count := 0
	for ; rows.Next(); count++ {
		var text []byte
		if err := rows.Scan(&text); err != nil {
			t.Fatal(err)
		}
		if count < len(want) && !reflect.DeepEqual(decodeJSON(text), want[count]) {
			t.Fatalf("row %d of %s is %s, want %v", count+1, path, text, want[count])
		}
	}
	if err := rows.Err(); err != nil || count != len(want) {
		t.Errorf("%s gave %d rows, want %d: %v", path, count, len(want), err)
	}
}

func decodeJSON(text []byte) (value any) {
	err := json.Unmarshal(text, &value)
	return must(value, err)
}

const wholeRows = "SELECT to_jsonb(t) FROM '%s' t"

func TestInferredWeather(t *testing.T) {
	path, content := dataFile(t, "weather/weather.csv")
	records := must(csv.NewReader(bytes.NewReader(content)).ReadAll())
	var want []any
	for _, record := range records[1:] {
		row := map[string]any{}
		for i, name := range records[0] {
			switch cell := record[i]; {
			case name == "origin":
				row[name] = cell
			case name == "time_hour":
				row[name] = must(time.Parse(time.RFC3339, cell)).Format("2006-01-02T15:04:05-07:00")
			case cell == "NA":
				row[name] = nil
			default:
				row[name] = must(strconv.ParseFloat(cell, 64))
			}
		}
		want = append(want, row)
	}
	sameAsDecoded(t, wholeRows, path, want)
}

func TestInferredEarthquakes(t *testing.T) {
	path, content := dataFile(t, "earthquakes/earthquakes.ndjson")
	var features []any
	for line := range bytes.Lines(content) {
		features = append(features, decodeJSON(line))
	}
	sameAsDecoded(t, wholeRows, path, features)

	path, content = dataFile(t, "earthquakes/earthquakes.json")
	sameAsDecoded(t, wholeRows, path, []any{decodeJSON(content)})
	sameAsDecoded(t, "SELECT to_jsonb(unnest(features)) FROM '%s'", path, features)
}

func TestInferredAccessLog(t *testing.T) {
	path, content := dataFile(t, "apache_access/access.log")
	var lines []any
	for line := range strings.Lines(string(content)) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	sameAsDecoded(t, "SELECT to_jsonb(line) FROM '%s' WITH (format = 'text')", path, lines)
}
