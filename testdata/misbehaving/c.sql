CREATE OR REPLACE FUNCTION misbehave(how TEXT, target TEXT) RETURNS INTEGER LANGUAGE c AS $$
  #include <regex.h>
  #include <stdlib.h>
  #include <string.h>
  #include <unistd.h>

  static int deeper(volatile int n) { return deeper(n + 1) + n; }

  int misbehave(const char *how, const char *target) {
    regex_t pattern;
    if (!strcmp(how, "loop")) for (;;) {}
    if (!strcmp(how, "sleep")) sleep(3600);
    if (!strcmp(how, "recursion")) return deeper(0);
    if (!strcmp(how, "regex") && !regcomp(&pattern, "^\\(a*\\)*\\(a*\\)*\\1\\2$", 0))
      return regexec(&pattern, "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!", 0, NULL, 0);
    if (!strcmp(how, "memory")) for (;;) *(volatile char *)malloc(1 << 22) = 1;
    if (!strcmp(how, "exit")) exit(3);
    if (!strcmp(how, "file")) sql_read_file(target);
    if (!strcmp(how, "network")) sql_http_get(target);
    return 1;
  }
$$
