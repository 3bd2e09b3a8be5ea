package numeric

import (
	"bytes"
	"strconv"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Round rounds v to the given scale, halves away from zero. A negative scale rounds to tens, hundreds and so on.
func (v Value) Round(scale int32) (Value, error) { return v.rescale(scale, halfAway) }

// Trunc is like Round, but rounds toward zero.
func (v Value) Trunc(scale int32) (Value, error) { return v.rescale(scale, towardZero) }

func (v Value) rescale(scale int32, mode rounding) (Value, error) {
	if !v.IsFinite() || int(scale) == v.DisplayScale() {
		return v, nil
	}
	if dropped := v.Scale - scale; v.Wide == "" && scale >= 0 && dropped > 0 && dropped <= MaxDropped {
		if mode == halfAway {
			return Value{Coef: RoundOff(v.Coef, dropped), Scale: scale}, nil
		}
		return Value{Coef: v.Coef / int64(powersOfTen[dropped]), Scale: scale}, nil
	}
	return v.divide(one, min(max(int(scale), -MaxIntegerDigits-1), MaxScale), mode)
}

// MaxDropped is the most digits that RoundOff drops.
const MaxDropped = maxPower - 1

// RoundOff drops the last digits of a coefficient, and rounds halves away from zero.
func RoundOff(coef int64, digits int32) int64 {
	unit, sign := powersOfTen[digits], coef>>63
	return int64((uint64(coef^sign-sign)+unit/2)/unit) ^ sign - sign
}

// Ceil returns the least integer that is not below v.
func (v Value) Ceil() (Value, error) { return v.integerToward(1) }

// Floor returns the greatest integer that is not above v.
func (v Value) Floor() (Value, error) { return v.integerToward(-1) }

func (v Value) integerToward(direction int) (Value, error) {
	whole, err := v.Trunc(0)
	if err != nil || v.Cmp(whole) != direction {
		return whole, err
	}
	return whole.Add(FromInt(int64(direction)))
}

// MinScale returns the least scale that shows a finite v exactly.
func (v Value) MinScale() int {
	if v.isZero() {
		return 0
	}
	var buffer digitBuffer
	digits := v.appendDigits(buffer[:0])
	return max(v.DisplayScale()-(len(digits)-len(bytes.TrimRight(digits, "0"))), 0)
}

// TrimScale returns v without zeros at the end of its fraction.
func (v Value) TrimScale() Value {
	if v.Wide != "" {
		return v.large().rescale(v.MinScale(), towardZero).pack()
	}
	for v.Scale > 0 && v.Coef%10 == 0 {
		v.Coef /= 10
		v.Scale--
	}
	return v
}

// Constrain returns v as a NUMERIC(precision, scale).
func (v Value) Constrain(precision, scale int32) (Value, error) {
	if v.IsInf() {
		return Value{}, fieldOverflow(precision, scale, "cannot hold an infinite value")
	}
	v, err := v.Round(scale)
	if err != nil || v.IsNaN() || v.fitsDigits(int(precision-min(scale, 0))) {
		return v, err
	}
	bound := "1"
	if precision != scale {
		bound = "10^" + strconv.Itoa(int(precision-scale))
	}
	return Value{}, fieldOverflow(precision, scale, "must round to an absolute value less than "+bound)
}

// fitsDigits reports whether the coefficient has at most n digits.
func (v Value) fitsDigits(n int) bool {
	if v.Wide == "" {
		return magnitudeOf(v.Coef) < powersOfTen[min(n, maxPower)]
	}
	return v.digitCount() <= n
}

func fieldOverflow(precision, scale int32, rule string) error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "numeric field overflow").
		WithDetail("A field with precision %d, scale %d %s.", precision, scale, rule)
}
