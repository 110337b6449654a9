#include "passes/target/MemoryPlan.h"
#include "ir/Fail.h"

namespace rlx {
namespace {

constexpr llvm::StringLiteral slotsAttrName = "rlx.slots";
constexpr llvm::StringLiteral buffersAttrName = "rlx.buffers";
constexpr const char *spaceNames[] = {"input", "output", "slot", "weights",
                                      "buffer"};

std::string placeAttrName(mlir::OpResult result) {
  unsigned number = result.getResultNumber();
  return number == 0 ? "rlx.place" : "rlx.place" + std::to_string(number);
}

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
  auto result = mlir::dyn_cast<mlir::OpResult>(value);
  return !result || result.getOwner()->hasAttr(placeAttrName(result));
}

Place placeOf(mlir::Value value) {
  if (auto input = mlir::dyn_cast<mlir::BlockArgument>(value))
    return Place::dense(Place::Space::Input, input.getArgNumber(), value);
  auto result = mlir::cast<mlir::OpResult>(value);
  auto fields = result.getOwner()->getAttrOfType<mlir::DictionaryAttr>(
      placeAttrName(result));
  for (auto [space, name] : llvm::enumerate(spaceNames)) {
    auto index = fields ? fields.getAs<mlir::IntegerAttr>(name) : nullptr;
    if (!index)
      continue;
    Place place = Place::dense(Place::Space(space), index.getInt(), value);
    if (auto strides = fields.getAs<DimsAttr>("strides"))
      place.strides = strides.getValue();
    if (auto offset = fields.getAs<DimsAttr>("offset"))
      place.offset = product(offset.getValue());
    if (auto whole = fields.getAs<DimsAttr>("opens"))
      place.opens = whole.getValue();
    return place;
  }
  unplanned();
}

void setPlace(mlir::Value value, const Place &place) {
  mlir::MLIRContext *context = value.getContext();
  mlir::NamedAttrList fields;
  fields.set(spaceNames[static_cast<int>(place.space)],
             mlir::Builder(context).getI64IntegerAttr(place.index));
  if (place.offset != 0)
    fields.set("offset", DimsAttr::get(context, Shape{place.offset}));
  if (place.strides != Place::dense(place.space, 0, value).strides)
    fields.set("strides", DimsAttr::get(context, place.strides));
  if (place.opens)
    fields.set("opens", DimsAttr::get(context, *place.opens));
  auto result = mlir::cast<mlir::OpResult>(value);
  result.getOwner()->setAttr(placeAttrName(result),
                             fields.getDictionary(context));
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
