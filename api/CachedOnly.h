#ifndef RLX_API_CACHEDONLY_H
#define RLX_API_CACHEDONLY_H

namespace rlx {

/// While a thread sets this, it throws NotCached where it would compile.
extern thread_local bool isCachedOnly;

/// It is no Error, as nothing is wrong, and nothing should fall back on it.
struct NotCached {};

} // namespace rlx

#endif // RLX_API_CACHEDONLY_H
