package c_test

import (
	"testing"

	"github.com/millrace-sql/millrace/udf/lang/c"
	"github.com/millrace-sql/millrace/udf/lang/langtest"
)

func TestCompilingReadsNoFile(t *testing.T) {
	langtest.Require(t, "c")
	found, compiler, target := c.Installed(t.Context())
	doors := langtest.Doors{Toolchain: found, Compiler: compiler}
	const f, up = "\nint f(void) { return 1; }", "../../../../../../../../.."
	doors.WithoutLanguage(t, "int n =\n#include \"FILE\"\n;", target, "-fsyntax-only", "-xc")
	doors.WithoutKernel(t, map[string]string{
		`#include "FILE"` + f:                                   "file not found",
		`#include "` + up + `FILE"` + f:                         "file not found",
		"#include <sys/" + up + "FILE>" + f:                     "file not found",
		"#define NAME \"FILE\"\n%:inc\\\nlude_next NAME" + f:    "file not found",
		`_Pragma("GCC dependency \"FILE\"")` + f:                "file not found",
		`__asm__(".incbin \"FILE\"");` + f:                      "assembly is disabled",
		`int f(void) { __asm(".include \"FILE\""); return 1; }`: "assembly is disabled",
		"#if __has_include(\"FILE\")\n#error seen\n#endif" + f:  "",
		"const char *built = __TIME__;" + f:                     "not reproducible",
		"#include <sys/types.h>\n#include <millrace.h>\n" + f:   "",
	})
}
