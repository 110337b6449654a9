#include "model.h"

#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>

typedef struct Registers {
  unsigned eax, ebx, ecx, edx;
} Registers;

static Registers cpuid(unsigned leaf, unsigned subleaf) {
  Registers r = {0, 0, 0, 0};
  __get_cpuid_count(leaf, subleaf, &r.eax, &r.ebx, &r.ecx, &r.edx);
  return r;
}

static int systemSaves(unsigned state) {
  unsigned saved = 0;
  if (cpuid(1, 0).ecx & bit_OSXSAVE)
    __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  return (saved & state) == state;
}

#define X86(name, leaf, subleaf, word, bit, state)                             \
  if (strcmp(feature, name) == 0)                                              \
    return (cpuid(leaf, subleaf).word >> (bit) & 1) && systemSaves(state);
#define AARCH64(...)
#else
#include <sys/auxv.h>

#define X86(...)
#define AARCH64(name, word, bit)                                               \
  if (strcmp(feature, name) == 0)                                              \
    return (getauxval(word) & (bit)) != 0;
#endif

int rlx_cpu_has(const char *feature) {
#include "features.def"
  return 0;
}
