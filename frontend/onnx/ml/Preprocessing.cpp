// The ops of ai.onnx.ml that prepare numbers.

#include "frontend/onnx/ml/Scores.h"

namespace rlx::importer {
namespace {

/// One number, or one for each element of the last axis.
Value forEachFeature(Node &node, Value x, const Tensor &values,
                     const char *name) {
  if (values.size() != 1)
    requireEqual(
        node.graph, x.rank() ? x.dim(-1) : 1, values.size(),
        llvm::formatv("'{0}' needs one entry, or one for each feature", name));
  return cast(node.constant(values.size() == 1 ? values.reshaped({}) : values),
              x.dtype());
}

Value extractFeatures(Node &node) {
  Value x = node.input(0);
  if (x.rank() == 0)
    invalid("expected at least one axis");
  Value indices = checkedIndices(node, mergeFrom(node.input(1), 0), x.dim(-1),
                                 /*fromEnd=*/false);
  return select(x.rank() == 1 ? alignAt(x, 1, 2) : x, -1, indices);
}

Value binarize(Node &node) {
  Value x = node.input(0);
  return cast(asFloat(x) > node.attr("threshold", 0.0), x.dtype());
}

Value joinFeatures(Node &node) {
  Values inputs = node.inputs();
  Ints widths = node.attr<Ints>("inputdimensions");
  if (widths.size() != inputs.size() || std::ranges::min(widths) < 0)
    invalid("attribute 'inputdimensions' needs a size for each input");
  for (auto [x, width] : llvm::zip(inputs, widths)) {
    x = cast(x.rank() < 2 ? alignAt(x, 2 - x.rank(), 2) : mergeFrom(x, 1),
             DType::F32);
    x = pad(x, {0, 0}, {0, width - x.dim(1)});
  }
  return cat(inputs, 1);
}

Value impute(Node &node) {
  Value x = node.input(0);
  Floats floats = node.find<Floats>("imputed_value_floats").value_or(Floats());
  Ints integers = node.find<Ints>("imputed_value_int64s").value_or(Ints());
  double missingFloat = node.attr("replaced_value_float", 0.0);
  int64_t missingInteger = node.attr("replaced_value_int64", 0);
  bool areFloats = isFloat(x.dtype());
  Keys values = areFloats ? Keys(floats) : Keys(integers);
  if (values.size() == 0)
    invalid("there are no imputed values of the input's type");
  Value isMissing = !areFloats ? equal(cast(x, DType::I64), missingInteger)
                    : std::isnan(missingFloat) ? apply(Function::IsNan, x)
                                               : equal(x, missingFloat);
  return where(isMissing,
               forEachFeature(node, x, values.numbers, "imputed_value"), x);
}

Value normalize(Node &node) {
  Value x = featureRows(node);
  std::string norm = node.choice("norm", {"MAX", "L1", "L2"});
  Value size = norm == "L1" ? reduce(abs(x), ReduceKind::Sum, {1})
               : norm == "L2"
                   ? sqrt(reduce(x * x, ReduceKind::Sum, {1}))
                   : reduce(where(apply(Function::IsNan, x), -HUGE_VAL, x),
                            ReduceKind::Max, {1});
  return reshape(x / where(equal(size, 0), 1, size), node.input(0).shape());
}

Value scale(Node &node) {
  Value x = node.input(0);
  x = x.dtype() == DType::F64 ? x : cast(x, DType::F32);
  auto attribute = [&](const char *name, float usual) {
    return forEachFeature(
        node, x, Keys(node.find<Floats>(name).value_or(Floats{usual})).numbers,
        name);
  };
  Value centered = x - attribute("offset", 0);
  return cast(centered * attribute("scale", 1), DType::F32);
}

} // namespace

std::vector<Handler> preprocessingHandlers() {
  return {{"ai.onnx.ml.ArrayFeatureExtractor", extractFeatures},
          {"ai.onnx.ml.Binarizer", binarize},
          {"ai.onnx.ml.FeatureVectorizer", joinFeatures},
          {"ai.onnx.ml.Imputer", impute},
          {"ai.onnx.ml.Normalizer", normalize},
          {"ai.onnx.ml.Scaler", scale}};
}

} // namespace rlx::importer
