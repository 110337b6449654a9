#include "frontend/onnx/Casts.h"

#include "builder/Serial.h"
#include "frontend/onnx/Handlers.h"

namespace rlx::importer {
namespace {

/// f8e8m0 holds only powers of two. The spec leaves negative numbers open.
Value toPowerOfTwo(Value x, const std::string &rounding, bool saturates) {
  x = abs(asFloat(x));
  Value inRange = clamp(x, 0x1p-127, 0x1p127);
  Value y = cast(cast(inRange, DType::F8E8M0), x.dtype());
  if (rounding == "up")
    y = where(y < inRange, y * 2, y);
  if (rounding == "down")
    y = where(y > inRange, y * 0.5, y);
  return cast(saturates ? y : where(equal(x, inRange), y, NAN), DType::F8E8M0);
}

Value castTo(Node &node, DType dtype) {
  Value x = node.input(0);
  bool saturates = node.flag("saturate", true);
  std::string rounding = node.choice("round_mode", {"up", "down", "nearest"});
  if (x.dtype() == dtype)
    return x;
  return dtype == DType::F8E8M0 ? toPowerOfTwo(x, rounding, saturates)
                                : convert(x, dtype, saturates);
}

DType targetType(Node &node) {
  if (std::optional<DType> dtype = node.findType("to"))
    return *dtype;
  invalid("attribute 'to' is missing");
}

Value castOp(Node &node) { return castTo(node, targetType(node)); }

Value castLike(Node &node) { return castTo(node, node.input(1).dtype()); }

Value bitCast(Node &node) {
  // To ONNX, a bool is a byte.
  auto stored = [](DType type) {
    return type == DType::Bool ? DType::U8 : type;
  };
  Value x = node.input(0);
  DType dtype = targetType(node);
  return cast(bitcast(cast(x, stored(x.dtype())), stored(dtype)), dtype);
}

} // namespace

Value convert(Value x, DType dtype, bool saturates) {
  static const std::map<DType, double> largest = {{DType::F8E4M3FN, 448},
                                                  {DType::F8E4M3FNUZ, 240},
                                                  {DType::F8E5M2, 57344},
                                                  {DType::F8E5M2FNUZ, 57344}};
  if (auto limit = largest.find(dtype); saturates && limit != largest.end())
    x = clamp(asFloat(x), -limit->second, limit->second);
  // The format has no NaN, and ONNX's tests expect zero in its place.
  if (dtype == DType::F4E2M1)
    x = where(apply(Function::IsNan, asFloat(x)), 0, asFloat(x));
  // Integers narrower than a byte wrap, where a cast from a float saturates.
  if (isFloat(x.dtype()) && isInteger(dtype) && bitWidth(dtype) < 8)
    x = cast(x, DType::I32);
  return cast(x, dtype);
}

std::vector<Handler> castHandlers() {
  return {{"BitCast", bitCast}, {"Cast", castOp}, {"CastLike", castLike}};
}

} // namespace rlx::importer
