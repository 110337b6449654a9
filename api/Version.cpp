#include "rlx/Version.h"

std::string_view rlx::version() { return RLX_VERSION; }
