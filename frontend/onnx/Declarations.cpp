#include "frontend/onnx/Declarations.h"

#include "frontend/onnx/ModelFile.h"
#include "ir/Fail.h"

#include "llvm/ADT/StringExtras.h"

namespace rlx::importer {

SizeNames::SizeNames(std::span<const onnx::ValueInfoProto *const> inputs) {
  for (const onnx::ValueInfoProto *input : inputs)
    for (const auto &dim : input->type().tensor_type().shape().dim())
      declared.insert(dim.dim_param());
}

Shape SizeNames::shapeOf(const onnx::ValueInfoProto &port) const {
  Shape shape;
  for (const auto &dim : port.type().tensor_type().shape().dim()) {
    if (dim.has_dim_value() && dim.dim_value() >= 0)
      shape.emplace_back(dim.dim_value());
    else if (!llvm::is_contained({"", "?", "-1"}, dim.dim_param()))
      shape.push_back(named(dim.dim_param()));
    else
      shape.push_back(fresh(port.name(), shape.size()));
  }
  return shape;
}

/// A sum of other inputs' sizes is taken at its word. Other formulas are only
/// names: exporters write "past + 1" where any length is allowed.
Dim SizeNames::named(const std::string &name) const {
  Dim sum;
  for (llvm::StringRef term : llvm::split(name, '+')) {
    if (term.trim().empty() || !declared.contains(term.trim()))
      return Dim::symbol(name);
    sum = sum + Dim::symbol(term.trim().str());
  }
  return sum;
}

Dim SizeNames::fresh(const std::string &port, size_t axis) const {
  std::string name = llvm::formatv("{0}_dim{1}", port, axis);
  while (declared.contains(name))
    name += '_';
  return Dim::symbol(name);
}

DType inputElementType(const onnx::ValueInfoProto &input) {
  if (input.type().value_case() == onnx::TypeProto::VALUE_NOT_SET)
    invalid("it has no type");
  if (!input.type().has_tensor_type())
    unsupported("sparse tensors, and sequences or maps of anything but "
                "tensors, are not supported as inputs");
  return elementType(input.type().tensor_type().elem_type());
}

} // namespace rlx::importer
