// Package nexmark is a source of the events of the Nexmark benchmark: the persons,
// auctions and bids of an auction site.
//
// There is one stream of numbered events, and a source shows those of one table.
// Each value is a function of the seed, the event's number and the column, so any
// column of any run of rows can be made alone, and a position is a count of rows.
package nexmark

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
)

// TimeColumn is the standard name of the time of an event, and WatermarkDelay the
// interval by which the standard watermark trails it.
const (
	TimeColumn     = "date_time"
	WatermarkDelay = "4 seconds"
)

const (
	defaultRate = 10_000
	maxRate     = 1_000_000_000
	// maxEvents keeps event time within a timestamp at the lowest rate.
	maxEvents = 1_000_000_000_000
	endless   = -1
)

type source struct {
	table    *table
	columns  []declared
	events   int64
	seed     int64
	rate     int64
	realTime bool // the rate was given, so a live reader keeps to it
}

// backlog is a source whose events all exist from the start.
type backlog struct{ *source }

func (backlog) Backlog() {}

// unending is a source without a number of events.
type unending struct{ *source }

func (unending) Ends() bool { return false }

// declared is a column of a table, in the type that the user gave it.
type declared struct {
	*column
	as types.Type
}

// New returns the source that the options describe.
func New(columns []types.Field, set *options.Set) (connector.Source, error) {
	s := &source{
		table:  tableNamed(set.Choice("table", "", "person", "auction", "bid")),
		events: wholeNumber(set, "events", endless, 0, maxEvents),
		seed:   wholeNumber(set, "seed", 0, 0, math.MaxInt64),
		rate:   wholeNumber(set, "rate", 0, 1, maxRate),
	}
	if s.realTime = s.rate > 0; !s.realTime {
		s.rate = defaultRate
	}
	if err := set.Err(); err != nil {
		return nil, err
	}
	if s.table == nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `a nexmark source needs the option "table"`).WithHint("The tables are person, auction and bid.")
	}
	for _, field := range columns {
		c, err := s.table.column(field)
		if err != nil {
			return nil, err
		}
		s.columns = append(s.columns, declared{c, field.Type})
	}
	if s.events == endless {
		return unending{s}, nil
	} else if !s.realTime {
		return backlog{s}, nil
	}
	return s, nil
}

func wholeNumber(set *options.Set, name string, fallback, least, most int64) int64 {
	return options.Get(set, name, fallback, func(text string) (int64, error) {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("expected a whole number from %d to %d", least, most)
		}
		return n, nil
	})
}

// Columns returns the standard columns of a table, or only TimeColumn if there is no such table.
func Columns(tableName string) []types.Field {
	list := []column{dateTime}
	if t := tableNamed(tableName); t != nil {
		list = t.columns
	}
	fields := make([]types.Field, len(list))
	for i, c := range list {
		fields[i] = types.Field{Name: c.name, Type: c.typ}
	}
	return fields
}

// SameName reports whether two names spell one column, as date_time and dateTime do.
func SameName(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, "_", ""), strings.ReplaceAll(b, "_", ""))
}

func tableNamed(name string) *table {
	if i := slices.IndexFunc(tables, func(t table) bool { return strings.EqualFold(t.name, name) }); i >= 0 {
		return &tables[i]
	}
	return nil
}

func (t *table) column(field types.Field) (*column, error) {
	var names []string
	for i, c := range t.columns {
		if names = append(names, c.name); !SameName(c.name, field.Name) {
			continue
		}
		if field.Type.Category() != c.typ.Category() || field.Type.IsTimestamp() != c.typ.IsTimestamp() {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "column %q of the nexmark table %s is %s, and cannot be read as %s", field.Name, t.name, c.typ, field.Type)
		}
		return &t.columns[i], nil
	}
	return nil, sqlerr.New(sqlerr.UndefinedColumn, "the nexmark table %s has no column %q", t.name, field.Name).
		WithHint("Its columns are %s.", strings.Join(names, ", "))
}

func (s *source) Describe() string {
	count := "endless"
	if s.events != endless {
		count = fmt.Sprint(s.events, " events")
	}
	return fmt.Sprintf("nexmark %s, %s, seed %d", s.table.name, count, s.seed)
}

func (s *source) Open(_ context.Context, request connector.Request) (connector.Reader, error) {
	if s.events == endless && !request.Live {
		return nil, sqlerr.New(sqlerr.ObjectNotInRequiredState, "the nexmark table %s is endless, so a plain SELECT of it has no answer", s.table.name).
			WithHint(`Give the source the option "events", or add EMIT CHANGES to the query.`)
	}
	next, err := s.resumesAt(request)
	if err != nil {
		return nil, err
	}
	r := newReader(s, request, next)
	if s.events == endless && !s.realTime {
		return r, nil
	}
	return measuredReader{r}, nil
}

func (s *source) resumesAt(request connector.Request) (next int64, err error) {
	if position, ok := request.Positions[s.table.name]; ok {
		if next, err = strconv.ParseInt(string(position), 10, 64); err != nil || next < 0 {
			return 0, errors.New("the stored position of a nexmark source is damaged")
		}
	}
	return next, nil
}
