// Part of each test program.

#include <cstdlib>

// The tests leave the user's cache of compiled models alone.
[[maybe_unused]] static const int cacheIsOff = setenv("RLX_CACHE_MB", "0", 1);
