// Converts between sql_value and the cells and nested values of a frame.
#include <math.h>
#include <rows.h>
#include <string.h>

MILLRACE_IMPORT("millrace", "result") int millrace_result(const void *address, size_t length);

// A NUMERIC is the only text whose cell is not an address and a length.
typedef struct { int64_t coefficient; uint32_t scale, length; } numeric_cell;

static const char *const kind_names[] = {
    "SQL_NULL", "SQL_BOOLEAN",   "SQL_INTEGER",  "SQL_FLOAT", "SQL_TEXT",   "SQL_BYTES", "SQL_DATE",
    "SQL_TIME", "SQL_TIMESTAMP", "SQL_INTERVAL", "SQL_ARRAY", "SQL_STRUCT", "SQL_MAP",
};

static bool is_nested(sql_kind kind) { return kind >= SQL_ARRAY; }
static bool is_string(sql_kind kind) { return kind == SQL_TEXT || kind == SQL_BYTES; }

sql_value millrace_text_view(const char *text) { return (sql_value){.kind = text ? SQL_TEXT : SQL_NULL, .text = text}; }

sql_value millrace_bytes_view(sql_bytes bytes) { return (sql_value){.kind = SQL_BYTES, .bytes = bytes}; }

static sql_value string_of(sql_kind kind, const void *data, size_t length) {
  if (kind == SQL_BYTES) return millrace_bytes_view((sql_bytes){data, length});
  char *text = memcpy(millrace_allocate(length + 1), data, length);
  text[length] = 0;
  return millrace_text_view(text);
}

sql_value sql_text(const char *text) { return text ? string_of(SQL_TEXT, text, strlen(text)) : sql_null(); }

static sql_value *nulls(size_t length) {
  size_t size = length > SIZE_MAX / sizeof(sql_value) ? SIZE_MAX : length * sizeof(sql_value);
  return memset(millrace_allocate(size), 0, size);
}

static sql_value nested_of(sql_kind kind, size_t length) {
  return (sql_value){.kind = kind, .length = length, .items = nulls(length), .keys = kind == SQL_MAP ? nulls(length) : NULL};
}

sql_value sql_array(size_t length) { return nested_of(SQL_ARRAY, length); }
sql_value sql_struct(size_t length) { return nested_of(SQL_STRUCT, length); }
sql_value sql_map(size_t length) { return nested_of(SQL_MAP, length); }

static const millrace_type *item_type(const millrace_type *type, size_t i) {
  return type->millrace_parts[type->millrace_kind == SQL_STRUCT ? i : type->millrace_count - 1];
}

static sql_value read_numeric(numeric_cell cell) {
  if (cell.length) return string_of(SQL_TEXT, (void *)(uintptr_t)cell.coefficient, cell.length);
  size_t size = cell.scale + sizeof "-9223372036854775808.";
  char *text = (char *)millrace_allocate(size) + size;
  *--text = 0;
  uint64_t rest = cell.coefficient < 0 ? -(uint64_t)cell.coefficient : (uint64_t)cell.coefficient;
  for (uint32_t place = 0; rest || place <= cell.scale; place++, rest /= 10) {
    if (place && place == cell.scale) *--text = '.';
    *--text = '0' + rest % 10;
  }
  if (cell.coefficient < 0) *--text = '-';
  return millrace_text_view(text);
}

static uint32_t read_length(const uint8_t **at) {
  uint32_t length;
  memcpy(&length, *at, sizeof length);
  *at += sizeof length;
  return length;
}

static sql_value read_value(const millrace_type *type, const uint8_t **at);

static sql_value read_part(const millrace_type *type, const uint8_t **at) { return *(*at)++ ? sql_null() : read_value(type, at); }

static sql_value read_value(const millrace_type *type, const uint8_t **at) {
  sql_kind kind = type->millrace_kind;
  if (is_nested(kind)) {
    sql_value value = nested_of(kind, kind == SQL_STRUCT ? type->millrace_count : read_length(at));
    for (size_t i = 0; i < value.length; i++) {
      if (kind == SQL_MAP) value.keys[i] = read_part(type->millrace_parts[0], at);
      value.items[i] = read_part(item_type(type, i), at);
    }
    return value;
  }
  size_t size = is_string(kind) ? read_length(at) : type->millrace_size;
  const uint8_t *data = *at;
  *at += size;
  if (is_string(kind)) return string_of(kind, data, size);
  union { int16_t small; int32_t medium; float single; sql_interval any; } cell = {.any = {0}};
  memcpy(&cell, data, size);
  if (kind == SQL_INTEGER && size < 8) return sql_integer(size == 2 ? cell.small : cell.medium);
  if (kind == SQL_FLOAT && size < 8) return sql_float(cell.single);
  return (sql_value){.kind = kind, .interval = cell.any};
}

sql_value millrace_read(const millrace_type *type, millrace_column column, uint32_t row) {
  if (column.millrace_nulls[row]) return sql_null();
  sql_kind kind = type->millrace_kind;
  const uint8_t *at = column.millrace_cells + row * type->millrace_size;
  if (kind == SQL_TEXT && type->millrace_size == sizeof(numeric_cell)) return read_numeric(*(numeric_cell *)at);
  if (is_string(kind)) return string_of(kind, ((sql_bytes *)at)->data, ((sql_bytes *)at)->length);
  if (is_nested(kind)) at = ((sql_bytes *)at)->data;
  return read_value(type, &at);
}

// encode checks a value that is not NULL against its type. Unless it is nested, it returns its bytes, which may lie in *value.
static sql_bytes encode(const millrace_type *type, sql_value *value) {
  sql_kind kind = type->millrace_kind;
  size_t size = type->millrace_size;
  if (value->kind != kind)
    millrace_fail(0, "the result has %s where its type needs %s", value->kind > SQL_MAP ? "an unknown kind" : kind_names[value->kind], kind_names[kind]);
  if (kind == SQL_STRUCT && value->length != type->millrace_count)
    millrace_fail(0, "the result has a struct of %zu fields where its type has %u", value->length, type->millrace_count);
  if (kind == SQL_TEXT) return (sql_bytes){(const uint8_t *)value->text, strlen(value->text)};
  if (kind == SQL_BYTES) return value->bytes;
  if (kind == SQL_INTEGER && size < 8 && value->integer != (size == 2 ? (int16_t)value->integer : (int32_t)value->integer))
    millrace_fail(0, "the result %lld is out of range for %s", value->integer, size == 2 ? "smallint" : "integer");
  if (kind == SQL_FLOAT && size < 8) {
    float single = value->real;
    if ((isinf(single) && !isinf(value->real)) || (single == 0 && value->real != 0))
      millrace_fail(0, "the result %g is out of range for real", value->real);
    memcpy(&value->real, &single, size);
  }
  return (sql_bytes){(const uint8_t *)&value->interval, size};
}

static bool is_null(sql_value value) { return value.kind == SQL_NULL || (value.kind == SQL_TEXT && !value.text); }

typedef struct { uint8_t *data; size_t length, capacity; } buffer;

static void append(buffer *out, const void *data, size_t length) {
  if (length > out->capacity - out->length) {
    uint64_t capacity = 2ULL * out->length + length + 64;
    out->capacity = capacity > SIZE_MAX ? SIZE_MAX : capacity;
    out->data = memcpy(millrace_allocate(out->capacity), out->data, out->length);
  }
  memcpy(out->data + out->length, data, length);
  out->length += length;
}

static void write_value(buffer *out, const millrace_type *type, sql_value value);

static void write_part(buffer *out, const millrace_type *type, sql_value value) {
  bool null = is_null(value);
  append(out, &null, 1);
  if (!null) write_value(out, type, value);
}

static void write_value(buffer *out, const millrace_type *type, sql_value value) {
  sql_bytes bytes = encode(type, &value);
  if (!is_nested(value.kind)) {
    if (is_string(value.kind)) append(out, &bytes.length, sizeof bytes.length);
    append(out, bytes.data, bytes.length);
    return;
  }
  if (value.kind != SQL_STRUCT) append(out, &value.length, sizeof value.length);
  for (size_t i = 0; i < value.length; i++) {
    if (value.kind == SQL_MAP) write_part(out, type->millrace_parts[0], value.keys[i]);
    write_part(out, item_type(type, i), value.items[i]);
  }
}

bool millrace_give(const millrace_type *type, millrace_column column, uint32_t row, sql_value value) {
  if (is_null(value)) return column.millrace_nulls[row] = true;
  if (is_nested(type->millrace_kind)) {
    buffer out = {0};
    write_value(&out, type, value);
    return !millrace_result(out.data, out.length);
  }
  sql_bytes bytes = encode(type, &value);
  if (is_string(value.kind)) return !millrace_result(bytes.data, bytes.length);
  memcpy(column.millrace_cells + row * bytes.length, bytes.data, bytes.length);
  return true;
}
