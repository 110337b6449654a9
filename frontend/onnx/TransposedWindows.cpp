// Ops that spread each element over a window, and add up where windows overlap.

#include "builder/Serial.h"
#include "builder/compose/Compositions.h"
#include "frontend/onnx/Sizes.h"
#include "frontend/onnx/Windows.h"

namespace rlx::importer {
namespace {

/// A list with an entry for each spatial axis, or an empty one.
Ints spatialList(Node &node, const char *name, int64_t rank) {
  Ints list = node.find<Ints>(name).value_or(Ints());
  // Some exporters put N and C first.
  if (std::ssize(list) == rank + 2)
    list.erase(list.begin(), list.begin() + 2);
  if (!list.empty() && std::ssize(list) != rank)
    invalid("expected {0} entries in attribute '{1}', found {2}", rank, name,
            list.size());
  return list;
}

Value convTranspose(Node &node) {
  Value x = node.input(0), weights = inputOfRank(node, 1, x.rank());
  int64_t rank = x.rank() - 2;
  Window window = readExplicitWindow(node, readKernel(node, weights), rank);
  if (staticSizes(subShape(weights.shape(), 2, x.rank())) != window.kernel)
    invalid("the weights {0} do not have the kernel of attribute "
            "'kernel_shape'",
            str(weights.shape()));
  Value y =
      spreadByWeights(node, x, weights, window, countAttr(node, "group", 1));

  Ints wanted = spatialList(node, "output_shape", rank);
  Ints extra = spatialList(node, "output_padding", rank);
  extra.resize(rank);
  std::string mode = readAutoPad(node);
  Shape before(x.rank(), 0), after = before;
  for (int64_t axis = 0; axis < rank; ++axis) {
    Dim stretched = x.dim(axis + 2) * window.strides[axis];
    Dim whole =
        stretched - window.strides[axis] + window.span(axis) + extra[axis];
    Dim start = window.padBefore[axis];
    Dim size = whole - start - window.padAfter[axis];
    if (!wanted.empty() || mode.starts_with("SAME")) {
      size = wanted.empty() ? stretched : wanted[axis];
      Dim total = max(whole - size, 0);
      start = (mode == "SAME_UPPER" ? total : total + 1) / 2;
    }
    before[axis + 2] = -start;
    after[axis + 2] = start + size - y.dim(axis + 2);
  }
  y = pad(y, before, after);
  if (!node.has(2))
    return y;
  return y +
         stretchFor(alignAt(inputOfRank(node, 2, 1), 1, y.rank()), y.shape());
}

Value col2im(Node &node) {
  Value x = inputOfRank(node, 0, 3);
  int64_t rank = inputOfRank(node, 1, 1).dim(0).value();
  Shape image = inputSizes(node, 1, rank), block = inputSizes(node, 2, rank);
  Window window = readExplicitWindow(node, Ints(rank, 1), rank);

  // The place of each element of the columns, as [block..., windows...].
  Value place, inside;
  Shape windows;
  for (int64_t axis = 0; axis < rank; ++axis) {
    Dim room = image[axis] + window.padBefore[axis] + window.padAfter[axis] -
               (block[axis] - 1) * window.dilations[axis] - 1;
    windows.push_back(max(room / window.strides[axis] + 1, 0));
    Shape spread(2 * rank, 1);
    spread[axis] = block[axis];
    spread[rank + axis] = windows[axis];
    Value index = tapPositions(node, window, axis, windows[axis], block[axis]);
    index = reshape(permute(index, {1, 0}), spread);
    Value fits = isWithin(node, index, image[axis]);
    inside = inside ? apply(Function::And, inside, fits) : fits;
    place = place ? place * node.operand(image[axis]) + index : index;
  }
  place = mergeFrom(where(inside, place, node.operand(product(image))), 0);

  Shape planes{x.dim(0), x.dim(1) / max(product(block), 1)};
  Value columns = reshape(x, join({planes, place.shape()}));
  Value zeros =
      node.graph.full({x.dtype(), join({planes, {product(image)}})}, 0);
  return reshape(scatter(zeros, 2, expand(place, columns.shape()), columns,
                         ReduceKind::Sum),
                 join({planes, image}));
}

} // namespace

std::vector<Handler> transposedWindowHandlers() {
  return {{"Col2Im", col2im}, {"ConvTranspose", convTranspose}};
}

} // namespace rlx::importer
