#ifndef RLX_ERROR_H
#define RLX_ERROR_H

#include "rlx/Export.h"

#include <stdexcept>
#include <string>

namespace rlx {

/// The one exception that rlx throws. Its message is written for the user.
class RLX_EXPORT Error : public std::runtime_error {
public:
  enum class Kind {
    Invalid,     ///< The model, an input or an option is wrong.
    Unsupported, ///< The model is valid, but rlx cannot run it.
    Internal,    ///< rlx has a bug.
  };

  Error(Kind kind, const std::string &message)
      : std::runtime_error(message), errorKind(kind) {}

  Kind kind() const { return errorKind; }

private:
  Kind errorKind;
};

} // namespace rlx

#endif // RLX_ERROR_H
