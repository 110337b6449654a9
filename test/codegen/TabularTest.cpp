#include "builder/Tabular.h"
#include "test/codegen/Property.h"

namespace rlx::test {
namespace {

using enum DType;

RLX_PROPERTY(Trees, 48) {
  DType keys = oneIn(4) ? I64 : I32;
  int64_t groups = between(1, 3), count = oneOf({1, 7, 8, 19}),
          columns = edge();
  int64_t leaves = between(1, 40), entries = between(4, 5);
  // The last is too many for a node's number to fit in half a lane.
  int64_t most = oneOf({3, 30, 400}), unused = oneIn(8) ? 66'000 : 0;
  std::vector<int64_t> nodes;
  auto add = [&](int64_t low, int64_t high) {
    std::array node{between(0, columns - 1), between(-4, 4), low, high,
                    between(-1, 7)};
    nodes.insert(nodes.end(), node.begin(), node.begin() + entries);
  };
  leaves += unused;
  for (int64_t leaf = 0; leaf < leaves; ++leaf)
    add(leaf, leaf);
  std::vector<int32_t> trees;
  for (int64_t tree = 0; tree < groups * count; ++tree) {
    int64_t root = std::ssize(nodes) / entries, end = root + between(0, most);
    for (int64_t node = root; node < end; ++node) {
      auto child = [&] {
        return node + 1 == end || oneIn(5)
                   ? between(0, leaves - 1)
                   : between(node + 1, std::min(node + 20, end - 1));
      };
      int64_t low = child();
      add(low, child());
    }
    if (root == end)
      root = end = between(0, leaves - 1);
    trees.insert(trees.end(), {int32_t(root), int32_t(end)});
  }
  auto next = nodes.begin();
  Tensor table = tensor({keys, {std::ssize(nodes) / entries, entries}},
                        [&](DType) { return *next++; });
  Value rows = input({keys, {size(oneOf({1, 5, 30, 130, 600})), columns}});
  Value y =
      foldTrees(oneIn(2) ? rows : rows + 1,
                Tensor::from({groups, count, 2}, trees), table,
                tensor({oneIn(4) ? F64 : F32,
                        {leaves, oneIn(2) || unused ? 1 : edge(17)}}),
                oneOf({ReduceKind::Sum, ReduceKind::Max, ReduceKind::Min}));
  expect(epilogue(y, 2));
}

// Neither wild strings nor a wild table may take a routine out of its operands.
RLX_PROPERTY(TextRoutines, 56) {
  static const std::vector<std::pair<std::string, DType>> routines{
#define ROUTINE(name, argument, result) {#name, argument},
#include "runtime/text/text.def"
  };
  const auto &[routine, argumentType] = routines[GetParam() % routines.size()];
  auto anyByte = [this](DType) {
    return oneOf({32, 49, 97, 0xC3, 0xA9, 0xF0});
  };
  Value strings = input({I64, {size(edge())}}, [this](DType) {
    return oneIn(9) ? int64_t(random()) : between(0, 30) << 32 | between(0, 9);
  });
  Value bytes = input({U8, {60}}, anyByte);
  if (oneIn(2))
    bytes = slice(bytes, 0, 1, 25, 2);
  Value argument = input({argumentType, {size(oneOf({1, 2, 24}))}},
                         argumentType == U8 ? anyByte : Source());
  expect(textRoutine(routine, strings, bytes, argument, between(-1, 4),
                     oneIn(2) ? strings.dim(0) : Dim(between(1, 400))));
}

} // namespace
} // namespace rlx::test
