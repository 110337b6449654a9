// What a kernel computes for one element, as expressions over loop variables.
// Views leave no trace here: they only change the Dims that index a buffer. A
// generator asks for the elements that it needs, reshapes its loops until the
// addresses are simple, and emits the elements at each point of those loops.

#ifndef RLX_CODEGEN_EMITTER_FORMULA_H
#define RLX_CODEGEN_EMITTER_FORMULA_H

#include "codegen/emitter/Emitter.h"
#include "dialect/Ops.h"
#include "passes/target/MemoryPlan.h"

namespace rlx {

struct Element {
  enum Kind : uint8_t {
    Literal,
    Index,    ///< The value of `index`.
    Inside,   ///< Whether `bounds` hold.
    Load,     ///< From `buffer` at `index`, or zero outside `bounds`.
    Store,    ///< Of the operand, to `buffer` at `index`.
    Apply,    ///< `function` of the operands.
    Byte,     ///< The f32 operand, rounded and saturated to u8.
    Shortcut, ///< The second operand. Only within `bounds`, also the first.
    Anchored, ///< The anchor's result, which the generator supplies.
  };
  Kind kind;
  DType dtype;
  Dim index;
  Bounds bounds;
  llvm::SmallVector<const Element *, 2> operands;
  Function function = Function::Cast;
  Scalar literal;
  size_t buffer = 0;
};

/// Loop variables, outermost first.
using Nest = std::vector<Dim>;

class Formula {
public:
  /// `places` are those of the kernel's operands, then of its results.
  Formula(KernelOp kernel, llvm::ArrayRef<Place> places);

  /// The op that brings the loops, or null.
  mlir::Operation *anchor() const { return anchorOp; }

  /// A new variable that runs from 0 up to `extent`.
  Dim variable(const Dim &extent);
  Nest variables(const Shape &extents);
  Dim extentOf(const Dim &variable) const;
  Shape extentsOf(const Nest &nest) const;

  /// The element of `value` at `index`, where an axis of size 1 ignores its
  /// entry. Memory outside `bounds` is not read.
  const Element *element(mlir::Value value, Shape index,
                         const Bounds &bounds = {});
  /// The store that the anchor's element at `index` ends in. With no anchor,
  /// the index is the result's.
  const Element *store(Shape index);

  /// Splits variables of `nest` in two wherever that removes a division. The
  /// last variable keeps an extent of at least `leastInner`.
  void split(Nest &nest, int64_t leastInner = 1);
  /// Joins neighbours that only ever appear as one number, and drops variables
  /// of extent 1, leaving at least one.
  void merge(Nest &nest);

  /// The loads that `element` needs, those of its indices too.
  std::vector<const Element *> loadsOf(const Element *element) const;
  bool dependsOn(const Element *element, const Dim &variable) const;
  /// How far a load or a store moves with each step of `variable`, if that is
  /// the same for all of them.
  std::optional<Dim> strideOf(const Element *access, const Dim &variable) const;

  /// The most that a load of `element` moves with the first step of `variable`.
  /// It is INT64_MAX if that is symbolic, or if none moves.
  int64_t distanceOf(const Element *element, const Dim &variable) const;

  /// The element that a symbol stands for, in an index that depends on data.
  const Element *lookup(const std::string &symbol) const;

private:
  /// `element`, and all that it needs.
  llvm::SetVector<const Element *> partsOf(const Element *element) const;
  const Element *add(Element element);
  const Element *apply(Function function, DType dtype,
                       llvm::ArrayRef<const Element *> operands);
  const Element *literal(Scalar value, DType dtype);
  const Element *indexValue(const Dim &dim);
  const Element *access(Element::Kind kind, size_t buffer, DType dtype,
                        const Shape &index, Bounds bounds);
  const Element *trace(mlir::Operation *op, Shape index, const Bounds &bounds);
  const Element *traceWithin(mlir::Value value, const Shape &index,
                             Bounds bounds, const Bounds &more, Scalar fill);
  const Element *traceQuantization(mlir::Operation *op, const Shape &index,
                                   const Bounds &bounds);
  const Element *tracePad(PadOp pad, Shape index, const Bounds &bounds);
  const Element *traceIm2col(Im2colOp op, const Shape &index,
                             const Bounds &bounds);
  const Element *traceLookup(mlir::Operation *op, int64_t axis,
                             const Shape &where, Shape index,
                             const Bounds &bounds);

  Shape reshapeIndex(const Shape &index, const Shape &from, const Shape &to);
  /// Divides the number that `digits` spell by `size`, and gives the remainder.
  Dim takeDigits(Shape &digits, Shape &bases, Dim size) const;
  /// `dim` without the quotients that the variables' extents make zero.
  Dim simplify(const Dim &dim) const;
  void forEachDim(llvm::function_ref<void(Dim &)> visit);
  void substitute(const std::map<std::string, Dim> &values);

  KernelOp kernel;
  mlir::Operation *anchorOp = nullptr;
  std::vector<Place> places;
  std::deque<Element> elements;
  std::map<std::string, Dim> extents;
  std::map<std::string, const Element *> lookups;
  using Traced = std::tuple<Shape, Bounds, const Element *>;
  llvm::DenseMap<mlir::Value, std::vector<Traced>> traced;
};

/// The index that is `position` steps into a row-major walk over `shape`.
Shape delinearize(Dim position, const Shape &shape);
Dim linearize(const Shape &index, const Shape &shape);

} // namespace rlx

#endif // RLX_CODEGEN_EMITTER_FORMULA_H
