// From cells to Python objects.
#include "driver.h"

PyObject *read_as_text(Kind kind, const char *cell) {
  char text[128];
  return PyUnicode_FromStringAndSize(text, host_format(kind, cell, text, sizeof text));
}

static PyObject *call_on_text(PyObject *function, const char *bytes, uint32_t length) {
  PyObject *text = PyUnicode_DecodeUTF8(bytes, length, NULL);
  if (!text) return NULL;
  PyObject *value = PyObject_CallOneArg(function, text);
  Py_DECREF(text);
  return value;
}

static PyObject *read_bytes(Kind kind, const char *bytes, uint32_t length) {
  switch (kind) {
    case TEXT: return PyUnicode_DecodeUTF8(bytes, length, NULL);
    case BYTEA: return PyBytes_FromStringAndSize(bytes, length);
    case NUMERIC: return call_on_text(helpers.Decimal, bytes, length);
    default: return call_on_text(helpers.parse_json, bytes, length);
  }
}

static char *prepend_digits(char *end, uint64_t n) {
  do *--end = (char)('0' + n % 10);
  while (n /= 10);
  return end;
}

static PyObject *read_numeric(const char *cell) {
  uint32_t length = LOAD(uint32_t, cell + 12);
  if (length) return read_bytes(NUMERIC, LOAD(char *, cell), length);
  int64_t coefficient = LOAD(int64_t, cell);
  char text[40], *end = text + sizeof text, *start = prepend_digits(end, LOAD(uint32_t, cell + 8));
  *--start = '-';
  *--start = 'E';
  start = prepend_digits(start, coefficient < 0 ? -(uint64_t)coefficient : (uint64_t)coefficient);
  if (coefficient < 0) *--start = '-';
  return read_bytes(NUMERIC, start, end - start);
}

static PyObject *read_interval(const char *cell) {
  PyObject *value = PyObject_CallFunction(helpers.interval, "iiL", LOAD(int32_t, cell), LOAD(int32_t, cell + 4),
                                          LOAD(long long, cell + 8));
  if (value == Py_None) Py_SETREF(value, read_as_text(INTERVAL, cell));
  return value;
}

static uint32_t take_length(const char **at) {
  *at += 4;
  return LOAD(uint32_t, *at - 4);
}

static PyObject *read_nested(const Type *type, const char **at);

static PyObject *read_part(const Type *type, const char **at) {
  if (*(*at)++) Py_RETURN_NONE;
  if (type->kind >= ARRAY) return read_nested(type, at);
  uint32_t length = type->kind < NUMERIC ? cell_size(type->kind) : take_length(at);
  const char *start = *at;
  *at += length;
  return type->kind < NUMERIC ? read_cell(type, start) : read_bytes(type->kind, start, length);
}

static PyObject *read_array(const Type *type, const char **at) {
  uint32_t count = take_length(at);
  PyObject *list = PyList_New(count);
  for (uint32_t i = 0; list && i < count; i++) {
    PyObject *element = read_part(type->parts, at);
    if (element) PyList_SET_ITEM(list, i, element);
    else Py_CLEAR(list);
  }
  return list;
}

static int read_entry(PyObject *dict, PyObject *key, const Type *type, const char **at) {
  PyObject *value = read_part(type, at);
  int status = value ? PyDict_SetItem(dict, key, value) : -1;
  Py_XDECREF(value);
  return status;
}

static PyObject *read_struct(const Type *type, const char **at) {
  PyObject *row = PyObject_CallNoArgs(helpers.Row);
  for (int i = 0; row && i < type->count; i++) {
    if (read_entry(row, PyTuple_GET_ITEM(type->fields, i), &type->parts[i], at)) Py_CLEAR(row);
  }
  return row;
}

static PyObject *read_map(const Type *type, const char **at) {
  Py_ssize_t count = take_length(at);
  PyObject *dict = PyDict_New();
  for (Py_ssize_t i = 0; dict && i < count; i++) {
    PyObject *key = read_part(&type->parts[0], at);
    if (key && type->parts[0].kind >= JSONB) Py_SETREF(key, PyObject_CallOneArg(helpers.hashable, key));
    if (!key || read_entry(dict, key, &type->parts[1], at)) Py_CLEAR(dict);
    Py_XDECREF(key);
  }
  if (dict && PyDict_GET_SIZE(dict) < count) {
    Py_CLEAR(dict);
    PyErr_Format(PyExc_ValueError, "two keys of an argument of type %U are equal in Python", type->name);
  }
  return dict;
}

static PyObject *read_nested(const Type *type, const char **at) {
  switch (type->kind) {
    case ARRAY: return read_array(type, at);
    case STRUCT: return read_struct(type, at);
    default: return read_map(type, at);
  }
}

PyObject *read_cell(const Type *type, const char *cell) {
  switch (type->kind) {
    case BOOLEAN: return PyBool_FromLong(*cell);
    case SMALLINT: return PyLong_FromLong(LOAD(int16_t, cell));
    case INTEGER: return PyLong_FromLong(LOAD(int32_t, cell));
    case BIGINT: return PyLong_FromLongLong(LOAD(int64_t, cell));
    case REAL: return PyFloat_FromDouble(LOAD(float, cell));
    case DOUBLE: return PyFloat_FromDouble(LOAD(double, cell));
    case DATE: case TIME: case TIMESTAMP: case TIMESTAMPTZ: return read_moment(type->kind, cell);
    case INTERVAL: return read_interval(cell);
    case NUMERIC: return read_numeric(cell);
    case TEXT: case BYTEA: case JSONB: return read_bytes(type->kind, LOAD(char *, cell), LOAD(uint32_t, cell + 4));
    default: {
      const char *at = LOAD(char *, cell);
      return read_nested(type, &at);
    }
  }
}
