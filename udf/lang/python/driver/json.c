// Writes JSON. Python's own encoder cannot write a number that a float does not hold.
#include "driver.h"

static int append_literal(const char *text) { return append(text, strlen(text)); }

static int append_string(PyObject *string) {
  static const char hex[] = "0123456789abcdef";
  Py_ssize_t length, plain = 0;
  const char *text = PyUnicode_AsUTF8AndSize(string, &length);
  if (!text || append_literal("\"")) return -1;
  for (Py_ssize_t i = 0; i < length; i++) {
    unsigned char c = text[i];
    if (c >= ' ' && c != '"' && c != '\\') continue;
    char escape[] = {'\\', 'u', '0', '0', hex[c >> 4], hex[c & 15]};
    if (append(text + plain, i - plain) || append(escape, sizeof escape)) return -1;
    plain = i + 1;
  }
  return append(text + plain, length - plain) ? -1 : append_literal("\"");
}

static int append_member(const Type *type, PyObject *pair) {
  PyObject *key = PyTuple_GET_ITEM(pair, 0);
  key = PyUnicode_Check(key) ? Py_NewRef(key) : PyObject_CallOneArg(helpers.json_key, key);
  bool failed = !key || append_string(key) || append_literal(":") || append_json(type, PyTuple_GET_ITEM(pair, 1));
  Py_XDECREF(key);
  return failed ? -1 : 0;
}

static int append_container(const Type *type, PyObject *container) {
  bool is_object = PyDict_Check(container);
  // The copy is safe from the code that converting an item can run.
  PyObject *items = is_object ? PyDict_Items(container) : PySequence_List(container);
  bool failed = !items || append_literal(is_object ? "{" : "[");
  for (Py_ssize_t i = 0; !failed && i < PyList_GET_SIZE(items); i++) {
    failed = (i && append_literal(",")) || (is_object ? append_member : append_json)(type, PyList_GET_ITEM(items, i));
  }
  Py_XDECREF(items);
  return failed ? -1 : append_literal(is_object ? "}" : "]");
}

int append_json(const Type *type, PyObject *value) {
  if (value == Py_None) return append_literal("null");
  if (PyBool_Check(value)) return append_literal(value == Py_True ? "true" : "false");
  if (PyUnicode_Check(value)) return append_string(value);
  if (PyLong_Check(value)) return append_text(PyLong_Type.tp_repr(value));
  if (Py_IS_TYPE(value, (PyTypeObject *)helpers.JSONNumber)) return append_text(PyObject_GetAttrString(value, "text"));
  if (PyFloat_Check(value) && isfinite(PyFloat_AS_DOUBLE(value))) return append_text(PyFloat_Type.tp_repr(value));

  if (Py_EnterRecursiveCall(" while converting a result to JSON")) return -1;
  int status;
  if (PyDict_Check(value) || PyList_Check(value) || PyTuple_Check(value)) {
    status = append_container(type, value);
  } else {
    value = PyObject_CallOneArg(type->coerce, value);
    status = value ? append_json(type, value) : -1;
    Py_XDECREF(value);
  }
  Py_LeaveRecursiveCall();
  return status;
}
