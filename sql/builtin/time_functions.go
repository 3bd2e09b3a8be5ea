package builtin

import (
	"cmp"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

func defineTimeFunctions(r *registry) {
	defineCurrentTime(r)
	defineTimeFields(r)
	defineTimeSpans(r)
	defineTimeZones(r)
	defineTimeConstructors(r)
	defineTimeTemplates(r)
}

func localNow(env *Env) (int64, error) { return datetime.ToLocal(env.Now, env.Zone) }

func defineCurrentTime(r *registry) {
	now := func(env *Env) (int64, error) { return env.Now, nil }
	for _, name := range []string{"now", "transaction_timestamp", "statement_timestamp"} {
		r.def(name, nil, types.TimestampTZ, env0(now), "The time at which the statement started.")
	}
	r.def("proctime", nil, types.TimestampTZ, env0(now), "Processing time: the same as now(), which moves with each batch of a live query.")
	rounded := func(name string, result types.Type, read func(*Env) (int64, error), round func(int64, int) int64, doc string) {
		r.def(name, nil, result, env0(read), doc)
		r.def(name, takes(types.Integer), result, env1(func(env *Env, precision int32) (int64, error) {
			const maxPrecision = 6
			if precision < 0 {
				return 0, sqlerr.New(sqlerr.InvalidParameterValue, "the precision of %s must not be negative", name)
			}
			micros, err := read(env)
			return round(micros, int(min(precision, maxPrecision))), err
		}), "The same, rounded to the given digits of a second.")
	}
	rounded("current_timestamp", types.TimestampTZ, now, datetime.RoundTimestamp, "The time at which the statement started.")
	rounded("localtimestamp", types.Timestamp, localNow, datetime.RoundTimestamp, "The statement's start in the session's time zone.")
	rounded("localtime", types.Time, func(env *Env) (int64, error) {
		local, err := localNow(env)
		return datetime.TimeOf(local), err
	}, datetime.RoundTime, "The time of day of the statement's start in the session's time zone.")
	r.def("current_date", nil, types.Date, env0(func(env *Env) (int32, error) {
		local, err := localNow(env)
		return datetime.DateOf(local), err
	}), "The date of the statement's start in the session's time zone.")
	r.def("clock_timestamp", nil, types.TimestampTZ, env0(func(*Env) (int64, error) { return datetime.FromTime(time.Now()), nil }),
		"The time at which the function is called.").volatility(Volatile)
}

func timeFieldNamed(name string) (datetime.Field, error) { return datetime.FieldNamed(name), nil }

// byTimeField is the body of a function whose first argument names a field.
func byTimeField[A, R value](f func(*Env, datetime.Field, A) (R, error)) body {
	return compiling(timeFieldNamed, func(fields *memo[datetime.Field]) body {
		return env2(func(env *Env, name string, a A) (R, error) {
			field, _ := fields.get(name)
			return f(env, field, a)
		})
	})
}

// extracting is the body of extract or date_part, which differ in how they convert the part.
func extracting[A, R value](of func(datetime.Field, A, *time.Location) (datetime.Part, error), convert func(datetime.Part) (R, error)) body {
	return byTimeField(func(env *Env, field datetime.Field, a A) (r R, err error) {
		switch part, err := of(field, a, env.Zone); {
		case err != nil:
			return r, err
		case part.Exists():
			return convert(part)
		}
		return r, errNull
	})
}

func zoneless[A value](of func(datetime.Field, A) (datetime.Part, error)) func(datetime.Field, A, *time.Location) (datetime.Part, error) {
	return func(field datetime.Field, a A, _ *time.Location) (datetime.Part, error) { return of(field, a) }
}

func defineExtraction[R value](r *registry, name string, result types.Type, convert func(datetime.Part) (R, error),
	ofDate func(datetime.Field, int32) (datetime.Part, error), doc string,
) {
	def := func(t types.Type, b body) *Func { return r.def(name, takes(types.Text, t), result, b, doc) }
	def(types.Date, extracting(zoneless(ofDate), convert))
	def(types.Time, extracting(zoneless(datetime.Field.OfTime), convert))
	def(types.Timestamp, extracting(zoneless(datetime.Field.OfTimestamp), convert).recalling(datetime.Field.ExtractionGrain))
	def(types.TimestampTZ, extracting(datetime.Field.OfTimestampTZ, convert).recalling(datetime.Field.ExtractionGrain)).volatility(Stable)
	def(types.Interval, extracting(zoneless(datetime.Field.OfInterval), convert))
}

func defineTimeFields(r *registry) {
	defineExtraction(r, "extract", types.Numeric, datetime.Part.Numeric, datetime.Field.OfDate,
		"A field of a date, time or interval, such as year, dow or epoch, exactly.")
	defineExtraction(r, "date_part", types.Double, func(p datetime.Part) (float64, error) { return p.Float(), nil },
		func(field datetime.Field, date int32) (datetime.Part, error) {
			ts, err := datetime.Midnight(date)
			if err != nil {
				return datetime.Part{}, err
			}
			return field.OfTimestamp(ts)
		}, "Like extract, as a double.")

	const doc = "Rounds down to a unit, from microseconds to millennium."
	text, local, instant := types.Text, types.Timestamp, types.TimestampTZ
	r.def("date_trunc", takes(text, local), local, byTimeField(func(_ *Env, field datetime.Field, ts int64) (int64, error) {
		return field.TruncateTimestamp(ts)
	}).recalling(datetime.Field.TruncationGrain), doc)
	r.def("date_trunc", takes(text, instant), instant, byTimeField(func(env *Env, field datetime.Field, ts int64) (int64, error) {
		return field.TruncateTimestampTZ(ts, env.Zone)
	}).recalling(datetime.Field.TruncationGrain), doc).volatility(Stable)
	r.def("date_trunc", takes(text, types.Interval), types.Interval,
		byTimeField(func(_ *Env, field datetime.Field, i datetime.Interval) (datetime.Interval, error) {
			return field.TruncateInterval(i)
		}), doc)
	r.def("date_trunc", takes(text, instant, text), instant, compiling(datetime.ResolveZone, func(zones *memo[*time.Location]) body {
		return fn3(func(unit string, ts int64, zoneName string) (int64, error) {
			zone, err := zones.get(zoneName)
			if err != nil {
				return 0, err
			}
			return datetime.FieldNamed(unit).TruncateTimestampTZ(ts, zone)
		})
	}), "Rounds down to a unit by the clocks of the named time zone.")
}

func defineTimeSpans(r *registry) {
	const finiteDoc = "Whether a value is neither infinity nor -infinity."
	interval := types.Interval
	for _, t := range takes(types.Timestamp, types.TimestampTZ) {
		r.def("date_bin", takes(interval, t, t), t, fn3(datetime.Bin), "Rounds down to a multiple of a stride, counted from an origin.")
		r.def("isfinite", takes(t), types.Boolean, pure1(datetime.IsFinite), finiteDoc).total()
	}
	r.def("isfinite", takes(types.Date), types.Boolean, pure1(datetime.IsFiniteDate), finiteDoc).total()
	r.def("isfinite", takes(interval), types.Boolean, pure1(func(datetime.Interval) bool { return true }), finiteDoc).total()

	const ageDoc, sinceDoc = "The first timestamp minus the second, in years, months, days and time.", "The age of a timestamp at the start of today."
	r.def("age", takes(types.Timestamp, types.Timestamp), interval,
		fn2(func(a, b int64) (datetime.Interval, error) { return datetime.Age(a, b, nil) }), ageDoc)
	r.def("age", takes(types.TimestampTZ, types.TimestampTZ), interval,
		env2(func(env *Env, a, b int64) (datetime.Interval, error) { return datetime.Age(a, b, env.Zone) }), ageDoc)
	r.def("age", takes(types.Timestamp), interval,
		env1(func(env *Env, ts int64) (datetime.Interval, error) { return ageToday(env, ts, nil) }), sinceDoc)
	r.def("age", takes(types.TimestampTZ), interval,
		env1(func(env *Env, ts int64) (datetime.Interval, error) { return ageToday(env, ts, env.Zone) }), sinceDoc)

	r.def("justify_hours", takes(interval), interval, fn1(datetime.Interval.JustifyHours), "Turns each 24 hours into a day.")
	r.def("justify_days", takes(interval), interval, fn1(datetime.Interval.JustifyDays), "Turns each 30 days into a month.")
	r.def("justify_interval", takes(interval), interval, fn1(datetime.Interval.Justify),
		"Carries hours into days and days into months, and gives all parts one sign.")
}

func ageToday(env *Env, ts int64, zone *time.Location) (datetime.Interval, error) {
	today, err := localNow(env)
	if err == nil {
		today, err = datetime.FromLocal(today-datetime.TimeOf(today), zone)
	}
	if err != nil {
		return datetime.Interval{}, err
	}
	return datetime.Age(today, ts, zone)
}

func defineTimeZones(r *registry) {
	def := func(from, to types.Type, convert func(int64, *time.Location) (int64, error), doc string) {
		r.def("timezone", takes(types.Text, from), to, compiling(datetime.ResolveZone, func(zones *memo[*time.Location]) body {
			return fn2(shiftingBy(zones.get, convert))
		}), doc)
		r.def("timezone", takes(types.Interval, from), to, fn2(shiftingBy(datetime.ZoneOfInterval, convert)), doc)
	}
	def(types.TimestampTZ, types.Timestamp, datetime.ToLocal, "AT TIME ZONE: what the clocks of a zone show at an instant.")
	def(types.Timestamp, types.TimestampTZ, datetime.FromLocal, "AT TIME ZONE: the instant at which the clocks of a zone show a timestamp.")
}

func shiftingBy[Z value](resolve func(Z) (*time.Location, error), convert func(int64, *time.Location) (int64, error)) func(Z, int64) (int64, error) {
	return func(name Z, ts int64) (int64, error) {
		if !datetime.IsFinite(ts) {
			return ts, nil
		}
		zone, err := resolve(name)
		if err != nil {
			return 0, err
		}
		return convert(ts, zone)
	}
}

func defineTimeConstructors(r *registry) {
	integers := slices.Repeat(takes(types.Integer), 6)
	timestampParts := slices.Concat(integers[:5], takes(types.Double))
	r.def("make_date", integers[:3], types.Date, fn3(datetime.MakeDate), "The date with a year, month and day. A negative year is BC.")
	r.def("make_time", timestampParts[3:], types.Time, fn3(datetime.MakeTime), "The time with an hour, minute and seconds.")
	r.def("make_timestamp", timestampParts, types.Timestamp, strictDatums(func(_ *Env, args []types.Datum) (types.Datum, error) {
		return makeTimestamp(args, nil)
	}), "The timestamp with a year, month, day, hour, minute and seconds.")
	r.def("make_timestamptz", timestampParts, types.TimestampTZ, strictDatums(func(env *Env, args []types.Datum) (types.Datum, error) {
		return makeTimestamp(args, env.Zone)
	}), "Like make_timestamp, in the session's time zone.").volatility(Stable)
	r.def("make_timestamptz", slices.Concat(timestampParts, takes(types.Text)), types.TimestampTZ,
		compiling(datetime.ZoneOfLiteral, func(zones *memo[*time.Location]) body {
			return strictDatums(func(_ *Env, args []types.Datum) (types.Datum, error) {
				zone, err := zones.get(args[len(args)-1].Bytes)
				if err != nil {
					return types.Null, err
				}
				return makeTimestamp(args, zone)
			})
		}), "Like make_timestamp, in the named time zone.")
	intervalParts := slices.Concat(integers, takes(types.Double))
	for n := range len(intervalParts) + 1 {
		r.def("make_interval", intervalParts[:n], types.Interval, strictDatums(makeInterval),
			"The interval of years, months, weeks, days, hours, minutes and seconds. Those left out are zero.")
	}
	r.def("to_timestamp", takes(types.Double), types.TimestampTZ, fn1(datetime.FromEpoch), "The instant that is the given seconds after 1970 began in UTC.")
}

func makeTimestamp(args []types.Datum, zone *time.Location) (types.Datum, error) {
	date, dateErr := datetime.MakeDate(int32(args[0].Int()), int32(args[1].Int()), int32(args[2].Int()))
	clock, clockErr := datetime.MakeTime(int32(args[3].Int()), int32(args[4].Int()), args[5].Float())
	local, rangeErr := fromMidnight(plusClock)(date, clock)
	ts, err := datetime.FromLocal(local, zone)
	return types.NewInt(ts), cmp.Or(dateErr, clockErr, rangeErr, err)
}

func makeInterval(_ *Env, args []types.Datum) (types.Datum, error) {
	var whole [6]int32
	var seconds float64
	for i, arg := range args {
		if i < len(whole) {
			whole[i] = int32(arg.Int())
		} else {
			seconds = arg.Float()
		}
	}
	interval, err := datetime.MakeInterval(whole, seconds)
	return types.NewInterval(interval), err
}

// maxTemplateBytes bounds a format of to_char and its kin, which compiles to a node for each character.
const maxTemplateBytes = 64 << 10

func checkTemplateSize(format string) error {
	if len(format) > maxTemplateBytes {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the format is longer than %d bytes", maxTemplateBytes)
	}
	return nil
}

type templateCompiler = func(format string) (datetime.Template, error)

func compileTimeTemplate(format string) (datetime.Template, error) {
	if err := checkTemplateSize(format); err != nil {
		return nil, err
	}
	return datetime.CompileTemplate(format), nil
}

func formattingTime[A value](compile templateCompiler, f func(*Env, datetime.Template, []byte, A) ([]byte, error)) body {
	return compiling(compile, func(templates *memo[datetime.Template]) body {
		return appendEnv2(func(env *Env, dst []byte, a A, format string) ([]byte, error) {
			template, err := templates.get(format)
			if err != nil || format == "" {
				return nil, cmp.Or(err, errNull)
			}
			return f(env, template, dst, a)
		})
	})
}

func scanningTime[R value](compile templateCompiler, f func(datetime.Template, string, *time.Location) (R, error)) body {
	return compiling(compile, func(templates *memo[datetime.Template]) body {
		return env2(func(env *Env, text, format string) (r R, err error) {
			template, err := templates.get(format)
			if err != nil {
				return r, err
			}
			return f(template, text, env.Zone)
		})
	})
}

func defineTimestampFormat(r *registry, name string, compile templateCompiler, doc string) {
	for _, t := range takes(types.Timestamp, types.TimestampTZ) {
		toChar := r.def(name, takes(t, types.Text), types.Text, formattingTime(compile, func(env *Env, template datetime.Template, dst []byte, ts int64) ([]byte, error) {
			switch {
			case !datetime.IsFinite(ts):
				return nil, errNull
			case t == types.Timestamp:
				return template.AppendTimestamp(dst, ts, nil), nil
			}
			return template.AppendTimestamp(dst, ts, cmp.Or(env.Zone, time.UTC)), nil
		}), doc)
		if t == types.TimestampTZ {
			toChar.volatility(Stable)
		}
	}
}

func defineTimeTemplates(r *registry) {
	const doc = "Formats a timestamp or an interval by a template such as 'YYYY-MM-DD HH24:MI'."
	text := types.Text
	defineTimestampFormat(r, "to_char", compileTimeTemplate, doc)
	r.def("to_char", takes(types.Interval, text), text,
		formattingTime(compileTimeTemplate, func(_ *Env, template datetime.Template, dst []byte, i datetime.Interval) ([]byte, error) {
			return template.AppendInterval(dst, i)
		}), doc)
	r.def("to_date", takes(text, text), types.Date, scanningTime(compileTimeTemplate, func(template datetime.Template, s string, _ *time.Location) (int32, error) {
		return template.ParseDate(s)
	}), "Reads a date by a template such as 'DD/MM/YYYY'.")
	r.def("to_timestamp", takes(text, text), types.TimestampTZ, scanningTime(compileTimeTemplate, datetime.Template.ParseTimestamp),
		"Reads an instant by a template such as 'DD/MM/YYYY HH24:MI'.").volatility(Stable)
}
