#include "dialect/ShapeRules.h"

namespace rlx {

mlir::LogicalResult GuardOp::verify() {
  if (getSides().size() != 2)
    return emitOpError("relates exactly two sizes");
  return mlir::success();
}

ResultTypes PackOp::inferTypes(Conditions &) {
  TensorType type = typeOf(getInput());
  checkRank(type.shape, 2);
  if (getWidth() < 1)
    invalid("expected a width of at least 1, found {0}", getWidth());
  Dim columns = std::exchange(type.shape.back(), getWidth());
  type.shape.insert(type.shape.end() - 2, ceilDiv(columns, getWidth()));
  return {type};
}

ResultTypes WinogradPackOp::inferTypes(Conditions &) {
  Shape shape = shapeOf(getInput());
  if (shape.size() != 3 || shape[0] != 9 || dtypeOf(getInput()) != DType::F32)
    invalid("expected f32[9, C, outputs], found {0}", typeOf(getInput()).str());
  if ((getTile() != 2 && getTile() != 4) || getWidth() < 1)
    invalid("expected a tile of 2 or 4 and a width of at least 1");
  int64_t side = getTile() + 2;
  return {{DType::F32,
           {side * side, ceilDiv(shape[2], getWidth()), shape[1], getWidth()}}};
}

mlir::LogicalResult
RlxDialect::verifyOperationAttribute(mlir::Operation *op,
                                     mlir::NamedAttribute attribute) {
  if (attribute.getName() != placesAttrName)
    return mlir::success();
  auto fits = [](mlir::Attribute entry, mlir::Type type) {
    auto place = mlir::dyn_cast<PlaceAttr>(entry);
    auto hasLength = [](DimsAttr list, int64_t length) {
      return !list || std::ssize(list.getValue()) == length;
    };
    return place && isTensorType(type) && place.getSpace() != Space::Input &&
           place.getIndex() >= 0 && hasLength(place.getOffset(), 1) &&
           hasLength(place.getStrides(), typeOf(type).rank()) &&
           hasLength(place.getOpens(), typeOf(type).rank());
  };
  auto places = mlir::dyn_cast<mlir::ArrayAttr>(attribute.getValue());
  if (!places || !llvm::equal(places, op->getResultTypes(), fits))
    return op->emitOpError("needs a place that fits each result");
  return mlir::success();
}

} // namespace rlx
