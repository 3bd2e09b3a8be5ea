package numeric

import (
	"math/big"
	"math/bits"
)

// FromTwosComplement returns coef / 10^scale, where coef is a big-endian integer in two's complement,
// as Avro, Parquet and Java have it. Like FromBig, it does not check the limits of the type.
func FromTwosComplement(coef string, scale int32) Value {
	var sign int64
	if coef != "" {
		sign = int64(int8(coef[0])) >> 7
	}
	if len(coef) > 16 || scale < 0 {
		wide := new(big.Int).SetBytes([]byte(coef))
		return FromBig(wide.Add(wide, new(big.Int).Lsh(big.NewInt(sign), uint(8*len(coef)))), scale)
	}
	hi, lo := sign, uint64(sign)
	for i := range len(coef) {
		hi, lo = hi<<8|int64(lo>>56), lo<<8|uint64(coef[i])
	}
	if hi == int64(lo)>>63 {
		return Value{Coef: int64(lo), Scale: scale}
	}
	return FromScaledInt128(hi, lo, scale)
}

// TwosComplementSize returns a number of bytes that is enough for PutTwosComplement.
func (v Value) TwosComplementSize() int {
	if v.Wide == "" {
		return bits.Len64(uint64(v.Coef^v.Coef>>63))/8 + 1
	}
	return len(v.Wide) - wideHeader + int(v.Wide[wideHeader]>>7)
}

// PutTwosComplement fills out, which is large enough, with a finite v's coefficient.
func (v Value) PutTwosComplement(out []byte) {
	if v.Wide == "" {
		for i, coef := len(out)-1, v.Coef; i >= 0; i, coef = i-1, coef>>8 {
			out[i] = byte(coef)
		}
		return
	}
	coef, _ := v.Big()
	if coef.Sign() < 0 {
		coef.Add(coef, new(big.Int).Lsh(big.NewInt(1), uint(8*len(out))))
	}
	coef.FillBytes(out)
}
