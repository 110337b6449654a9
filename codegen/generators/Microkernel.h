// The innermost code of every product: a tile of sums in registers, to which a
// step adds broadcast elements of the left operand times vectors of the right.
// The layouts of the operands, their signs and the sums are known only here.

#ifndef RLX_CODEGEN_GENERATORS_MICROKERNEL_H
#define RLX_CODEGEN_GENERATORS_MICROKERNEL_H

#include "codegen/emitter/Site.h"
#include "dialect/WordForm.h"
#include "target/Target.h"

namespace rlx {

/// The vectors that cover some columns, from left to right.
using Columns = llvm::ArrayRef<Lanes>;

/// The variables that index a packed matrix, but for its rows.
struct PanelIndex {
  Dim panel, inPanel;
};

/// How one product is laid out and multiplied. The right operand is cut into
/// panels of `panelWidth` columns. A step takes `panelRows` rows of a panel,
/// and from each left row `leftParts` values of `partSize` elements each.
class Microkernel {
public:
  /// For operands of `dtype`, one to a lane.
  Microkernel(const Target &target, DType dtype, int64_t panelWidth);
  /// For operands in words.
  Microkernel(const Target &target, const WordForm &form, int64_t panelWidth);
  /// For an op whose second operand is packed. Throws if that was for another
  /// CPU.
  static Microkernel of(const Target &target, mlir::Operation *op);

  /// The vectors across a panel.
  int64_t vectors() const { return panelWidth / target.lanes(sumType); }
  /// The most rows that a tile can have.
  int64_t tileRows() const;
  /// Whether unsigned bytes are multiplied as signed ones that are 128 less. A
  /// tile then has one more row, of zeros, whose sums tell what that took away.
  bool flipsSigns() const;

  /// If not 0, a tile keeps its sums in 16 bits, and must be widened after at
  /// most so many steps.
  int64_t stepsInShorts() const;

  /// Part `number` of a left row, which runs along `variable`.
  Val loadLeft(Site &site, const Element *left, const Bindings &at,
               const Dim &variable, const Dim &number) const;
  /// The same for a row in memory, `offset` elements into it.
  Val loadLeft(const Buffer &row, const Dim &offset) const;

  /// The vector at `lanes` in the row of `packed` that `at` picks.
  Val loadRight(Site &site, const Element *packed, const PanelIndex &index,
                const Bindings &at, const Lanes &lanes) const;

  /// Runs `body` on each panel of `count` columns.
  void forEachPanel(Emitter &e, const Dim &count,
                    llvm::function_ref<void(Columns)> body) const;

  const Target &target;
  /// Null for plain elements.
  const WordForm *form = nullptr;
  DType sumType;
  int64_t panelWidth;
  int64_t leftParts = 1, partSize = 1, panelRows = 1;
  /// Whether the products of a step's bytes are known to sum within 16 bits.
  bool isShort = false;

private:
  int64_t spareRegisters() const;
};

/// A right operand that a kernel packs for itself, in scratch memory.
class ScratchPanels {
public:
  /// `memory` is to hold a matrix of `depth` rows.
  ScratchPanels(const Microkernel &microkernel, Val memory, const Dim &depth);

  /// Packs `matrix`, whose rows and columns run along the two variables.
  void fill(Site &site, const Element *matrix, const Bindings &at,
            const Dim &row, const Dim &column) const;
  Val load(const Dim &step, const Lanes &lanes) const;

  /// The steps that a sum over the matrix takes.
  Dim steps;

private:
  Dim addressOf(const Dim &step, const Lanes &lanes) const;

  const Microkernel &microkernel;
  Buffer buffer;
};

/// The sums for some rows and columns of a product. They start at zero.
class RegisterTile {
public:
  RegisterTile(Emitter &e, const Microkernel &microkernel, size_t rows,
               Columns columns);

  /// A value is asked for just before its use, so that few need registers.
  using Left = llvm::function_ref<Val(size_t row, int64_t part)>;
  using Right = llvm::function_ref<Val(int64_t panelRow, const Lanes &)>;
  void step(Left left, Right right);

  /// Ends a part whose sums were kept in 16 bits.
  void widen();
  /// Adds the sums of a part, which has the same rows and columns.
  void add(const RegisterTile &part);
  /// The same for the sums of one block of quantized weights. `ofColumns` gives
  /// the weights' scales. For a left operand of bytes, `ofRow` gives its scale
  /// and then the sum of its bytes, as operands 1 and 2.
  void addScaled(const RegisterTile &block,
                 llvm::function_ref<Val(const Lanes &)> ofColumns,
                 llvm::function_ref<Val(size_t row, size_t operand)> ofRow);

  using Visit = llvm::function_ref<void(size_t row, const Lanes &, Val sum)>;
  void forEachSum(Visit visit) const;
  /// The same, with the code for a few sums interleaved.
  void interleaveSums(Visit visit) const;

  /// Row by row. A loop of steps carries them.
  Vals sums;

private:
  void addOuterProduct(llvm::function_ref<Val(size_t row)> left,
                       llvm::ArrayRef<Val> right);
  void addDotProducts(Left left, llvm::ArrayRef<Vals> right);
  void addShortProducts(Left left, llvm::ArrayRef<Val> words);
  void addFlippedProducts(Left left, llvm::ArrayRef<Vals> right);
  void visitSum(size_t number, Visit visit) const;

  Emitter &e;
  const Microkernel &microkernel;
  size_t rows;
  Columns columns;
};

} // namespace rlx

#endif // RLX_CODEGEN_GENERATORS_MICROKERNEL_H
