// What a body in C can use besides the standard library. It is included before every body.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct sql_bytes { const uint8_t *data; size_t length; } sql_bytes;
// Days since 1970. The ends of the range are the infinities.
typedef struct sql_date { int32_t days; } sql_date;
// Microseconds since midnight.
typedef struct sql_time { int64_t micros; } sql_time;
// Microseconds since 1970. The ends of the range are the infinities.
typedef struct sql_timestamp { int64_t micros; } sql_timestamp;
typedef struct sql_interval { int32_t months, days; int64_t micros; } sql_interval;

typedef enum sql_kind {
  SQL_NULL, SQL_BOOLEAN, SQL_INTEGER, SQL_FLOAT, SQL_TEXT, SQL_BYTES, SQL_DATE,
  SQL_TIME, SQL_TIMESTAMP, SQL_INTERVAL, SQL_ARRAY, SQL_STRUCT, SQL_MAP,
} sql_kind;

// A value of any type, or NULL. Its kind says which member is set.
typedef struct sql_value {
  sql_kind kind;
  union {
    bool boolean;
    int64_t integer;
    double real;
    const char *text; // also the text form of a NUMERIC or a JSONB
    sql_bytes bytes;
    sql_date date;
    sql_time time;
    sql_timestamp timestamp;
    sql_interval interval;
    // An array's elements, a struct's fields, or a map's values with their keys.
    struct { size_t length; struct sql_value *items, *keys; };
  };
} sql_value;

static inline sql_value sql_null(void) { return (sql_value){.kind = SQL_NULL}; }
static inline sql_value sql_boolean(bool b) { return (sql_value){.kind = SQL_BOOLEAN, .boolean = b}; }
static inline sql_value sql_integer(int64_t n) { return (sql_value){.kind = SQL_INTEGER, .integer = n}; }
static inline sql_value sql_float(double x) { return (sql_value){.kind = SQL_FLOAT, .real = x}; }
// Copies text. A null pointer gives NULL.
sql_value sql_text(const char *text);
// These three start with every part NULL.
sql_value sql_array(size_t length);
sql_value sql_struct(size_t length);
sql_value sql_map(size_t length);

// Fails the row with a message formatted as by printf.
#define sql_fail(...) millrace_fail(__LINE__, __VA_ARGS__)
__attribute__((noreturn, format(printf, 2, 3))) void millrace_fail(int line, const char *format, ...);

typedef struct sql_response { int status; const char *headers; sql_bytes body; } sql_response;

// These fail the row if they are denied or get no answer. A zero byte follows the bytes that they return.
#define sql_secret(name) millrace_secret(__LINE__, name)
#define sql_read_file(path) millrace_read_file(__LINE__, path)
#define sql_http_get(url) sql_http("GET", url, NULL, NULL, 0)
// headers is NULL, or names and values in turn with a NULL after them.
#define sql_http(...) millrace_http(__LINE__, __VA_ARGS__)
const char *millrace_secret(int line, const char *name);
sql_bytes millrace_read_file(int line, const char *path);
sql_response millrace_http(int line, const char *method, const char *url, const char *const *headers, const void *body, size_t length);
