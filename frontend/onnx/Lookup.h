// Finds strings and numbers among constant keys, in a time that does not depend
// on their count.

#ifndef RLX_FRONTEND_ONNX_LOOKUP_H
#define RLX_FRONTEND_ONNX_LOOKUP_H

#include "builder/Composer.h"
#include "frontend/onnx/Strings.h"

namespace rlx::importer {

/// Strings, or else a vector of numbers.
struct Keys {
  Texts texts;
  Tensor numbers;

  Keys(Texts texts) : texts(std::move(texts)) {}
  Keys(const Tensor &numbers) : numbers(numbers.reshaped({numbers.size()})) {}
  template <typename T>
  Keys(const std::vector<T> &numbers)
      : numbers(Tensor::from({std::ssize(numbers)}, numbers)) {}

  int64_t size() const { return numbers ? numbers.size() : std::ssize(texts); }
  Item constant(Graph &graph) const;
};

enum class Repeats : uint8_t { First, Last };

/// The i64 position of each element of `x` in `keys`, or -1. NaN finds NaN.
Value findKeys(Graph &graph, const Item &x, const Keys &keys,
               Repeats winner = Repeats::First);
/// The element of the vector `values` at each of the `positions`.
Item pick(const Item &values, Value positions);

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_LOOKUP_H
