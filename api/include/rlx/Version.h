#ifndef RLX_VERSION_H
#define RLX_VERSION_H

#include "rlx/Export.h"

#include <string_view>

namespace rlx {

/// Reads like "0.1.0".
RLX_EXPORT std::string_view version();

} // namespace rlx

#endif // RLX_VERSION_H
