#include "frontend/onnx/Repetition.h"

#include "frontend/onnx/ModelFile.h"
#include "frontend/onnx/Ragged.h"
#include "frontend/onnx/Sizes.h"

#include "llvm/ADT/ScopeExit.h"

namespace rlx::importer {
namespace {

/// A loop that carries a sequence is unrolled up to this many trips.
constexpr int64_t maxUnrolled = 256;
/// A rank settles within so many trips, if it ever does.
constexpr int64_t settlingTrips = 2;
/// The part of a node that stands for the body which all trips share.
constexpr int64_t sharedBody = -1;

bool isSequence(const Item &item) {
  return item.kind != Item::Tensor && item.kind != Item::Absent;
}

class Repeater {
public:
  Repeater(Call &call, const Repetition &plan, Repetition::Body body)
      : call(call), node(call.node), bets(node.bets), plan(plan), body(body),
        trips(single(plan.trips, DType::I64, "trip count")),
        proceed(single(plan.condition, DType::Bool, "condition")),
        carried(plan.initial), parts(plan.stacks.size()) {}

  Items run() {
    for (;; ++done) {
      std::optional<int64_t> entered = known(goesOn());
      if (entered == 0 && (done > 0 || parts.empty()))
        return finish();
      if (!isWorthUnrolling(entered)) {
        std::optional<std::string> obstacle = tryToRoll();
        if (!obstacle || !betsOnTrip(*obstacle))
          return finish();
      }
      peel();
    }
  }

private:
  static Value single(Value x, DType dtype, const char *what) {
    if (x && (x.dtype() != dtype ||
              (isStatic(x.shape()) && product(x.shape()) != 1)))
      invalid("expected {0} as the {1}, found {2}", TensorType{dtype, {}}.str(),
              what, x.type().str());
    return x ? reshape(x, {}) : x;
  }

  std::optional<int64_t> known(Value x) const {
    std::optional<Shape> elements = x ? node.folder.dims(x) : Shape{1};
    return elements ? node.folder.facts().valueOf(elements->front())
                    : std::nullopt;
  }

  /// Whether the next trip is made. Null means yes.
  Value goesOn() const {
    Value inTime = trips ? trips > done : Value();
    if (known(inTime) == 0 || known(proceed) == 1)
      return inTime;
    return known(inTime) == 1 || known(proceed) == 0
               ? proceed
               : apply(Function::And, inTime, proceed);
  }

  /// A list of known length keeps the sizes of each element.
  bool isWorthUnrolling(std::optional<int64_t> entered) const {
    std::optional<int64_t> count = trips ? known(trips) : std::nullopt;
    return entered == 1 && count && *count <= maxUnrolled &&
           llvm::any_of(carried, isSequence);
  }

  bool betsOnTrip(const std::string &reason) {
    if (done == settlingTrips && trips && known(proceed) == 1) {
      Dim count = sizeFrom(clamp(trips, 0, int64_t{1} << 48));
      trips = valueOf(
          node, bets.settle(count, done, [&](int64_t value) -> std::string {
            return llvm::formatv("the count of trips is {0}, as {1}", value,
                                 reason);
          }));
    }
    // Each lost bet then doubles the trips.
    bool usual = !std::has_single_bit(static_cast<uint64_t>(done));
    Value entered = goesOn();
    return bets.choose(
        entered ? flagOf(entered) : 1, usual, [&](int64_t is) -> std::string {
          return llvm::formatv("the loop makes {0} {1} trip(s), as {2}",
                               is ? "more than" : "only", done, reason);
        });
  }

  void peel() {
    Repetition::Step step = body(valueOf(node, done), carried, done);
    proceed = single(step.proceed, DType::Bool, "condition");
    carried = step.carried;
    for (auto [list, x] : llvm::zip(parts, step.stacked))
      list.push_back(alignAt(x, 1, x.rank() + 1));
  }

  /// Builds all remaining trips as one loop, or says what prevents it.
  std::optional<std::string> tryToRoll() {
    if (llvm::any_of(carried, [](const Item &item) {
          return item.kind == Item::Map || (isSequence(item) && item.pool);
        }))
      return "it carries a map or a sequence of strings";
    Checkpoint start(node.graph);
    try {
      try {
        roll(withTails());
      } catch (const NeedsSequence &) {
        start.restore();
        rollRagged();
      }
    } catch (const TripsDiffer &obstacle) {
      start.restore();
      return obstacle.reason;
    } catch (const Error &error) {
      if (error.kind() != Error::Kind::Invalid)
        throw;
      start.restore();
      return std::string("its body is invalid: ") + error.what();
    }
    if (isEndless)
      invalid("the loop never ends");
    return std::nullopt;
  }

  /// Most loops only append to their sequences, which is stacking.
  Items withTails() {
    Items forms = carried;
    samples.clear();
    for (Item &form : forms) {
      samples.push_back(std::make_shared<std::optional<TensorType>>());
      if (isSequence(form))
        (form = Item::Tail).sample = samples.back();
    }
    return forms;
  }

  void rollRagged() {
    Items forms = carried;
    for (auto [form, sample] : llvm::zip(forms, samples)) {
      if (form.kind == Item::Tail)
        throw NeedsSequence();
      if (!isSequence(form))
        continue;
      if (std::optional<Item> whole = ragged::from(node, form))
        form = *whole;
      else if (form.elements.empty() && *sample)
        form = ragged::empty(node, withoutSymbols(**sample));
      else
        throw TripsDiffer{"the rank of a sequence's elements is open"};
    }
    for (Checkpoint start(node.graph); !roll(forms); start.restore())
      for (auto [form, next] : llvm::zip(forms, last.carried))
        ragged::generalize(form, next);
  }

  /// Its symbols may have been a body's own.
  static TensorType withoutSymbols(TensorType type) {
    for (Dim &size : type.shape)
      size = size.isConstant() ? size : 0;
    return type;
  }

  /// Returns false if a ragged sequence gains elements of other sizes than
  /// `forms` allow for.
  bool roll(const Items &forms) {
    Value limit = trips ? trips : valueOf(node, INT64_MAX);
    if (done > 0)
      limit = limit - done;
    Values values = loop(
        limit, proceed, flatten(forms), [&](Value number, const Values &x) {
          return trip(done > 0 ? number + done : number, unflatten(forms, x));
        });
    Items results = unflatten(forms, values);
    auto next = values.begin() + std::ssize(flatten(forms));
    Values stacks(next, next + std::ssize(parts));
    next += std::ssize(parts);
    for (auto [result, first, given] :
         llvm::zip(results, carried, last.carried)) {
      if (ragged::generalize(result, given))
        return false;
      if (result.kind == Item::Tail)
        result = given.elements.empty()
                     ? first
                     : appended(first, *next++, *result.sample);
    }
    carried = results;
    for (auto [list, stack] : llvm::zip(parts, stacks))
      list.push_back(stack);
    return true;
  }

  Trip trip(Value number, const Items &forms) {
    bets.trips.push_back(number);
    llvm::scope_exit leave([&] { bets.trips.pop_back(); });
    call.walker.search([&] { last = body(number, forms, sharedBody); });
    isEndless = !trips && known(proceed) == 1 && known(last.proceed) == 1;

    Trip next{.stacked = last.stacked, .proceed = last.proceed};
    for (auto [form, result] : llvm::zip(forms, last.carried)) {
      if (form.kind == Item::Tail) {
        if (result.kind != Item::Tail || result.sample != form.sample ||
            !haveOneShape(result.elements))
          throw NeedsSequence();
        if (!result.elements.empty())
          next.stacked.push_back(stackOf(node, Item::list(result.elements)));
        continue;
      }
      if (form.kind == Item::Ragged)
        result = ragged::from(node, result).value_or(result);
      if (!haveOneForm({form}, {result}))
        throw TripsDiffer{"a carried value changes its rank"};
      llvm::append_range(next.carried, flatten(result));
    }
    return next;
  }

  /// `tails` has what each trip appended, of which `sample` is one.
  Item appended(const Item &sequence, Value tails,
                const std::optional<TensorType> &sample) const {
    Shape shape = subShape(tails.shape(), 2, tails.rank());
    // A new symbol stands for a size that may differ between trips.
    if (!sample || sample->shape != shape)
      throw NeedsSequence();
    Value added = reshape(tails, join({{tails.dim(0) * tails.dim(1)}, shape}));
    if (sequence.kind == Item::List && sequence.elements.empty())
      return Item::stack(added);
    if (sequence.kind != Item::Stack &&
        (sequence.kind != Item::List || !haveOneShape(sequence.elements)))
      throw NeedsSequence();
    Value first = stackOf(node, sequence);
    if (subShape(first.shape(), 1, first.rank()) != shape)
      throw NeedsSequence();
    return Item::stack(cat({first, added}, 0));
  }

  Items finish() {
    for (auto [list, declared] : llvm::zip(parts, plan.stacks))
      carried.emplace_back(list.empty() ? emptyStack(*declared) : joined(list));
    return carried;
  }

  /// A loop that made no trip may have stacked any sizes.
  Value joined(Values list) const {
    Shape shape = list[0].shape();
    for (Value &x : llvm::drop_begin(list)) {
      shape[0] = x.dim(0);
      if (!shape[0].isConstant())
        x = reshape(x, shape);
    }
    return cat(list, 0);
  }

  /// As in ONNX Runtime, a size that the file leaves open is zero.
  Value emptyStack(const onnx::ValueInfoProto &declared) const {
    const auto &type = declared.type().tensor_type();
    Shape shape{0};
    for (const auto &size : type.shape().dim())
      shape.emplace_back(std::max<int64_t>(size.dim_value(), 0));
    return node.full(
        {type.elem_type() ? elementType(type.elem_type()) : DType::F32, shape},
        0);
  }

  Call &call;
  Node &node;
  Bets &bets;
  const Repetition &plan;
  Repetition::Body body;

  // After the trips that are `done`, and were built in place.
  int64_t done = 0;
  Value trips, proceed;
  Items carried;
  std::vector<Values> parts;

  // Of the shared body, as it was last built.
  Repetition::Step last;
  bool isEndless = false;
  std::vector<std::shared_ptr<std::optional<TensorType>>> samples;
};

} // namespace

Items Repetition::run(Call &call, Body body) const {
  return Repeater(call, *this, body).run();
}

Values flatten(llvm::ArrayRef<Item> items) {
  Values values;
  for (const Item &item : items) {
    if (item.tensor)
      values.push_back(item.tensor);
    llvm::append_range(values, item.elements);
    if (item.pool)
      values.push_back(item.pool);
    llvm::append_range(values, flatten(item.entries));
  }
  return values;
}

static void refill(Items &items, Values::const_iterator &next) {
  for (Item &item : items) {
    if (item.tensor)
      item.tensor = *next++;
    for (Value &element : item.elements)
      element = *next++;
    if (item.pool)
      item.pool = *next++;
    refill(item.entries, next);
  }
}

Items unflatten(Items items, const Values &values) {
  auto next = values.begin();
  refill(items, next);
  return items;
}

bool haveOneForm(const Items &a, const Items &b) {
  auto isAlike = [](const Item &x, const Item &y) {
    return x.kind == y.kind && x.elements.size() == y.elements.size() &&
           x.sharedSizes.size() == y.sharedSizes.size() &&
           x.sample == y.sample && !x.pool == !y.pool &&
           x.mixesRanks == y.mixesRanks;
  };
  return llvm::equal(a, b, isAlike) &&
         llvm::equal(flatten(a), flatten(b),
                     [](Value x, Value y) { return x.rank() == y.rank(); });
}

Dim flagOf(Value condition) { return sizeFrom(reshape(condition, {})); }

} // namespace rlx::importer
