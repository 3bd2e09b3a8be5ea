package datetime

import (
	"math"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Field is the name given to extract or date_trunc, looked up once. A name that
// is unknown, or that a type lacks, is an error when the field is used.
type Field struct {
	unit unit
	name string
}

// FieldNamed returns the field with a name in any letter case.
func FieldNamed(name string) Field {
	name = strings.ToLower(name)
	return Field{unitNamed(name), name}
}

func (f Field) refuse(typeName string) error {
	if f.unit == noUnit {
		return sqlerr.New(sqlerr.InvalidParameterValue, "unit \"%s\" not recognized for type %s", f.name, typeName)
	}
	return sqlerr.New(sqlerr.FeatureNotSupported, "unit \"%s\" not supported for type %s", f.name, typeName)
}

func timestampTypeName(withZone bool) string {
	if withZone {
		return "timestamp with time zone"
	}
	return "timestamp without time zone"
}

// Part is the exact value of a field: whole + micros/per, where per is a length
// of time. It has no value for a field, such as the hour, that infinity lacks.
type Part struct {
	whole, micros, per int64
	form               partForm
}

type partForm uint8

const (
	finitePart partForm = iota
	epochPart           // finite, and converted to a float in one division
	infinitePart
	absentPart
)

// Exists reports whether p has a value.
func (p Part) Exists() bool { return p.form != absentPart }

// Float returns p as date_part does.
func (p Part) Float() float64 {
	switch {
	case p.form == infinitePart:
		return math.Inf(int(p.whole))
	case p.per == 0:
		return float64(p.whole)
	case p.form == epochPart:
		return float64(p.whole) + float64(p.micros)/1e6
	}
	seconds, micros := float64(p.micros/Second), float64(p.micros%Second)
	if p.per == Millisecond {
		return seconds*1e3 + micros/1e3
	}
	return float64(p.whole) + (seconds+micros/1e6)/float64(p.per/Second)
}

// Numeric returns p as extract does.
func (p Part) Numeric() (numeric.Value, error) {
	switch {
	case p.form == infinitePart:
		return numeric.FromFloat64(p.Float()), nil
	case p.per == 0:
		return numeric.FromInt(p.whole), nil
	case p.per == Millisecond:
		return numeric.Value{Coef: p.micros, Scale: 3}, nil
	case p.per == Second:
		return numeric.Value{Coef: p.micros, Scale: 6}.Add(numeric.FromInt(p.whole))
	}
	fraction, err := numeric.FromInt(p.micros).Div(numeric.FromInt(p.per))
	if err != nil {
		return fraction, err
	}
	return fraction.Add(numeric.FromInt(p.whole))
}

// OfTimestamp extracts f from a timestamp without time zone.
func (f Field) OfTimestamp(ts int64) (Part, error) {
	if f.unit >= unitZoneOffset && IsFinite(ts) {
		return Part{}, f.refuse(timestampTypeName(false))
	}
	return f.ofTimestamp(ts, nil, false)
}

// OfTimestampTZ extracts f from an instant, as the clocks of zone show it.
func (f Field) OfTimestampTZ(ts int64, zone *time.Location) (Part, error) {
	return f.ofTimestamp(ts, zone, true)
}

func (f Field) ofTimestamp(ts int64, zone *time.Location, withZone bool) (Part, error) {
	switch {
	case f.unit == noUnit:
		return Part{}, f.refuse(timestampTypeName(withZone))
	case !IsFinite(ts):
		return f.ofInfinity(ts), nil
	case f.unit == unitEpoch:
		return Part{micros: ts, per: Second, form: epochPart}, nil
	case f.unit <= unitHour:
		return f.ofClock(TimeOf(ts + offsetAt(ts, zone))), nil
	}
	var m moment
	if m.set(ts, zone); f.unit == unitJulianDay {
		return Part{whole: m.date + julianEpoch, micros: m.clock, per: Day}, nil
	}
	return Part{whole: f.ofCalendar(&m)}, nil
}

// OfDate extracts f from a date.
func (f Field) OfDate(date int32) (Part, error) {
	switch {
	case f.unit <= unitHour || f.unit >= unitZoneOffset:
		return Part{}, f.refuse("date")
	case !IsFiniteDate(date):
		return f.ofInfinity(int64(date)), nil
	case f.unit == unitEpoch:
		return Part{whole: int64(date) * secondsPerDay}, nil
	case f.unit == unitJulianDay:
		return Part{whole: int64(date) + julianEpoch}, nil
	}
	return Part{whole: f.ofCalendar(&moment{civil: civilOf(int64(date)), date: int64(date)})}, nil
}

// OfTime extracts f from a time of day.
func (f Field) OfTime(clock int64) (Part, error) {
	switch {
	case f.unit == unitEpoch:
		return Part{micros: clock, per: Second, form: epochPart}, nil
	case f.unit == noUnit || f.unit > unitHour:
		return Part{}, f.refuse("time without time zone")
	}
	return f.ofClock(clock), nil
}

// OfInterval extracts f from an interval.
func (f Field) OfInterval(i Interval) (Part, error) {
	const secondsPerYear = 365.25 * secondsPerDay
	months := int64(i.Months)
	switch f.unit {
	case unitMicrosecond, unitMillisecond, unitSecond, unitMinute, unitHour:
		return f.ofClock(i.Micros), nil
	case unitDay:
		return Part{whole: int64(i.Days)}, nil
	case unitMonth:
		return Part{whole: months % monthsPerYear}, nil
	case unitQuarter:
		return Part{whole: months%monthsPerYear/3 + 1}, nil
	case unitYear, unitDecade, unitCentury, unitMillennium:
		return Part{whole: months / unitLengths[f.unit]}, nil
	case unitEpoch:
		seconds := months/monthsPerYear*secondsPerYear + (months%monthsPerYear*daysPerMonth+int64(i.Days))*secondsPerDay
		return Part{seconds, i.Micros, Second, epochPart}, nil
	default:
		return Part{}, f.refuse("interval")
	}
}

func (f Field) ofInfinity(sign int64) Part {
	if f.unit >= unitYear && f.unit <= unitEpoch || f.unit == unitISOYear || f.unit == unitJulianDay {
		return Part{whole: min(max(sign, -1), 1), form: infinitePart}
	}
	return Part{form: absentPart}
}

func (f Field) ofClock(clock int64) Part {
	switch f.unit {
	case unitHour:
		return Part{whole: clock / Hour}
	case unitMinute:
		return Part{whole: clock % Hour / Minute}
	case unitMicrosecond:
		return Part{whole: clock % Minute}
	default:
		return Part{micros: clock % Minute, per: unitLengths[f.unit]}
	}
}

func (f Field) ofCalendar(m *moment) int64 {
	switch f.unit {
	case unitDay:
		return int64(m.day)
	case unitWeek:
		return m.isoWeek()
	case unitMonth:
		return int64(m.month)
	case unitQuarter:
		return int64(m.month+2) / 3
	case unitDecade:
		decade, _ := floorDivMod(int64(m.year), 10)
		return decade
	case unitDayOfWeek:
		return weekday(m.date)
	case unitISODayOfWeek:
		return isoWeekday(m.date)
	case unitDayOfYear:
		return m.dayOfYear()
	case unitISOYear:
		return ordinalPeriod(m.isoYear(), 1)
	case unitZoneOffset:
		return m.offset / Second
	case unitZoneHour:
		return m.offset / Hour
	case unitZoneMinute:
		return m.offset % Hour / Minute
	default:
		return ordinalPeriod(m.year, int(unitLengths[f.unit]/monthsPerYear))
	}
}

// TruncateTimestamp returns the start of the unit f that holds ts.
func (f Field) TruncateTimestamp(ts int64) (int64, error) { return f.truncate(ts, nil, false) }

// TruncateTimestampTZ returns the start of the unit f that holds ts, by the clocks of zone.
func (f Field) TruncateTimestampTZ(ts int64, zone *time.Location) (int64, error) {
	return f.truncate(ts, zone, true)
}

func (f Field) truncate(ts int64, zone *time.Location, withZone bool) (int64, error) {
	switch {
	case !IsFinite(ts):
		return ts, nil
	case f.unit == noUnit || f.unit > unitMillennium:
		return 0, f.refuseTruncation(timestampTypeName(withZone))
	}
	date, clock := split(ts + offsetAt(ts, zone))
	switch {
	case f.unit <= unitHour:
		return ts - clock%unitLengths[f.unit], nil
	case f.unit == unitWeek:
		date = mondayOf(date)
	case f.unit == unitMonth:
		date -= int64(civilOf(date).day - 1)
	case f.unit > unitWeek:
		c := civilOf(date)
		month := c.year*monthsPerYear + c.month - 1
		if f.unit >= unitCentury {
			month -= monthsPerYear // these start with a year that ends in 1
		}
		_, into := floorDivMod(int64(month), unitLengths[f.unit])
		date = civil{c.year, c.month, 1}.addMonths(int32(-into)).days()
	}
	return instant(date, 0, zone)
}

// TruncateInterval drops the parts of i that are smaller than the unit f.
func (f Field) TruncateInterval(i Interval) (Interval, error) {
	switch {
	case f.unit == noUnit || f.unit == unitWeek || f.unit > unitMillennium:
		return Interval{}, f.refuseTruncation("interval")
	case f.unit <= unitHour:
		return Interval{i.Months, i.Days, i.Micros - i.Micros%unitLengths[f.unit]}, nil
	case f.unit == unitDay:
		return Interval{Months: i.Months, Days: i.Days}, nil
	}
	return Interval{Months: i.Months - i.Months%int32(unitLengths[f.unit])}, nil
}

func (f Field) refuseTruncation(typeName string) error {
	if f.unit >= unitEpoch && f.unit <= unitJulianDay {
		f.unit = noUnit // a field, but not a unit
	}
	return f.refuse(typeName)
}
