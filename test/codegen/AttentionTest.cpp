#include "test/codegen/Property.h"

#include <cfloat>
#include <regex>

namespace rlx::test {
namespace {

/// The builder has no attention op. This puts one in place of the only op
/// of `graph`, with all of the graph's inputs for operands.
Graph withAttention(const Graph &graph, double scale, bool zeroNan) {
  std::string text = graph.str(), operands, types;
  std::regex argument(R"((%arg\d): (tensor<[^{]*>) \{)");
  for (std::sregex_iterator next(text.begin(), text.end(), argument), end;
       next != end; ++next) {
    operands += (operands.empty() ? "" : ", ") + next->str(1);
    types += (types.empty() ? "" : ", ") + next->str(2);
  }
  return Graph::parse(std::regex_replace(
      text, std::regex(R"(rlx\.full.* : )"),
      "rlx.attention " + operands + " scale(#rlx.scalar<float " +
          std::to_string(scale) + ">)" + (zeroNan ? " {zero_nan}" : "") +
          " : (" + types + ") -> "));
}

RLX_PROPERTY(Attention, 40) {
  Shape batch(between(0, 2));
  for (Dim &count : batch)
    count = size(between(1, 3));
  auto shaped = [&](bool stretching, const Dim &rows, const Dim &columns) {
    Shape shape = batch;
    for (Dim &count : shape)
      count = stretching && oneIn(3) ? 1 : count;
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  DType dtype = floatType();
  Dim queries = oneIn(4) ? 1 : size(edge(33));
  Dim keys = size(oneIn(10) ? 300 : edge());
  Dim depth = oneIn(8) ? size(edge()) : edge(), width = edge();
  input({dtype, shaped(false, queries, depth)});
  input({dtype, shaped(true, keys, depth)},
        sprinkled(NAN, oneIn(8) ? 500 : INT32_MAX));
  input({dtype, shaped(true, keys, width)});
  if (!oneIn(4)) {
    double lowest = dtype == DType::F64   ? -DBL_MAX
                    : dtype == DType::F32 ? -FLT_MAX
                                          : -INFINITY;
    Dim rows = oneIn(2) ? 1 : queries, columns = oneIn(5) ? 1 : keys;
    // One in 1 masks whole rows.
    Scalar masked = oneIn(2) ? lowest : -INFINITY;
    input({dtype, shaped(true, rows, columns)},
          sprinkled(masked, between(1, 4)));
  }
  graph.output("y", graph.full({dtype, shaped(false, queries, width)}, 0));
  double scale = oneOf({0.125, 0.3, 1.0, -0.25});
  graph = withAttention(graph, scale, oneIn(2));
  ASSERT_EQ(graph.ops().back().name, "rlx.attention");
}

} // namespace
} // namespace rlx::test
