package builtin

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"strings"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

var digests = []struct {
	name string
	new  func() hash.Hash
}{{"md5", md5.New}, {"sha1", sha1.New}, {"sha224", sha256.New224}, {"sha256", sha256.New}, {"sha384", sha512.New384}, {"sha512", sha512.New}}

func defineDigests(r *registry) {
	text, bytea := types.Text, types.Bytea
	for _, digest := range digests[1:] {
		r.def(digest.name, takes(bytea), bytea, stateful(func([]types.Type) body {
			h := digest.new()
			return rewriting(func(dst []byte, s string) []byte { return appendDigest(dst, h, s) })
		}), "The SHA-"+strings.TrimPrefix(digest.name, "sha")+" digest.")
	}
	for _, t := range takes(text, bytea) {
		r.def("md5", takes(t), text, rewriting(func(dst []byte, s string) []byte {
			sum := md5.Sum(unsafe.Slice(unsafe.StringData(s), len(s))) // which spares a copy
			return hex.AppendEncode(dst, sum[:])
		}), "The MD5 digest, in hexadecimal.")
		r.def("hmac", takes(t, t, text), bytea, append3(appendHMAC), "The HMAC of data under a key, with md5, sha1, sha224, sha256, sha384 or sha512.")
		r.def("crc32", takes(t), types.BigInt, pure1(func(s string) int64 { return int64(crc32.ChecksumIEEE([]byte(s))) }), "The CRC-32 checksum.")
		r.def("xxhash64", takes(t), types.BigInt, pure1(func(s string) int64 { return int64(xxhash.Sum64String(s)) }), "The XXH64 hash with a seed of 0, as a signed number.")
	}
}

func appendDigest(dst []byte, h hash.Hash, s string) []byte {
	dst = append(dst, s...)
	h.Reset()
	h.Write(dst)
	return h.Sum(dst[:0])
}

func appendHMAC(dst []byte, data, key, algorithm string) ([]byte, error) {
	for _, digest := range digests {
		if strings.EqualFold(digest.name, algorithm) {
			return appendDigest(dst, hmac.New(digest.new, []byte(key)), data), nil
		}
	}
	return nil, sqlerr.New(sqlerr.InvalidParameterValue, "there is no hash algorithm %q", algorithm)
}
