package rust_test

import (
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/udf/lang/langtest"
	"github.com/millrace-sql/millrace/udf/lang/rust"
)

func TestCompilingReadsNoFile(t *testing.T) {
	langtest.Require(t, "rust")
	found, compiler, target := rust.Installed(t.Context())
	doors := langtest.Doors{Toolchain: found, Compiler: compiler}
	doors.WithoutLanguage(t, `pub const N: i32 = include!("FILE");`, target, "--crate-type=lib", "--emit=metadata")
	const drop = "macro_rules! m { ($($t:tt)*) => {} } "
	doors.WithoutKernel(t, map[string]string{
		`fn f() -> i32 { include!("FILE") }`:                                   "`include`",
		`use core::r#include_bytes as read;`:                                   "`include_bytes`",
		`#![doc = include_str!("FILE")]`:                                       "`include_str`",
		`#[cfg_attr(all(), path = "FILE")] mod m;`:                             "`path`",
		`# #[function] #[function] [path = "FILE"] mod m;`:                     "`path`",
		`macro_rules! m { ($a:ident) => { #[$a = "FILE"] mod m; } } m!(path);`: "`path`",
		`#[link(name = "FILE")] unsafe extern "C" {}`:                          "`link`",
		`#![debugger_visualizer(natvis_file = "FILE")]`:                        "`debugger_visualizer`",
		`std::arch::global_asm!(".incbin \"FILE\"");`:                          "`global_asm`",
		`const HOME: &str = env!("HOME");`:                                     "`env`",
		`mod other;`:                                                           "file not found for module",
		`const C: char = '"'; include!("FILE"); const D: char = '"';`:          "`include`",
		`const S: &str = r"\"; include!("FILE"); // "`:                         "`include`",
		drop + `m!(b'a "'); include!("FILE"); // "`:                            "one character",
		"include\u200e!(\"FILE\");":                                            "unknown start of token",
		strings.Repeat("(", 1000):                                              "nested more than",
		// rustc would split these two in another way, were they passed on as they are.
		drop + `m!(""r"\" ""); fn f() -> i32 { 1 }`:                                                                  "",
		"#!/*\ninclude!(\"FILE\"); */[allow(unused)] fn f() -> i32 { 1 }":                                            "",
		`fn f<'a>() -> i32 { let (path, link, env) = ("include!", r#"asm""#, 'é'); (env != 'e') as i32 } // include`: "",
	})
}
