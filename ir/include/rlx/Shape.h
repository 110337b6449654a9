#ifndef RLX_SHAPE_H
#define RLX_SHAPE_H

#include "rlx/DType.h"
#include "rlx/Dim.h"

#include <span>
#include <vector>

namespace rlx {

/// The sizes of a tensor's axes, outermost first.
using Shape = std::vector<Dim>;

RLX_EXPORT Dim product(std::span<const Dim> sizes);
RLX_EXPORT bool isStatic(std::span<const Dim> sizes);
/// The values of a static shape; throws for any other.
RLX_EXPORT std::vector<int64_t> staticSizes(std::span<const Dim> sizes);
/// Reads like "[batch, 3, 224, 224]".
RLX_EXPORT std::string str(std::span<const Dim> sizes);

struct RLX_EXPORT TensorType {
  DType dtype = DType::F32;
  Shape shape;

  int64_t rank() const { return static_cast<int64_t>(shape.size()); }
  /// Reads like "f32[batch, 10]".
  std::string str() const;
  friend bool operator==(const TensorType &, const TensorType &) = default;
};

} // namespace rlx

#endif // RLX_SHAPE_H
