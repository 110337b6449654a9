#include "passes/target/GroupNorm.h"

#include "builder/compose/Formulas.h"

namespace rlx {

/// For each channel, the mean of its group.
static Value meansOfGroups(Value images, const Dim &groups) {
  // A lane adds up all the pixels, which in f32 would round too much.
  Value means = reduce(cast(images, DType::F64), ReduceKind::Mean,
                       axisRange(1, images.rank() - 1));
  Shape shape = means.shape();
  if (groups != shape.back()) {
    Shape grouped{shape.front(), groups, shape.back() / groups};
    means = reduce(reshape(means, grouped), ReduceKind::Mean, {2});
    means = reshape(expand(means, grouped), shape);
  }
  return cast(means, DType::F32);
}

Value normalizeGroups(Value images, const Dim &groups, Scalar epsilon) {
  Value means = meansOfGroups(images, groups);
  Value centred = images - means;
  Value variances = meansOfGroups(centred * centred, groups);
  Value scales = 1 / sqrt(variances + epsilon);
  // A difference of its own, so that `centred` is not stored.
  return (images - means) * scales;
}

} // namespace rlx
