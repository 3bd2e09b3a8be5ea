// malloc, with a collector that frees what rows leave behind.
//
// A returned pointer may be a literal, a cache or fresh memory, and no rule tells which. But between
// two rows nothing of the body's is on the stack, so a block is garbage unless static data leads to it.
// The linker sends every use of malloc and its kin to the __wrap_ functions.
#include <errno.h>
#include <rows.h>
#include <string.h>

enum { PAGE = 1 << 16, GRAIN = 16, MIN_ALLOWANCE = 256 << 10 };

// A block's bytes follow this header.
typedef struct block {
  struct block *next, **link;
  size_t size;
  uint32_t lead : 31; // how far the header is from the start of the real allocation
  uint32_t reached : 1;
} block;
_Static_assert(sizeof(block) == GRAIN, "a header keeps malloc's alignment");

void *__real_malloc(size_t);
void *__real_realloc(void *, size_t);
void *__real_aligned_alloc(size_t, size_t);
void __real_free(void *);
extern char __global_base, __data_end, __heap_base;

static block *blocks;
static size_t block_count, held, threshold = MIN_ALLOWANCE;
bool millrace_collection_due;

// An older malloc takes all memory up to sbrk(0) for its own, but the sandbox keeps the stack there.
void *sbrk(intptr_t increment) {
  static uintptr_t end;
  if (increment == 0) return (void *)(end ? end : ((uintptr_t)&__heap_base + PAGE - 1) / PAGE * PAGE);
  size_t pages = increment < 0 ? SIZE_MAX : __builtin_wasm_memory_grow(0, increment / PAGE);
  if (pages == SIZE_MAX) return (void *)-1;
  end = pages * PAGE + increment;
  return (void *)(pages * PAGE);
}

static void *track(char *real, size_t lead, size_t size) {
  if (!real) return NULL;
  block *b = (block *)(real + lead);
  *b = (block){.next = blocks, .link = &blocks, .size = size, .lead = lead};
  if (blocks) blocks->link = &b->next;
  blocks = b;
  block_count++;
  if ((held += size + GRAIN) > threshold) millrace_collection_due = true;
  return b + 1;
}

static char *untrack(block *b) {
  if (!b->link || *b->link != b) millrace_fail(0, "free or realloc of memory that is not allocated");
  if ((*b->link = b->next)) b->next->link = b->link;
  b->link = NULL;
  block_count--;
  held -= b->size + GRAIN;
  return (char *)b - b->lead;
}

// padded gives a size that no allocation has, rather than one that has wrapped around.
static size_t padded(size_t size, size_t extra) { return size > SIZE_MAX - extra ? SIZE_MAX : size + extra; }

void *__wrap_malloc(size_t size) { return track(__real_malloc(padded(size, GRAIN)), 0, size); }

void __wrap_free(void *p) {
  if (p) __real_free(untrack((block *)p - 1));
}

void *__wrap_calloc(size_t count, size_t size) {
  void *p = __wrap_malloc(size && count > SIZE_MAX / size ? SIZE_MAX : count * size);
  return p ? memset(p, 0, count * size) : NULL;
}

void *__wrap_realloc(void *p, size_t size) {
  if (!p) return __wrap_malloc(size);
  block old = ((block *)p)[-1];
  char *real = untrack((block *)p - 1), *moved = __real_realloc(real, padded(size, old.lead + GRAIN));
  if (!moved) track(real, old.lead, old.size);
  return track(moved, old.lead, size);
}

void *__wrap_aligned_alloc(size_t alignment, size_t size) {
  if (alignment <= GRAIN) return __wrap_malloc(size);
  return track(__real_aligned_alloc(alignment, padded(size, alignment)), alignment - GRAIN, size);
}

int __wrap_posix_memalign(void **p, size_t alignment, size_t size) {
  if (alignment < sizeof(void *) || alignment & (alignment - 1)) return EINVAL;
  return (*p = __wrap_aligned_alloc(alignment, size)) ? 0 : ENOMEM;
}

size_t __wrap_malloc_usable_size(void *p) { return p ? ((block *)p)[-1].size : 0; }

static void *required(void *p) {
  if (!p) millrace_fail(0, "out of memory");
  return p;
}

void *millrace_allocate(size_t size) { return required(__wrap_malloc(size)); }

__attribute__((export_name("millrace_reserve_v1"))) void *millrace_reserve(size_t size) {
  static void *frame;
  __real_free(frame);
  return frame = required(__real_malloc(size));
}

// sort lists the blocks by address, through a bitmap of where they start.
static void sort(block **sorted) {
  size_t words = __builtin_wasm_memory_size(0) * (PAGE / GRAIN / 64);
  uint64_t *starts = memset(required(__real_malloc(words * 8)), 0, words * 8);
  for (block *b = blocks; b; b = b->next) starts[(uintptr_t)b / GRAIN / 64] |= 1ULL << (uintptr_t)b / GRAIN % 64;
  for (size_t i = 0; i < words; i++)
    for (uint64_t bits = starts[i]; bits; bits &= bits - 1) *sorted++ = (block *)((i * 64 + __builtin_ctzll(bits)) * GRAIN);
  __real_free(starts);
}

// reach marks each block that a word at any offset of some bytes points into or just past, and adds it to pending.
static block **reach(const char *bytes, size_t size, block **sorted, block **pending) {
  uintptr_t first = (uintptr_t)(sorted[0] + 1), end = __builtin_wasm_memory_size(0) * PAGE - 1;
  for (size_t i = 0; i + sizeof(uintptr_t) <= size; i++) {
    uintptr_t address;
    memcpy(&address, bytes + i, sizeof address);
    if (address < first || address > end) continue;
    size_t low = 0;
    for (size_t high = block_count; high - low > 1;) {
      size_t middle = (low + high) / 2;
      if ((uintptr_t)(sorted[middle] + 1) <= address) low = middle;
      else high = middle;
    }
    block *b = sorted[low];
    if (!b->reached && address - (uintptr_t)(b + 1) <= b->size) {
      b->reached = true;
      *pending++ = b;
    }
  }
  return pending;
}

void millrace_collect(void) {
  size_t count = block_count, statics = &__data_end - &__global_base;
  if (count > 0) {
    block **sorted = required(__real_malloc(2 * count * sizeof *sorted)), **bottom = sorted + count;
    sort(sorted);
    for (block **pending = reach(&__global_base, statics, sorted, bottom); pending > bottom;) {
      block *b = *--pending;
      pending = reach((char *)(b + 1), b->size, sorted, pending);
    }
    for (size_t i = 0; i < count; i++) {
      if (sorted[i]->reached) sorted[i]->reached = false;
      else __wrap_free(sorted[i] + 1);
    }
    __real_free(sorted);
  }
  // The allowance grows with what must be scanned, so that the cost for each allocated byte is bounded.
  threshold = held + MIN_ALLOWANCE + (held + statics) / 2;
  millrace_collection_due = false;
}
