#ifndef RLX_FRONTEND_ONNX_OUTCOMES_H
#define RLX_FRONTEND_ONNX_OUTCOMES_H

#include <cstdint>
#include <map>
#include <set>

namespace rlx {

/// What runs have shown of the bets that they lost, by the bets' numbers.
struct Outcomes {
  std::map<int64_t, int64_t> settled;
  /// Those that went two ways in the trips of one loop.
  std::set<int64_t> varying;

  bool operator==(const Outcomes &) const = default;
};

} // namespace rlx

#endif // RLX_FRONTEND_ONNX_OUTCOMES_H
