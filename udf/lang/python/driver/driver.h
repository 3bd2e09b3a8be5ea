// The driver is the guest's side of package abi: it loops over the rows of a frame, and converts
// their values. It knows only the usual Python type of each SQL type, and leaves the others to
// millrace/results.py.
//
// A function that returns an int gives 0 or -1, and one that returns an object gives a new
// reference or NULL. After a failure an exception is set, unless the host has failed the row itself.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stdint.h>

#define IMPORT(module, name) __attribute__((import_module(module), import_name(name)))
#define EXPORT(name) __attribute__((export_name(name)))

// In the order of kinds in description.go. Those before NUMERIC are held whole in their cells.
typedef enum {
  BOOLEAN, SMALLINT, INTEGER, BIGINT, REAL, DOUBLE, DATE, TIME, TIMESTAMP, TIMESTAMPTZ, INTERVAL,
  NUMERIC, TEXT, BYTEA, JSONB, ARRAY, STRUCT, MAP,
} Kind;

typedef struct Type {
  Kind kind;
  PyObject *name;
  PyObject *coerce;  // turns any acceptable result into the usual type
  PyObject *fields;  // the names of the parts
  int count;
  struct Type *parts;
} Type;

static inline uint32_t cell_size(Kind kind) {
  static const uint8_t sizes[] = {1, 2, 4, 8, 4, 8, 4, 8, 8, 8, 16, 16, 8, 8, 8, 8, 8, 8};
  return sizes[kind];
}

// Nested values have no padding.
#define LOAD(type, address) ({ type loaded; memcpy(&loaded, address, sizeof loaded); loaded; })
#define STORE(type, address, value) ({ type stored = (value); memcpy(address, &stored, sizeof stored); 0; })

// The attributes of millrace.runtime that the driver uses.
#define HELPERS(X) \
  X(Decimal) X(JSONNumber) X(Row) X(hashable) X(interval) X(json_key) X(load) X(out_of_range) \
  X(parse_json) X(report) X(rows) X(wait)
#define DECLARE(name) PyObject *name;
extern struct Helpers { HELPERS(DECLARE) } helpers;

IMPORT("millrace", "result") int host_result(const char *value, uint32_t length);
IMPORT("millrace:python", "parse") int host_parse(Kind kind, const char *text, uint32_t length, char *cell);
IMPORT("millrace:python", "format") uint32_t host_format(Kind kind, const char *cell, char *text, uint32_t room);

// arguments.c
PyObject *read_cell(const Type *type, const char *cell);
PyObject *read_as_text(Kind kind, const char *cell);

// results.c
int give_result(const Type *type, PyObject *value, char *null, char *cell);
PyObject *split_fields(const Type *type, PyObject *value);
int append(const void *bytes, size_t length);
int append_text(PyObject *text);

// calendar.c
int prepare_calendar(void);
PyObject *read_moment(Kind kind, const char *cell);
bool is_moment(Kind kind, PyObject *value);
int write_moment(Kind kind, PyObject *value, char *cell);

// json.c
int append_json(const Type *type, PyObject *value);

// host.c
PyObject *create_host_module(void);
