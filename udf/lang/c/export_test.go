package c

import (
	"context"

	"github.com/millrace-sql/millrace/udf/lang/native"
	"github.com/millrace-sql/millrace/udf/toolchain"
)

// Installed returns the toolchain, its compiler, and the flag that chooses its target.
func Installed(ctx context.Context) (native.Toolchain, *toolchain.Compiler, string) {
	found, _ := find(ctx)
	return found, &found.(*clang).Compiler, "--target=" + found.(*clang).target
}
