// The module _millrace, through which Python code reaches the host.
#include "driver.h"

#include <wasi/libc-environ.h>

IMPORT("millrace", "reply") void host_reply(char *bytes);
IMPORT("millrace:python", "http") int32_t host_http(const char *request, uint32_t length, double seconds);
IMPORT("millrace:python", "fail") void host_fail(const char *report, uint32_t length);

static PyObject *fail(PyObject *Py_UNUSED(module), PyObject *report) {
  char *bytes;
  Py_ssize_t length;
  if (PyBytes_AsStringAndSize(report, &bytes, &length)) return NULL;
  host_fail(bytes, length);
  Py_RETURN_NONE;
}

static PyObject *http(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *request;
  double seconds;
  if (!PyArg_ParseTuple(arguments, "Sd", &request, &seconds)) return NULL;
  int32_t ready = host_http(PyBytes_AS_STRING(request), PyBytes_GET_SIZE(request), seconds);
  PyObject *reply = PyBytes_FromStringAndSize(NULL, abs(ready));
  if (!reply) return NULL;
  host_reply(PyBytes_AS_STRING(reply));
  if (ready >= 0) return reply;
  PyErr_Format(PyExc_ConnectionError, "%s", PyBytes_AS_STRING(reply));
  Py_DECREF(reply);
  return NULL;
}

// libc and os.environ have kept the environment of the boot.
static PyObject *environment(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
  __wasilibc_initialize_environ();
  PyObject *entries = PyList_New(0);
  for (char **at = __wasilibc_get_environ(); entries && *at; at++) {
    PyObject *entry = PyUnicode_DecodeFSDefault(*at);
    if (!entry || PyList_Append(entries, entry)) Py_CLEAR(entries);
    Py_XDECREF(entry);
  }
  return entries;
}

PyObject *create_host_module(void) {
  static PyMethodDef methods[] = {{"fail", fail, METH_O}, {"http", http, METH_VARARGS}, {"environment", environment, METH_NOARGS}, {0}};
  static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "_millrace", .m_size = -1, .m_methods = methods};
  return PyModule_Create(&module);
}
