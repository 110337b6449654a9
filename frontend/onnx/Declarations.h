// The types that a model declares for its inputs and outputs.

#ifndef RLX_FRONTEND_ONNX_DECLARATIONS_H
#define RLX_FRONTEND_ONNX_DECLARATIONS_H

#include "rlx/Shape.h"

#include "llvm/ADT/StringSet.h"

#include <onnx/onnx_pb.h>

namespace rlx::importer {

/// Gives the sizes in a graph's declarations their Dims.
class SizeNames {
public:
  explicit SizeNames(std::span<const onnx::ValueInfoProto *const> inputs);

  Shape shapeOf(const onnx::ValueInfoProto &port) const;

private:
  Dim named(const std::string &name) const;
  Dim fresh(const std::string &port, size_t axis) const;

  llvm::StringSet<> declared;
};

/// Throws unless the input is a dense tensor.
DType inputElementType(const onnx::ValueInfoProto &input);

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_DECLARATIONS_H
