// The standard header, with an abort that knows its line.
#pragma once

#include_next <stdlib.h>

#define abort() sql_fail("the function called abort()")
