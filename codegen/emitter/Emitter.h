// Writes the body of one function, so that a generator reads like the loop nest
// it makes. Indices stay Dims until they are needed: a loop's counter is a
// symbol, and the emitter computes each part of an index once, in the outermost
// loop that can. That leaves nothing for LLVM's optimizer, which is not run.

#ifndef RLX_CODEGEN_EMITTER_EMITTER_H
#define RLX_CODEGEN_EMITTER_EMITTER_H

#include "rlx/Scalar.h"
#include "rlx/Shape.h"

#include "mlir/IR/Builders.h"

#include <deque>

namespace rlx {

class Emitter;
struct Buffer;
struct DimAtom;

/// A scalar or a vector in generated code. Operators mix the two, treat
/// integers as signed, and give a literal the type of the other operand.
struct Val {
  Emitter *emitter = nullptr;
  mlir::Value value;

  explicit operator bool() const { return static_cast<bool>(value); }
  bool isVector() const;
  mlir::Type elementType() const;
  /// A constant of this value's element type.
  Val like(Scalar literal) const;
};

using Vals = llvm::SmallVector<Val>;

#define RLX_DECLARE_OPERATOR(op)                                               \
  Val operator op(Val a, Val b);                                               \
  inline Val operator op(Val a, Scalar b) { return a op a.like(b); }           \
  inline Val operator op(Scalar a, Val b) { return b.like(a) op b; }
RLX_DECLARE_OPERATOR(+)
RLX_DECLARE_OPERATOR(-)
RLX_DECLARE_OPERATOR(*)
RLX_DECLARE_OPERATOR(/)
RLX_DECLARE_OPERATOR(&)
RLX_DECLARE_OPERATOR(|)
RLX_DECLARE_OPERATOR(^)
RLX_DECLARE_OPERATOR(<<)
RLX_DECLARE_OPERATOR(>>)
RLX_DECLARE_OPERATOR(<)
RLX_DECLARE_OPERATOR(<=)
#undef RLX_DECLARE_OPERATOR

Val equal(Val a, Val b);
Val belowUnsigned(Val a, Val b);
Val choose(Val condition, Val ifTrue, Val ifFalse);
/// a * b + c
Val multiplyAdd(Val a, Val b, Val c);
/// Has the sign of `a`.
Val floatRemainder(Val a, Val b);
Val bitcast(Val x, mlir::Type elementType);

/// Holds where 0 <= index < limit.
struct Bound {
  Dim index, limit;
  friend bool operator==(const Bound &, const Bound &) = default;
};
using Bounds = std::vector<Bound>;

/// Some lanes of a run of elements. `count` says how many are in use; if it is
/// not a constant, it may also be below 1 or above the vector's width.
struct Lanes {
  Dim begin, count;
};

/// Picking lanes from more vectors than this is no faster than single loads, or
/// than a whole transposition.
constexpr int64_t maxShuffledVectors = 4;

class Emitter {
public:
  /// Emits at the end of `entry`, with vectors of `width` lanes.
  Emitter(mlir::Block *entry, mlir::Location location, int64_t width);
  Emitter(const Emitter &) = delete;
  virtual ~Emitter() = default;

  int64_t width() const { return laneCount; }
  /// A shader has only scalars, which `splat` leaves as they are, and neither
  /// LLVM's intrinsics nor libm.
  bool isShader() const { return !indexType.isInteger(64); }

  Val wrap(mlir::Value value) { return {this, value}; }
  template <typename OpT, typename... Args>
  Val make(Args &&...args) {
    return wrap(OpT::create(builder, location, std::forward<Args>(args)...)
                    ->getResult(0));
  }
  /// An op on two values of one type, after a scalar is spread to match.
  template <typename OpT, typename... Args>
  Val combine(Val a, Val b, Args... leading) {
    return make<OpT>(leading..., match(a, b).value, match(b, a).value);
  }

  Val constant(mlir::Type elementType, Scalar literal);
  Val splat(Val x);
  Val match(Val x, Val other) { return other.isVector() ? splat(x) : x; }
  /// `elementType` as a scalar or a vector, whichever `x` is.
  mlir::Type shapedLike(Val x, mlir::Type elementType) const;
  /// Calls a function of the runtime that gives nothing.
  void callRuntime(llvm::StringRef name, llvm::ArrayRef<Val> arguments);

  /// Whether `mask` holds in some lane.
  Val any(Val mask);
  Val laneOf(Val x, const Dim &lane);
  /// Runs `body` for each lane in which `mask` holds, as `loop` does.
  void forEachLane(Val mask, Vals &carried,
                   llvm::function_ref<void(const Dim &)> body);
  /// A vector of one scalar for each lane.
  Val vectorOf(llvm::ArrayRef<Val> scalars);
  /// A vector of these `lanes`, which count through all of `vectors`.
  Val pick(llvm::ArrayRef<Val> vectors, llvm::ArrayRef<int64_t> lanes);
  /// Turns as many vectors as each has lanes.
  void transpose(llvm::MutableArrayRef<Val> rows);
  /// Folds the lanes of `x` into one scalar.
  Val acrossLanes(Val x, llvm::function_ref<Val(Val, Val)> fold);

  /// The symbol that is 0, 1, 2, ... across a vector.
  static Dim lane() { return Dim::symbol("lane"); }
  /// A symbol for `value`, an index that is not negative. Without a `name`, it
  /// gets a fresh one.
  Dim bind(Val value, std::string name = {});
  /// Hides a long expression that is not negative behind a symbol.
  Dim let(const Dim &dim);
  /// An i64, or a vector of them if `dim` varies across lanes. In a shader, an
  /// i32.
  Val index(const Dim &dim);
  /// As `index` and `bind`, with an i64 in any case. One that is too large for
  /// an index stays past the end of every tensor.
  virtual Val wideIndex(const Dim &dim) { return index(dim); }
  virtual Dim bindWide(Val value) { return bind(value); }
  bool varies(const Dim &dim) const;
  /// `dim` without the lane wherever that cannot change a quotient.
  Dim alignLanes(const Dim &dim) const;
  /// `base` plus `offset` elements of `size` bytes.
  Val pointer(Val base, const Dim &offset, int64_t size);

  /// Runs `body` for each index from `begin` up to `end`. In the body and
  /// afterwards, `carried` holds the latest values, and the body assigns to it.
  void loop(const Dim &begin, const Dim &end, Vals &carried,
            llvm::function_ref<void(const Dim &)> body);
  void loop(const Dim &begin, const Dim &end,
            llvm::function_ref<void(const Dim &)> body);
  /// Runs `body` once, and again for as long as the scalar that it gives holds.
  void repeat(Vals &carried, llvm::function_ref<Val()> body);
  /// Emits only one side if the bounds are decided at compile time.
  void branch(Bounds bounds, llvm::function_ref<void()> inside,
              llvm::function_ref<void()> outside = {});

  /// Runs `body` if a scalar holds. It assigns to `carried`, as a loop's does.
  void when(Val condition, Vals &carried, llvm::function_ref<void()> body);

  /// Emits `count` independent pieces of code, a few at a time with their
  /// instructions taking turns, so that long chains hide each other's latency.
  void interleave(size_t count, llvm::function_ref<void(size_t)> piece);

  /// Drops the bounds that always hold. Returns false if one never does.
  static bool prune(Bounds &bounds);
  /// Whether all of `bounds` hold.
  Val test(const Bounds &bounds);

  /// Covers `count` elements with whole vectors, then perhaps a partial one.
  void sweep(const Dim &count, Vals &carried,
             llvm::function_ref<void(const Lanes &)> body);
  void sweep(const Dim &count, llvm::function_ref<void(const Lanes &)> body);
  /// Runs `body` on block `number` of a run of `count` elements that is cut
  /// into blocks of `size`, with the vectors that cover that block.
  void block(const Dim &number, int64_t size, const Dim &count,
             llvm::function_ref<void(llvm::ArrayRef<Lanes>)> body);
  /// `x` in the lanes in use, and `otherwise` in the rest.
  Val masked(const Lanes &lanes, Val x, Val otherwise);

  /// The same float, of which a GPU's driver knows nothing.
  virtual Val disguise(Val x) { return x; }
  /// A shader's way to a buffer, with elements as they are stored.
  virtual Val loadScalar(const Buffer &, const Dim &, const Bounds &);
  virtual void storeScalar(Val, const Buffer &, const Dim &);

  mlir::OpBuilder builder;
  mlir::Location location;

protected:
  /// For a shader.
  Emitter(mlir::Block *entry, mlir::Location location);
  /// Null unless the index comes from outside of the function.
  virtual Val precomputed(const Dim &) { return {}; }
  Val atDepth(size_t depth, llvm::function_ref<Val()> emit);

private:
  /// A block that is still open, and the indices that it has computed.
  struct Scope {
    mlir::Block *block;
    std::unordered_map<Dim, Val> indices;
    llvm::DenseMap<mlir::Value, std::unordered_map<Dim, Val>> pointers;
  };

  void loopTestingLast(const Dim &begin, const Dim &end, Vals &carried,
                       llvm::function_ref<void(const Dim &)> body);
  void inScope(mlir::Block *block, llvm::function_ref<void()> body);
  size_t depthOf(Val value) const;
  size_t depthOf(const Dim &dim) const;
  /// The terms of `dim` that need the scope at `depth`.
  Dim partAt(const Dim &dim, size_t depth) const;
  Val computeIndex(const Dim &dim, size_t depth);
  Val computeAtom(const DimAtom &atom);

  int64_t laneCount;
  mlir::Type indexType;
  std::deque<Scope> scopes;
  llvm::StringMap<Val> symbols;
  llvm::DenseMap<mlir::Attribute, mlir::Value> constants;
};

template <typename OpT>
Val unary(Val x) {
  return x.emitter->make<OpT>(x.value);
}

} // namespace rlx

#endif // RLX_CODEGEN_EMITTER_EMITTER_H
