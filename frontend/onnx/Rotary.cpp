// The rotation that gives queries and keys their positions.

#include "frontend/onnx/Heads.h"

namespace rlx::importer {

Value rotate(Node &node, Value heads, Value cosines, Value sines,
             bool interleaved) {
  Value x = widen(heads);
  Dim half = cosines.dim(2), rotated = 2 * half;
  // The members of each pair get an axis, along which a flip swaps them.
  int64_t pairAxis = interleaved ? 4 : 3;
  auto paired = [&](Value y, const Dim &members) {
    return reshape(
        y, join({subShape(y.shape(), 0, 3),
                 interleaved ? Shape{half, members} : Shape{members, half}}));
  };
  auto table = [&](Value rows) {
    return paired(reshape(widen(rows), {rows.dim(0), 1, rows.dim(1), half}), 1);
  };
  Value pairs = paired(slice(x, 3, 0, rotated), 2);
  Value sign = countUp(node, 2, 4 - pairAxis, x.dtype()) * 2 - 1;
  Value y = pairs * table(cosines) +
            slice(pairs, pairAxis, 1, 2, -1) * (table(sines) * sign);
  y = mergeFrom(y, 3);
  if (rotated != x.dim(3))
    y = cat({y, slice(x, 3, rotated, x.dim(3) - rotated)}, 3);
  return cast(y, heads.dtype());
}

namespace {

/// The rows of the two tables that start at input `first`.
std::array<Value, 2> lookUp(Node &node, size_t first, Value positions) {
  Value cosines = inputOfRank(node, first, 2);
  Value sines = inputOfRank(node, first + 1, 2);
  checkedIndices(node, positions, min(cosines.dim(0), sines.dim(0)),
                 /*fromEnd=*/false);
  return {select(cosines, 0, positions), select(sines, 0, positions)};
}

Value rotateInput(Node &node, Value heads, const std::array<Value, 2> &tables,
                  const Dim &rotated) {
  auto fit = [&](Value rows) {
    return reshape(rows, {rows.dim(0), rows.dim(1), rotated / 2});
  };
  Value y = rotate(node, heads, fit(tables[0]), fit(tables[1]),
                   node.flag("interleaved"));
  return node.input(0).rank() == 3 ? mergeHeads(y) : y;
}

Value rotaryEmbedding(Node &node) {
  Value input = node.input(0);
  node.ignore("num_heads");
  Value x = input.rank() == 3 ? splitHeads(input, countAttr(node, "num_heads"))
                              : inputOfRank(node, 0, 4);
  Dim rotated = node.attr("rotary_embedding_dim", 0);
  return rotateInput(node, x,
                     node.has(3) ? lookUp(node, 1, inputOfRank(node, 3, 2))
                                 : std::array{inputOfRank(node, 1, 3),
                                              inputOfRank(node, 2, 3)},
                     rotated == 0 ? x.dim(3) : rotated);
}

Value microsoftRotaryEmbedding(Node &node) {
  // ONNX Runtime reads the first and never applies it. The second only lifts
  // its limit on the length.
  node.ignore("scale");
  node.ignore("is_packed_batching");
  Value input = node.input(0), positions = node.input(1);
  Dim width = inputOfRank(node, 2, 2).dim(1) * 2;
  Dim heads = node.attr("num_heads", 0);
  Dim rotated = node.attr("rotary_embedding_dim", 0);
  if (input.rank() == 3 && (heads == 0 || rotated == 0))
    heads = input.dim(2) / width;
  Value x =
      input.rank() == 3 ? splitHeads(input, heads) : inputOfRank(node, 0, 4);
  // One number is the position of the first token.
  if (positions.rank() < 2)
    positions = reshape(positions, {1, 1}) + countUp(node, x.dim(2));
  std::array tables = lookUp(node, 2, positions);
  if (rotated != 0)
    for (Value &table : tables)
      table = slice(table, 2, 0, rotated / 2);
  return rotateInput(node, x, tables, rotated == 0 ? width : rotated);
}

} // namespace

std::vector<Handler> rotaryHandlers() {
  return {{"RotaryEmbedding", rotaryEmbedding},
          {"com.microsoft.RotaryEmbedding", microsoftRotaryEmbedding}};
}

} // namespace rlx::importer
