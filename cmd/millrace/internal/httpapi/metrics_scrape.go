package httpapi

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/types"
)

// metric is a counter if its name, which lacks the prefix, ends in _total.
type metric struct{ column, name, help string }

type labels = prometheus.Labels

// scrape is the engine's figures at one time. Values with the same labels, such as those of overloads, add up.
type scrape struct {
	session *exec.Session
	series  map[seriesKey]*series
	err     error
}

type seriesKey struct{ name, labels string }

type series struct {
	metric
	labels labels
	// value is the sum of a summary, or of a histogram, which has buckets.
	value     float64
	isSummary bool
	count     uint64
	buckets   map[float64]uint64
}

func (s *scrape) seriesOf(m metric, with labels) *series {
	key := seriesKey{m.name, fmt.Sprintf("%q", with)} // fmt sorts a map
	if s.series[key] == nil {
		s.series[key] = &series{metric: m, labels: with}
	}
	return s.series[key]
}

func (s *scrape) add(m metric, with labels, value float64) { s.seriesOf(m, with).value += value }

// addColumns leaves out those that are NULL.
func (s *scrape) addColumns(metrics []metric, row figures, with labels) {
	for _, m := range metrics {
		if row[m.column] != nil {
			s.add(m, with, row.number(m.column))
		}
	}
}

func (s *scrape) addSummary(m metric, with labels, sum, count float64) {
	to := s.seriesOf(m, with)
	to.isSummary, to.value, to.count = true, to.value+sum, to.count+uint64(count)
}

// histogramOf returns a series that is a histogram, even if it gets no buckets.
func (s *scrape) histogramOf(m metric, with labels) *series {
	found := s.seriesOf(m, with)
	if found.buckets == nil {
		found.buckets = map[float64]uint64{}
	}
	return found
}

// addBucket adds how many values were at most bound. The infinite bound gives the histogram its count.
func (s *scrape) addBucket(m metric, with labels, bound, count float64) {
	to := s.histogramOf(m, with)
	if math.IsInf(bound, 1) {
		to.count += uint64(count)
	} else {
		to.buckets[bound] += uint64(count)
	}
}

// Describe implements prometheus.Collector, as one whose metrics are not known in advance.
func (*scrape) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (s *scrape) Collect(to chan<- prometheus.Metric) {
	for _, each := range s.series {
		desc := prometheus.NewDesc("millrace_"+each.name, each.help, nil, each.labels)
		if m, err := each.constant(desc); err != nil {
			to <- prometheus.NewInvalidMetric(desc, err)
		} else {
			to <- m
		}
	}
}

func (s *series) constant(desc *prometheus.Desc) (prometheus.Metric, error) {
	switch {
	case s.buckets != nil:
		return prometheus.NewConstHistogram(desc, s.count, s.value, s.buckets)
	case s.isSummary:
		return prometheus.NewConstSummary(desc, s.count, s.value, nil)
	case strings.HasSuffix(s.name, "_total"):
		return prometheus.NewConstMetric(desc, prometheus.CounterValue, s.value)
	}
	return prometheus.NewConstMetric(desc, prometheus.GaugeValue, s.value)
}

// figures is a row of a system table, as strings and float64s. It lacks the values that are NULL.
type figures map[string]any

// read returns a system table. An error is kept for the end of the scrape.
func (s *scrape) read(table string) []figures {
	columns, rows, err := s.session.ReadSystemTable(table)
	s.err = cmp.Or(s.err, err)
	all := make([]figures, len(rows))
	for i, row := range rows {
		all[i] = make(figures, len(row))
		for j, value := range row {
			if !value.Null {
				all[i][columns[j].Name] = figureOf(columns[j].Type, value)
			}
		}
	}
	return all
}

func figureOf(t types.Type, value types.Datum) any {
	switch t {
	case types.Text:
		return strings.ToValidUTF8(value.Bytes, "\ufffd")
	case types.Double:
		return value.Float()
	case types.TimestampTZ:
		return float64(value.Int()) / 1e6
	}
	return float64(value.Int())
}

func (f figures) number(column string) float64 {
	number, _ := f[column].(float64)
	return number
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// text returns a value as a label has it.
func (f figures) text(column string) string {
	if number, ok := f[column].(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	text, _ := f[column].(string)
	return text
}
