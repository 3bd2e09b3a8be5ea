// Failure, the log, and what a function has been granted.
#include <errno.h>
#include <rows.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

MILLRACE_IMPORT("millrace_native", "abort_v1") _Noreturn void millrace_import_abort(const char *message, size_t length, int line);
MILLRACE_IMPORT("millrace", "secret") int millrace_import_secret(const char *name, size_t length);
MILLRACE_IMPORT("millrace", "read_file") int millrace_import_read_file(const char *path, size_t length);
MILLRACE_IMPORT("millrace", "http") int millrace_import_http(const char *request, size_t length, int follow_redirects);
MILLRACE_IMPORT("millrace", "reply") void millrace_import_reply(char *address);

// What is printed before a trap must reach the log, and rand must differ between instances.
__attribute__((constructor(101))) static void start(void) {
  setvbuf(stdout, NULL, _IONBF, 0);
  unsigned seed;
  if (getentropy(&seed, sizeof seed) == 0) srand(seed);
}

void millrace_fail(int line, const char *format, ...) {
  char message[2048];
  va_list args;
  va_start(args, format);
  vsnprintf(message, sizeof message, format, args);
  va_end(args);
  millrace_import_abort(message, strlen(message), line);
}

_Noreturn void __assert_fail(const char *condition, const char *file, int line, const char *function) {
  millrace_fail(line, "assertion failed: %s", condition);
}

// The compiler's checks pass a record that starts with this.
typedef struct { const char *file; int line; } source_place;

static int body_line(const source_place *place) { return strcmp(place->file, "body.c") ? 0 : place->line; }

_Noreturn void __ubsan_handle_type_mismatch_v1_abort(const source_place *place, uintptr_t pointer) {
  millrace_fail(body_line(place), "null pointer dereference");
}

_Noreturn void __ubsan_handle_divrem_overflow_abort(const source_place *place, uintptr_t dividend, uintptr_t divisor) {
  millrace_fail(body_line(place), "division by zero");
}

const char *__real_strerror(int);

const char *__wrap_strerror(int code) {
  return code == ENOTCAPABLE ? "Permission denied: a function can read only within its allow_read option" : __real_strerror(code);
}

// reply fetches the answer that an import has announced.
static sql_bytes reply(int line, int announced) {
  size_t length = announced < 0 ? -announced : announced;
  char *data = millrace_allocate(length + 1);
  millrace_import_reply(data);
  data[length] = 0;
  if (announced < 0) millrace_import_abort(data, length, line);
  return (sql_bytes){(uint8_t *)data, length};
}

const char *millrace_secret(int line, const char *name) { return (const char *)reply(line, millrace_import_secret(name, strlen(name))).data; }

sql_bytes millrace_read_file(int line, const char *path) { return reply(line, millrace_import_read_file(path, strlen(path))); }

// checked keeps a row's data from adding to a request's structure.
static const char *checked(int line, const char *what, const char *text, const char *forbidden) {
  if (!text || strpbrk(text, forbidden)) millrace_fail(line, "invalid %s in an HTTP request", what);
  return text;
}

sql_response millrace_http(int line, const char *method, const char *url, const char *const *headers, const void *body, size_t length) {
  char *request;
  size_t size;
  FILE *out = open_memstream(&request, &size);
  if (!out) millrace_fail(line, "out of memory");
  fprintf(out, "%s %.*s HTTP/1.1\r\n", checked(line, "method", method, " \r\n"), (int)strcspn(url, "#"), checked(line, "URL", url, " \r\n"));
  for (; headers && *headers; headers += 2)
    fprintf(out, "%s: %s\r\n", checked(line, "header name", headers[0], ": \r\n"), checked(line, "header value", headers[1], "\r\n"));
  fprintf(out, "Content-Length: %zu\r\n\r\n", length);
  fwrite(body, 1, length, out);
  fclose(out);
  sql_bytes whole = reply(line, millrace_import_http(request, size, true));
  free(request);

  char *head = (char *)whole.data, *end = strstr(head, "\r\n\r\n");
  end[2] = 0;
  return (sql_response){
      .status = atoi(strchr(head, ' ')),
      .headers = strchr(head, '\n') + 1,
      .body = {(uint8_t *)end + 4, whole.length - (end + 4 - head)},
  };
}
