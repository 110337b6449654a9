#include "dialect/ShapeRules.h"
#include "dialect/WinogradForm.h"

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
  WinogradForm form = WinogradForm::of(*this);
  int64_t taps = llvm::product_of(form.each(&WinogradAxis::kernel));
  if (shape.size() != 3 || shape[0] != taps ||
      dtypeOf(getInput()) != DType::F32)
    invalid("expected f32[{0}, C, outputs], found {1}", taps,
            typeOf(getInput()).str());
  if (getWidth() < 1)
    invalid("expected a width of at least 1, found {0}", getWidth());
  return {{DType::F32,
           {form.points(), ceilDiv(shape[2], getWidth()),
            form.segments() * shape[1], getWidth()}}};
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
