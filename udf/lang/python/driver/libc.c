// The linker puts each of these in the place of the C library's function.
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>

enum { PAGE_BYTES = 65536 };

extern char __heap_base;
void *__real_sbrk(intptr_t increment);
char *__real_strerror(int code);

// malloc takes all of the initial memory for its first heap, but the sandbox has added the stack to the end of that.
void *__wrap_sbrk(intptr_t increment) {
  static bool grown;
  grown |= increment != 0;
  return grown ? __real_sbrk(increment) : (void *)(((uintptr_t)&__heap_base + PAGE_BYTES - 1) & -PAGE_BYTES);
}

char *__wrap_strerror(int code) {
  if (code == ENOTCAPABLE || code == EPERM) return "Permission denied, as the function's allow_read option does not cover this path";
  return __real_strerror(code);
}
