#include "frontend/burn/Layers.h"

namespace rlx::importer::burn {

Value ofRank(Operation &op, const char *field, int64_t rank) {
  Value x = op[field];
  if (x.rank() != rank)
    invalid("expected \"{0}\" to have rank {1}, found {2}", field, rank,
            x.type().str());
  return x;
}

Value vectorAlong(Operation &op, const char *field, Value x, int64_t axis) {
  Value vector = ofRank(op, field, 1);
  return stretchFor(alignAt(vector, normalizeAxis(axis, x.rank()), x.rank()),
                    x.shape());
}

Value biased(Operation &op, Value y, int64_t axis, const char *field) {
  return op.payload.has(field) ? y + vectorAlong(op, field, y, axis) : y;
}

Ints perAxis(const JsonView &json, int64_t rank) {
  Ints counts = Operation::countsIn(json);
  if (std::ssize(counts) != rank)
    json.fail(llvm::formatv("expected {0} entries", rank));
  return counts;
}

Ints outputSize(Operation &op, int64_t rank) {
  Ints sizes = perAxis(op.payload["output_size"], rank);
  if (llvm::is_contained(sizes, 0))
    invalid("the output size is zero");
  return sizes;
}

Window windowIn(const JsonView &options, const Ints &kernel) {
  int64_t rank = std::ssize(kernel);
  auto [before, after] = paddingIn(options["padding"], rank);
  return completeWindow(
      {kernel, perAxis(options["stride"], rank),
       options.has("dilation") ? perAxis(options["dilation"], rank) : Ints(),
       before, after},
      rank);
}

} // namespace rlx::importer::burn
