#include "passes/target/MemoryPlan.h"
#include "ir/Fail.h"

#include "mlir/IR/Verifier.h"

namespace rlx {
namespace {

constexpr llvm::StringLiteral slotsAttrName = "rlx.slots";
constexpr llvm::StringLiteral buffersAttrName = "rlx.buffers";

[[noreturn]] void unplanned() {
  invalid("memory has not been planned; run rlx-plan-memory first");
}

} // namespace

Place Place::dense(Space space, int64_t index, mlir::Value value) {
  Shape strides = shapeOf(value);
  Dim stride = 1;
  for (Dim &entry : llvm::reverse(strides))
    stride = stride * std::exchange(entry, stride);
  return {space, index, 0, strides};
}

bool hasPlace(mlir::Value value) {
  mlir::Operation *op = value.getDefiningOp();
  return !op || mlir::isa<NonceOp>(op) ||
         op->getDiscardableAttr(placesAttrName);
}

Place placeOf(mlir::Value value) {
  if (auto input = mlir::dyn_cast<mlir::BlockArgument>(value))
    return Place::dense(Space::Input, input.getArgNumber(), value);
  if (value.getDefiningOp<NonceOp>())
    return Place::dense(Space::Input, value.getParentBlock()->getNumArguments(),
                        value);
  if (!hasPlace(value))
    unplanned();
  auto result = mlir::cast<mlir::OpResult>(value);
  auto stated = mlir::cast<PlaceAttr>(
      mlir::cast<mlir::ArrayAttr>(result.getOwner()->getDiscardableAttr(
          placesAttrName))[result.getResultNumber()]);
  Place place = Place::dense(stated.getSpace(), stated.getIndex(), value);
  if (DimsAttr offset = stated.getOffset())
    place.offset = offset.getValue()[0];
  if (DimsAttr strides = stated.getStrides())
    place.strides = strides.getValue();
  if (DimsAttr whole = stated.getOpens())
    place.opens = whole.getValue();
  return place;
}

void setPlaces(mlir::Operation *op, llvm::ArrayRef<Place> places) {
  mlir::MLIRContext *context = op->getContext();
  auto stateIf = [&](bool isUnusual, const Shape &dims) {
    return isUnusual ? DimsAttr::get(context, dims) : DimsAttr();
  };
  llvm::SmallVector<mlir::Attribute> list;
  for (auto [result, place] : llvm::zip_equal(op->getResults(), places))
    list.push_back(PlaceAttr::get(
        context, place.space, place.index,
        stateIf(place.offset != 0, {place.offset}),
        stateIf(place.strides != Place::dense(place.space, 0, result).strides,
                place.strides),
        stateIf(place.opens.has_value(), place.opens.value_or(Shape()))));
  op->setDiscardableAttr(placesAttrName, mlir::ArrayAttr::get(context, list));
}

void upgradePlaces(mlir::Operation *op) {
  constexpr const char *spaces[] = {"input", "output", "slot", "weights",
                                    "buffer"};
  llvm::SmallVector<mlir::Attribute> list;
  for (unsigned result = 0; result < op->getNumResults(); ++result) {
    auto fields = mlir::dyn_cast_if_present<mlir::DictionaryAttr>(
        op->removeDiscardableAttr("rlx.place" +
                                  (result ? std::to_string(result) : "")));
    for (auto [space, name] : llvm::enumerate(spaces))
      if (auto index = fields ? fields.getAs<mlir::IntegerAttr>(name) : nullptr)
        list.push_back(PlaceAttr::get(
            op->getContext(), Space(space), index.getInt(),
            fields.getAs<DimsAttr>("offset"), fields.getAs<DimsAttr>("strides"),
            fields.getAs<DimsAttr>("opens")));
  }
  if (list.empty())
    return;
  op->setDiscardableAttr(placesAttrName,
                         mlir::ArrayAttr::get(op->getContext(), list));
  if (failed(mlir::verify(op)))
    unplanned();
}

std::vector<Shape> slotsOf(mlir::func::FuncOp function) {
  auto list = function->getAttrOfType<mlir::ArrayAttr>(slotsAttrName);
  if (!list || !llvm::all_of(list, llvm::IsaPred<DimsAttr>))
    unplanned();
  std::vector<Shape> slots;
  for (DimsAttr sizes : list.getAsRange<DimsAttr>())
    slots.push_back(sizes.getValue());
  return slots;
}

void setSlots(mlir::func::FuncOp function, llvm::ArrayRef<Shape> slots) {
  llvm::SmallVector<mlir::Attribute> list;
  for (const Shape &sizes : slots)
    list.push_back(DimsAttr::get(function.getContext(), sizes));
  function->setAttr(slotsAttrName,
                    mlir::ArrayAttr::get(function.getContext(), list));
}

int64_t bufferCountOf(mlir::func::FuncOp model) {
  auto count = model->getAttrOfType<mlir::IntegerAttr>(buffersAttrName);
  return count ? count.getInt() : 0;
}

void setBufferCount(mlir::func::FuncOp model, int64_t count) {
  model->setAttr(buffersAttrName,
                 mlir::Builder(model).getI64IntegerAttr(count));
}

} // namespace rlx
