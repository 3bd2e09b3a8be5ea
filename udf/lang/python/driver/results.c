// From Python objects to cells, and to the bytes that the host takes.
#include "driver.h"

// The value that is being put together.
static struct { char *bytes; size_t length, capacity; } output;

int append(const void *bytes, size_t length) {
  if (length > output.capacity - output.length) {
    size_t capacity = output.length + length + output.capacity / 2 + 256;
    char *grown = capacity > length ? PyMem_Realloc(output.bytes, capacity) : NULL;
    if (!grown) {
      PyErr_NoMemory();
      return -1;
    }
    output.bytes = grown;
    output.capacity = capacity;
  }
  memcpy(output.bytes + output.length, bytes, length);
  output.length += length;
  return 0;
}

// append_text takes over the reference to text, which may be NULL.
int append_text(PyObject *text) {
  Py_ssize_t length;
  const char *bytes = text ? PyUnicode_AsUTF8AndSize(text, &length) : NULL;
  int status = bytes ? append(bytes, length) : -1;
  Py_XDECREF(text);
  return status;
}

static int out_of_range(const Type *type, PyObject *value) {
  PyErr_Clear();
  Py_XDECREF(PyObject_CallFunctionObjArgs(helpers.out_of_range, value, type->name, NULL));
  return -1;
}

static int write_integer(const Type *type, PyObject *value, char *cell) {
  int overflow;
  int64_t n = PyLong_AsLongLongAndOverflow(value, &overflow);
  if (type->kind == BIGINT && !overflow) return STORE(int64_t, cell, n);
  if (type->kind == INTEGER && !overflow && n == (int32_t)n) return STORE(int32_t, cell, n);
  if (type->kind == SMALLINT && !overflow && n == (int16_t)n) return STORE(int16_t, cell, n);
  return out_of_range(type, value);
}

static int write_float(const Type *type, PyObject *value, char *cell) {
  double wide = PyFloat_AS_DOUBLE(value);
  if (type->kind == DOUBLE) return STORE(double, cell, wide);
  float narrow = (float)wide;
  if ((isinf(narrow) && !isinf(wide)) || (narrow == 0 && wide != 0)) return out_of_range(type, value);
  return STORE(float, cell, narrow);
}

// write_cell is for the kinds that a cell holds whole. Each has a text form, which the host reads.
static int write_cell(const Type *type, PyObject *value, char *cell, bool coerced) {
  switch (type->kind) {
    case BOOLEAN: {
      int truth = PyObject_IsTrue(value);
      return truth < 0 ? -1 : STORE(char, cell, truth);
    }
    case SMALLINT: case INTEGER: case BIGINT:
      if (PyLong_Check(value)) return write_integer(type, value, cell);
      break;
    case REAL: case DOUBLE:
      if (PyFloat_Check(value)) return write_float(type, value, cell);
      break;
    case INTERVAL:
      if (!coerced) break;
      memcpy(cell, PyBytes_AS_STRING(value), cell_size(INTERVAL));
      return 0;
    default:
      if (is_moment(type->kind, value)) return write_moment(type->kind, value, cell);
  }
  if (PyUnicode_Check(value)) {
    Py_ssize_t length;
    const char *text = PyUnicode_AsUTF8AndSize(value, &length);
    return text && !host_parse(type->kind, text, length, cell) ? 0 : -1;
  }
  value = PyObject_CallOneArg(type->coerce, value);
  int status = value ? write_cell(type, value, cell, true) : -1;
  Py_XDECREF(value);
  return status;
}

static PyObject *coerce_unless(bool is_usual, const Type *type, PyObject *value) {
  return is_usual ? Py_NewRef(value) : PyObject_CallOneArg(type->coerce, value);
}

// split_fields returns a tuple with a value for each of the type's parts.
PyObject *split_fields(const Type *type, PyObject *value) {
  if (!PyDict_Check(value)) {
    return coerce_unless(PyTuple_CheckExact(value) && PyTuple_GET_SIZE(value) == type->count, type, value);
  }
  PyObject *fields = PyTuple_New(type->count);
  for (int i = 0; fields && i < type->count; i++) {
    PyObject *field = PyDict_GetItem(value, PyTuple_GET_ITEM(type->fields, i));
    if (!field) {
      Py_DECREF(fields);
      return PyObject_CallOneArg(type->coerce, value);
    }
    PyTuple_SET_ITEM(fields, i, Py_NewRef(field));
  }
  return fields;
}

static int append_part(const Type *type, PyObject *value);

// append_fields appends a struct, or the key and the value of a map's entry.
static int append_fields(const Type *type, PyObject *fields) {
  for (int i = 0; i < type->count; i++) {
    if (append_part(&type->parts[i], PyTuple_GET_ITEM(fields, i))) return -1;
  }
  return 0;
}

// append_counted appends the elements of an array, or the entries of a map.
static int append_counted(const Type *type, PyObject *items) {
  size_t start = output.length;
  uint32_t count = 0;
  PyObject *iterator = PyObject_GetIter(items), *item;
  int status = iterator ? append(&count, sizeof count) : -1;
  for (; !status && (item = PyIter_Next(iterator)); count++) {
    status = type->kind == ARRAY ? append_part(type->parts, item) : append_fields(type, item);
    Py_DECREF(item);
  }
  Py_XDECREF(iterator);
  return status || PyErr_Occurred() ? -1 : STORE(uint32_t, output.bytes + start, count);
}

static int append_value(const Type *type, PyObject *value) {
  int status;
  switch (type->kind) {
    case TEXT: return append_text(coerce_unless(PyUnicode_Check(value), type, value));
    case JSONB: return append_json(type, value);
    case NUMERIC:
      return append_text(Py_IS_TYPE(value, (PyTypeObject *)helpers.Decimal) ? PyObject_Str(value)
                                                                            : PyObject_CallOneArg(type->coerce, value));
    case BYTEA:
      value = coerce_unless(PyBytes_Check(value), type, value);
      status = value ? append(PyBytes_AS_STRING(value), PyBytes_GET_SIZE(value)) : -1;
      break;
    case STRUCT:
      value = split_fields(type, value);
      status = value ? append_fields(type, value) : -1;
      break;
    case ARRAY:
      value = coerce_unless(PyList_Check(value) || PyTuple_Check(value), type, value);
      status = value ? append_counted(type, value) : -1;
      break;
    default:
      value = PyDict_Check(value) ? PyDict_Items(value) : PyObject_CallOneArg(type->coerce, value);
      status = value ? append_counted(type, value) : -1;
  }
  Py_XDECREF(value);
  return status;
}

static int append_part(const Type *type, PyObject *value) {
  char null = value == Py_None, cell[16] = {0};
  if (append(&null, 1)) return -1;
  if (null) return 0;
  if (type->kind >= ARRAY) return append_value(type, value);
  if (type->kind < NUMERIC) return write_cell(type, value, cell, false) ? -1 : append(cell, cell_size(type->kind));
  size_t start = output.length;
  if (append(cell, 4) || append_value(type, value)) return -1;
  return STORE(uint32_t, output.bytes + start, output.length - start - 4);
}

int give_result(const Type *type, PyObject *value, char *null, char *cell) {
  if (value == Py_None) return STORE(char, null, 1);
  if (type->kind < NUMERIC) return write_cell(type, value, cell, false);
  if (type->kind == TEXT && PyUnicode_Check(value)) {
    Py_ssize_t length;
    const char *text = PyUnicode_AsUTF8AndSize(value, &length);
    return text && !host_result(text, length) ? 0 : -1;
  }
  output.length = 0;
  return append_value(type, value) || host_result(output.bytes, output.length) ? -1 : 0;
}
