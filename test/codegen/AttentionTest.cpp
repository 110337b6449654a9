#include "test/codegen/Property.h"

#include <cfloat>
#include <regex>

namespace rlx::test {
namespace {

/// The builder has no attention op. This puts one in place of the only op
/// of `graph`, with all of the graph's inputs for operands.
Graph withAttention(const Graph &graph, const std::string &name,
                    const std::string &attributes, bool zeroNan) {
  std::string text = graph.str(), operands, types;
  std::regex argument(R"((%arg\d): (tensor<[^{]*>) \{)");
  for (std::sregex_iterator next(text.begin(), text.end(), argument), end;
       next != end; ++next) {
    operands += (operands.empty() ? "" : ", ") + next->str(1);
    types += (types.empty() ? "" : ", ") + next->str(2);
  }
  return Graph::parse(std::regex_replace(text, std::regex(R"(rlx\.full.* : )"),
                                         name + " " + operands + attributes +
                                             (zeroNan ? " {zero_nan}" : "") +
                                             " : (" + types + ") -> "));
}

std::string literal(const std::string &name, double value) {
  return " " + name + "(#rlx.scalar<float " + std::to_string(value) + ">)";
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
  graph =
      withAttention(graph, "rlx.attention", literal("scale", scale), oneIn(2));
  ASSERT_EQ(graph.ops().back().name, "rlx.attention");
}

RLX_PROPERTY(SpanAttention, 48) {
  using enum DType;
  Dim groups = size(between(1, 3)), heads = between(1, 4);
  Dim queries = oneIn(3) ? 1 : size(edge(33));
  int64_t most = oneIn(4) ? 300 : edge(), depth = edge(), width = edge();
  Dim keys = size(most);
  DType cache = oneOf({F32, F32, F16, BF16});
  input({F32, {groups, heads, queries, depth}});
  input({cache, {groups, 1, keys, depth}});
  input({cache, {groups, 1, keys, width}});
  input(
      {F32,
       {1, oneIn(2) ? heads : 1, oneIn(2) ? queries : 1, oneIn(2) ? keys : 1}});
  // Some spans are empty or reversed, and some reach past the keys.
  input({I64, {oneIn(2) ? groups : 1, 1, queries, 2}},
        [this, most](DType) { return between(-2, most + 2); });
  input({F32, {1, oneIn(2) ? heads : 1, 1, 1}}, sprinkled(-INFINITY, 2));
  graph.output("y", graph.full({F32, {groups, heads, queries, width}}, 0));
  std::string scale = literal("scale", oneOf({0.125, 0.3}));
  graph = withAttention(graph, "rlx.span_attention",
                        scale + literal("cap", oneOf({0.0, 1.5})), oneIn(2));
  ASSERT_EQ(graph.ops().back().name, "rlx.span_attention");
}

} // namespace
} // namespace rlx::test
