// The loop over a frame's rows. This follows the body, which may have defined any short name as a macro.
#pragma once

typedef struct millrace_column { uint8_t *millrace_nulls, *millrace_cells; } millrace_column;

// Column 0 is the result.
typedef struct millrace_frame {
  volatile uint32_t millrace_row;
  uint32_t millrace_rows;
  millrace_column millrace_columns[];
} millrace_frame;

typedef struct millrace_type {
  sql_kind millrace_kind;
  uint32_t millrace_size, millrace_count;
  const struct millrace_type *const *millrace_parts;
} millrace_type;

sql_value millrace_read(const millrace_type *, millrace_column, uint32_t);
// Returns false if the row has failed.
bool millrace_give(const millrace_type *, millrace_column, uint32_t, sql_value);
sql_value millrace_text_view(const char *);
sql_value millrace_bytes_view(sql_bytes);

// Like malloc, but never gives a null pointer.
void *millrace_allocate(size_t);
extern bool millrace_collection_due;
void millrace_collect(void);

#define MILLRACE_IMPORT(module, name) __attribute__((__import_module__(module), __import_name__(name)))

#define MILLRACE_TYPE(name, kind, size, count, ...) \
  static const millrace_type name = {kind, size, count, (const millrace_type *const[]){__VA_ARGS__}}

#define MILLRACE_CELL(i, type) ((type *)millrace_at[i].millrace_cells)[millrace_row]
#define MILLRACE_VALUE(i, type) millrace_read(&type, millrace_at[i], millrace_row)
#undef text
#define MILLRACE_TEXT(i, type) (void *)MILLRACE_VALUE(i, type).text
#define MILLRACE_GIVE(type, value) if (!millrace_give(&type, millrace_at[0], millrace_row, value)) return
#define MILLRACE_UNSIGNED(i, cell) \
  (cell < 0 ? millrace_fail(0, "argument %d is negative, but its parameter is unsigned", i), 0 : cell)
#define MILLRACE_GIVE_INTEGER(type, name, value) \
  if (__builtin_add_overflow(value, 0, &MILLRACE_CELL(0, type))) millrace_fail(0, "the result is out of range for " name)
#define MILLRACE_SKIP_NULL(i)                        \
  if (millrace_at[i].millrace_nulls[millrace_row]) { \
    millrace_at[0].millrace_nulls[millrace_row] = 1; \
    continue;                                        \
  }

#define MILLRACE_ROWS(arguments, ...)                                                                  \
  __attribute__((__export_name__("millrace_call_v1"))) void millrace_call(millrace_frame *millrace_in) { \
    millrace_column millrace_at[arguments + 1];                                                        \
    __builtin_memcpy(millrace_at, millrace_in->millrace_columns, sizeof millrace_at);                  \
    const uint32_t millrace_rows = millrace_in->millrace_rows;                                         \
    for (uint32_t millrace_row = 0; millrace_row < millrace_rows; millrace_row++) {                    \
      millrace_in->millrace_row = millrace_row;                                                        \
      if (millrace_collection_due) millrace_collect();                                                 \
      __VA_ARGS__;                                                                                     \
    }                                                                                                  \
    millrace_in->millrace_row = millrace_rows;                                                         \
  }
