// The module's exports, and the loop of each kind of function. Package abi describes their frames.
#include "driver.h"

typedef struct { char *nulls, *cells; } Column;

typedef struct {
  volatile uint32_t row;
  uint32_t rows;
  Column result, arguments[];
} Frame;

typedef struct {
  volatile uint32_t step, steps, column;
  uint32_t suspended;
  char *ends;
  uint32_t padding;
  Column columns[];
} Sheet;

enum { OP_LOAD = 1, OP_ACCUMULATE = 2, OP_RETRACT = 4, OP_END = 8, OP_FINISH = 1 << 8 };
enum { SCALAR, TABLE, AGGREGATE };

struct Helpers helpers;

// What runtime.load returned, which is kept for the life of the instance.
static struct {
  int kind;
  Type arguments, result;
  PyObject *call, *retract, *restore, *save, *finish;
  // stack has a slot that a callee may borrow, one for an aggregate's state, and then the arguments.
  PyObject **stack;
} function;

// A table function's iterator, or an aggregate's state, between two steps.
static PyObject *current;

// report fails the row with the current exception, if the host has not failed it.
static void report(void) {
  PyObject *type, *error, *traceback;
  PyErr_Fetch(&type, &error, &traceback);
  if (!type) return;
  PyErr_NormalizeException(&type, &error, &traceback);
  PyObject *done = PyObject_CallFunctionObjArgs(helpers.report, error, traceback ? traceback : Py_None, NULL);
  if (!done) {
    PyErr_WriteUnraisable(helpers.report);
    abort();
  }
  Py_DECREF(done);
  Py_DECREF(type);
  Py_DECREF(error);
  Py_XDECREF(traceback);
}

static PyObject *awaited(PyObject *value) {
  if (value && PyCoro_CheckExact(value)) Py_SETREF(value, PyObject_CallOneArg(helpers.wait, value));
  return value;
}

static PyObject *read_argument(const Type *type, const Column *column, uint32_t row) {
  return column->nulls[row] ? Py_NewRef(Py_None) : read_cell(type, column->cells + row * cell_size(type->kind));
}

// call_on_row passes the row's arguments, after state if there is one.
static PyObject *call_on_row(PyObject *callee, PyObject *state, const Frame *frame, uint32_t row) {
  PyObject **arguments = function.stack + 2, *result = NULL;
  int count = 0, leading = state != NULL;
  while (count < function.arguments.count &&
         (arguments[count] = read_argument(&function.arguments.parts[count], &frame->arguments[count], row))) {
    count++;
  }
  if (count == function.arguments.count) {
    arguments[-1] = state;
    result = PyObject_Vectorcall(callee, arguments - leading, (count + leading) | PY_VECTORCALL_ARGUMENTS_OFFSET, NULL);
  }
  while (count--) Py_DECREF(arguments[count]);
  return awaited(result);
}

static int give(const Type *type, PyObject *value, const Column *column, uint32_t row) {
  return give_result(type, value, column->nulls + row, column->cells + row * cell_size(type->kind));
}

// give_new takes over the reference to value, which may be NULL.
static int give_new(const Type *type, PyObject *value, const Frame *frame, uint32_t row) {
  int status = value ? give(type, value, &frame->result, row) : -1;
  Py_XDECREF(value);
  return status;
}

static int run_scalar(Frame *frame) {
  for (uint32_t row = 0; row < frame->rows; frame->row = ++row) {
    if (give_new(&function.result, call_on_row(function.call, NULL, frame, row), frame, row)) return -1;
  }
  return 0;
}

static int give_row(Sheet *sheet, PyObject *row, uint32_t step) {
  const Type *type = &function.result;
  if (type->count == 1 && (PyLong_Check(row) || PyUnicode_Check(row))) return give(type->parts, row, sheet->columns, step);
  PyObject *values = type->count == 1 ? PyObject_CallOneArg(type->coerce, row) : split_fields(type, row);
  int status = values ? 0 : -1;
  for (int i = 0; !status && i < type->count; i++) {
    sheet->column = i;
    status = give(&type->parts[i], PyTuple_GET_ITEM(values, i), &sheet->columns[i], step);
  }
  Py_XDECREF(values);
  return status;
}

static int run_table(Frame *frame) {
  Sheet *sheet = (Sheet *)frame->result.cells;
  if (!sheet->suspended) Py_CLEAR(current);
  for (uint32_t step = 0, call = frame->row; step < sheet->steps && call < frame->rows; sheet->step = ++step) {
    if (!current) {
      current = call_on_row(function.call, NULL, frame, call);
      if (current && !PyGen_CheckExact(current)) Py_SETREF(current, PyObject_CallOneArg(helpers.rows, current));
      if (!current) return -1;
    }
    PyObject *row = PyIter_Next(current);
    if (row) {
      int status = give_row(sheet, row, step);
      Py_DECREF(row);
      if (status) return -1;
      continue;
    }
    if (PyErr_Occurred()) return -1;
    Py_CLEAR(current);
    sheet->ends[step] = 1;
    for (int i = 0; i < function.result.count; i++) sheet->columns[i].nulls[step] = 1;
    call++;
  }
  return 0;
}

static bool replace_state(PyObject *next) {
  Py_XSETREF(current, next);
  return next != NULL;
}

static int run_aggregate(Frame *frame) {
  static const Type text = {.kind = TEXT};
  const Column *ops = &frame->arguments[function.arguments.count], *states = ops + 1;
  for (uint32_t row = 0; row < frame->rows; frame->row = ++row) {
    int32_t op = ((int32_t *)ops->cells)[row];
    if (op & OP_LOAD) {
      if (!replace_state(read_argument(&text, states, row))) return -1;
      if (!replace_state(awaited(PyObject_CallOneArg(function.restore, current)))) return -1;
    }
    if (op & OP_ACCUMULATE && !replace_state(call_on_row(function.call, current, frame, row))) return -1;
    if (op & OP_RETRACT && !replace_state(call_on_row(function.retract, current, frame, row))) return -1;
    if (!(op & OP_END)) {
      frame->result.nulls[row] = 1;
      continue;
    }
    PyObject *value = awaited(PyObject_CallOneArg(op & OP_FINISH ? function.finish : function.save, current));
    if (give_new(op & OP_FINISH ? &function.result : &text, value, frame, row)) return -1;
    Py_CLEAR(current);
  }
  return 0;
}

EXPORT("millrace_call_v1") void call(Frame *frame) {
  static int (*const loops[])(Frame *) = {[SCALAR] = run_scalar, [TABLE] = run_table, [AGGREGATE] = run_aggregate};
  if (loops[function.kind](frame)) {
    report();
    Py_CLEAR(current);
  }
}

static void *allocate(size_t count, size_t size) {
  void *block = calloc(count, size);
  if (!block) abort();
  return block;
}

EXPORT("millrace_reserve_v1") void *reserve(uint32_t size) {
  static void *block;
  static uint32_t capacity;
  if (size > capacity) {
    free(block);
    block = allocate(capacity = size, 1);
  }
  return block;
}

// parse_type is a converter for PyArg_ParseTuple, from a results.Type.
static int parse_type(PyObject *description, void *address) {
  Type *type = address;
  PyObject *parts;
  if (!PyArg_ParseTuple(description, "iUOOO", &type->kind, &type->name, &type->coerce, &type->fields, &parts)) return false;
  type->count = PyTuple_GET_SIZE(parts);
  type->parts = allocate(type->count + 1, sizeof(Type));
  for (int i = 0; i < type->count; i++) {
    if (!parse_type(PyTuple_GET_ITEM(parts, i), &type->parts[i])) return false;
  }
  return true;
}

// load readies an instance for the function that the JSON describes, and returns whether that can retract.
EXPORT("millrace_python_load") bool load(const char *description, Py_ssize_t length) {
  PyObject *loaded = PyObject_CallFunction(helpers.load, "s#", description, length);
  if (!loaded || !PyArg_ParseTuple(loaded, "iO&O&OOOOO", &function.kind, parse_type, &function.arguments, parse_type,
                                   &function.result, &function.call, &function.retract, &function.restore,
                                   &function.save, &function.finish)) {
    report();
    return false;
  }
  function.stack = allocate(function.arguments.count + 2, sizeof(PyObject *));
  return function.retract != Py_None;
}

static void check(PyStatus status) {
  if (PyStatus_Exception(status)) Py_ExitStatusException(status);
}

// boot starts the interpreter, whose files are at PREFIX. Each instance begins with the memory that it leaves.
EXPORT("millrace_python_boot") void boot(void) {
  PyPreConfig early;
  PyPreConfig_InitIsolatedConfig(&early);
  early.utf8_mode = 1;
  check(Py_PreInitialize(&early));
  PyImport_AppendInittab("_millrace", create_host_module);

  PyConfig config;
  PyConfig_InitIsolatedConfig(&config);
  config.site_import = config.write_bytecode = config.buffered_stdio = 0;
  config.use_hash_seed = config.module_search_paths_set = 1;
  check(PyConfig_SetString(&config, &config.home, L"" PREFIX));
  check(PyWideStringList_Append(&config.module_search_paths, L"" PREFIX "/lib"));
  check(Py_InitializeFromConfig(&config));
  PyConfig_Clear(&config);

  PyObject *runtime = PyImport_ImportModule("millrace.runtime");
#define FIND(name) && (helpers.name = PyObject_GetAttrString(runtime, #name))
  if (!(runtime HELPERS(FIND) && !prepare_calendar() && PyObject_CallMethod(runtime, "settle", NULL))) {
    PyErr_Print();
    exit(1);
  }
}
