#include "dialect/Trees.h"
#include "dialect/evaluator/Families.h"
#include "runtime/text/text.h"

namespace rlx::evaluator {

template <>
void compute(TreesOp op, Operands operands, Array &result) {
  const Array &rows = operands[0], &roots = operands[1], &nodes = operands[2],
              &leaves = operands[3];
  auto leafOf = [&](int64_t row, int64_t node) {
    while (node >= leaves.size(0)) {
      auto entry = [&](int64_t i) { return nodes.get<int64_t>({node, i}); };
      auto key = rows.get<int64_t>({row, entry(trees::column)});
      if (nodes.size(1) > trees::mask)
        key &= entry(trees::mask);
      node = entry(key > entry(trees::threshold) ? trees::high : trees::low);
    }
    return node;
  };
  std::vector<int64_t> reached(roots.size(1));
  forEachIndex({result.size(0), result.size(1)}, [&](Index at) {
    for (int64_t tree = 0; tree < roots.size(1); ++tree)
      reached[tree] =
          leafOf(at[0], roots.get<int64_t>({at[1], tree, trees::root}));
    for (int64_t i = 0; i < result.size(2); ++i) {
      auto total = leaves.get<double>({reached[0], i});
      for (int64_t leaf : llvm::drop_begin(reached)) {
        auto value = leaves.get<double>({leaf, i});
        if (op.getKind() == ReduceKind::Sum)
          total += value;
        else if (std::isnan(value) ||
                 (op.getKind() == ReduceKind::Max ? total < value
                                                  : value < total))
          total = value;
      }
      result.set({at[0], at[1], i}, total);
    }
  });
}

/// The routines are the op's definition, and generated code calls the same.
template <>
void compute(TextOp op, Operands operands, Array &result) {
  static const llvm::StringMap<void (*)(const rlx_text *)> routines = {
#define ROUTINE(name, ...) {#name, rlx_text_##name},
#include "runtime/text/text.def"
  };
  const Tensor &strings = operands[0].tensor(), &bytes = operands[1].tensor(),
               &argument = operands[2].tensor();
  rlx_text text{static_cast<const int64_t *>(strings.data()),
                strings.size(),
                static_cast<const uint8_t *>(bytes.data()),
                bytes.size(),
                argument.data(),
                argument.size(),
                result.tensor().data(),
                result.tensor().size(),
                op.getSetting()};
  routines.at(op.getRoutine())(&text);
}

} // namespace rlx::evaluator
