// Dates, times and timestamps.
#include "driver.h"

#include <datetime.h>

#define SECOND 1000000LL
#define DAY (86400 * SECOND)

// The years 1 to 9999, which are all that Python has, in days since 1970.
enum { FIRST_DAY = -719162, LAST_DAY = 2932896 };

// The arithmetic starts years in March, so that a leap day comes last. This is 0000-03-01.
enum { ORIGIN = -719468 };

int prepare_calendar(void) {
  PyDateTime_IMPORT;
  return PyDateTimeAPI ? 0 : -1;
}

typedef struct { int year, month, day; } Date;

static Date split_days(int days) {
  unsigned quarters = 4 * (days - ORIGIN) + 3, century = quarters / 146097;
  quarters = quarters % 146097 | 3;
  int year = 100 * century + quarters / 1461, of_year = quarters % 1461 / 4;
  int month = (5 * of_year + 2) / 153, day = of_year - (153 * month + 2) / 5 + 1;
  return month < 10 ? (Date){year, month + 3, day} : (Date){year + 1, month - 9, day};
}

static int days_of(PyObject *date) {
  int year = PyDateTime_GET_YEAR(date), month = PyDateTime_GET_MONTH(date) - 3;
  if (month < 0) {
    year--;
    month += 12;
  }
  return ORIGIN + 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + PyDateTime_GET_DAY(date) - 1;
}

// A value that Python's types cannot hold arrives as its text form.
PyObject *read_moment(Kind kind, const char *cell) {
  if (kind == DATE) {
    int32_t days = LOAD(int32_t, cell);
    if (days < FIRST_DAY || days > LAST_DAY) return read_as_text(kind, cell);
    Date date = split_days(days);
    return PyDate_FromDate(date.year, date.month, date.day);
  }
  int64_t micros = LOAD(int64_t, cell);
  if (micros < FIRST_DAY * DAY || micros >= (kind == TIME ? 1 : LAST_DAY + 1) * DAY) return read_as_text(kind, cell);
  micros -= FIRST_DAY * DAY;
  int seconds = micros % DAY / SECOND, hour = seconds / 3600, minute = seconds / 60 % 60, fraction = micros % SECOND;
  if (kind == TIME) return PyTime_FromTime(hour, minute, seconds % 60, fraction);
  Date date = split_days(micros / DAY + FIRST_DAY);
  return PyDateTimeAPI->DateTime_FromDateAndTime(date.year, date.month, date.day, hour, minute, seconds % 60, fraction,
                                                 kind == TIMESTAMP ? Py_None : PyDateTime_TimeZone_UTC,
                                                 PyDateTimeAPI->DateTimeType);
}

bool is_moment(Kind kind, PyObject *value) {
  switch (kind) {
    case DATE: return PyDate_Check(value) && !PyDateTime_Check(value);
    case TIME: return PyTime_Check(value) && PyDateTime_TIME_GET_TZINFO(value) == Py_None;
    default: return PyDateTime_Check(value);
  }
}

#define CLOCK(get, value) \
  ((get##_HOUR(value) * 3600 + get##_MINUTE(value) * 60 + get##_SECOND(value)) * SECOND + get##_MICROSECOND(value))

int write_moment(Kind kind, PyObject *value, char *cell) {
  if (kind == DATE) return STORE(int32_t, cell, days_of(value));
  if (kind == TIME) return STORE(int64_t, cell, CLOCK(PyDateTime_TIME_GET, value));
  int64_t micros = days_of(value) * DAY + CLOCK(PyDateTime_DATE_GET, value);
  if (kind == TIMESTAMPTZ && PyDateTime_DATE_GET_TZINFO(value) != PyDateTime_TimeZone_UTC) {
    PyObject *offset = PyObject_CallMethod(value, "utcoffset", NULL);
    if (!offset) return -1;
    if (PyDelta_Check(offset)) {
      micros -= PyDateTime_DELTA_GET_DAYS(offset) * DAY + PyDateTime_DELTA_GET_SECONDS(offset) * SECOND +
                PyDateTime_DELTA_GET_MICROSECONDS(offset);
    }
    Py_DECREF(offset);
  }
  return STORE(int64_t, cell, micros);
}
