#include "frontend/onnx/Windows.h"

#include "frontend/onnx/Sizes.h"

namespace rlx::importer {

std::string readAutoPad(Node &node) {
  return node.choice("auto_pad",
                     {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

Window readExplicitWindow(Node &node, const Ints &kernel, int64_t rank) {
  auto list = [&](const char *name) {
    return node.find<Ints>(name).value_or(Ints());
  };
  Window window{kernel, list("strides"), list("dilations")};
  Ints pads = list("pads");
  if (!pads.empty() && std::ssize(pads) != 2 * rank)
    invalid("expected {0} entries in attribute 'pads', found {1}", 2 * rank,
            pads.size());
  if (readAutoPad(node) == "NOTSET" && !pads.empty()) {
    window.padBefore.assign(pads.begin(), pads.begin() + rank);
    window.padAfter.assign(pads.begin() + rank, pads.end());
  }
  return completeWindow(window, rank);
}

Window readWindow(Node &node, Value x, const Ints &kernel) {
  Window window = readExplicitWindow(node, kernel, x.rank() - 2);
  std::string mode = readAutoPad(node);
  if (!mode.starts_with("SAME"))
    return window;

  for (int64_t axis = 0; axis < x.rank() - 2; ++axis) {
    Dim size = x.dim(axis + 2), stride = window.strides[axis];
    Dim lastStart = (ceilDiv(size, stride) - 1) * stride;
    Dim total = max(lastStart + window.span(axis) - size, 0);
    window.padBefore[axis] = (mode == "SAME_UPPER" ? total : total + 1) / 2;
    window.padAfter[axis] = total - window.padBefore[axis];
  }
  return window;
}

Ints readKernel(Node &node, Value weights) {
  if (std::optional<Ints> kernel = node.find<Ints>("kernel_shape"))
    return *kernel;
  return staticSizes(subShape(weights.shape(), 2, weights.rank()));
}

} // namespace rlx::importer
