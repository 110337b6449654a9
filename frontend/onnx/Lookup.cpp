#include "frontend/onnx/Lookup.h"

#include "builder/Serial.h"
#include "builder/compose/Sizes.h"
#include "ir/Limits.h"
#include "runtime/text/text.h"

#include <random>

namespace rlx::importer {
namespace {

using enum DType;

/// Tables of one size share their code.
constexpr uint64_t leastSlots = 256;

/// Each distinct key, with its position.
template <typename Key>
std::map<Key, int32_t> positionsOf(const std::vector<Key> &keys,
                                   Repeats winner) {
  std::map<Key, int32_t> positions;
  for (auto [position, key] : llvm::enumerate(keys))
    if (auto [entry, isNew] = positions.emplace(key, position);
        winner == Repeats::Last)
      entry->second = int32_t(position);
  return positions;
}

template <typename T>
Value constantOf(Graph &graph, const std::vector<T> &values) {
  return graph.constant(Tensor::from({std::ssize(values)}, values));
}

Value findTexts(Graph &graph, const Item &x, const Texts &keys,
                Repeats winner) {
  constexpr size_t slotEntries = 3;
  uint64_t slots = llvm::PowerOf2Ceil(2 * keys.size() + 1);
  std::vector<int32_t> table(slots * slotEntries, -1);
  size_t start = table.size() * sizeof(int32_t);
  std::string bytes;
  for (const auto &[key, position] : positionsOf(keys, winner)) {
    const auto *first = reinterpret_cast<const uint8_t *>(key.data());
    uint64_t slot = rlx_hash_of({first, first + key.size()}) % slots;
    while (table[slot * slotEntries] >= 0)
      slot = (slot + 1) % slots;
    if (start + bytes.size() + key.size() > INT32_MAX)
      exhausted("the table of strings takes more than 2 GiB");
    llvm::copy(std::array{int32_t(start + bytes.size()), int32_t(key.size()),
                          position},
               &table[slot * slotEntries]);
    bytes += key;
  }
  table.resize(table.size() + llvm::divideCeil(bytes.size(), sizeof(int32_t)));
  llvm::copy(bytes, reinterpret_cast<char *>(table.data()) + start);
  return forEachString("find", x, constantOf(graph, table), int64_t(slots));
}

/// Cuckoo hashing: each key is in one of two slots, so finding it has no loop.
class TwoSlots {
public:
  explicit TwoSlots(const std::map<int64_t, int32_t> &entries) {
    // Most tries succeed at this load, and nearly all at a lower one.
    uint64_t slots =
        llvm::PowerOf2Ceil(std::max(3 * entries.size(), leastSlots));
    constexpr int triesAtOneSize = 8;
    std::mt19937_64 random;
    for (int tries = 1;; ++tries) {
      factors = {random() | 1, random() | 1};
      shift = 64 - llvm::Log2_64(slots);
      keys.assign(slots, 0);
      positions.assign(slots, -1);
      if (llvm::all_of(entries, [&](auto entry) { return add(entry); }))
        return;
      slots <<= tries % triesAtOneSize == 0;
    }
  }

  Value find(Graph &graph, Value x) const {
    Value allKeys = constantOf(graph, keys), all = constantOf(graph, positions);
    Value bits = bitcast(x, U64), found;
    bits =
        apply(Function::Xor, bits, apply(Function::RightShift, bits, mixing));
    for (uint64_t factor : factors) {
      Value slot = cast(apply(Function::RightShift, bits * factor, shift), I64);
      Value here =
          where(equal(select(allKeys, 0, slot), x), select(all, 0, slot), -1);
      found = found ? apply(Function::Maximum, found, here) : here;
    }
    return cast(found, I64);
  }

private:
  /// A float's bits differ only at the top, and a product carries upward.
  static constexpr int mixing = 32;

  uint64_t slotOf(uint64_t key, size_t which) const {
    return (key ^ key >> mixing) * factors[which] >> shift;
  }

  bool add(std::pair<int64_t, int32_t> entry) {
    constexpr int mostMoves = 200;
    uint64_t slot = slotOf(entry.first, 0);
    for (int move = 0; move < mostMoves; ++move) {
      std::swap(keys[slot], entry.first);
      std::swap(positions[slot], entry.second);
      if (entry.second < 0)
        return true;
      slot = slotOf(entry.first, slot == slotOf(entry.first, 0));
    }
    return false;
  }

  std::array<uint64_t, 2> factors{};
  unsigned shift = 0;
  Ints keys;
  std::vector<int32_t> positions;
};

Value findIntegers(Graph &graph, Value x, const Ints &keys, Repeats winner) {
  std::map entries = positionsOf(keys, winner);
  uint64_t direct = llvm::PowerOf2Ceil(std::max(8 * keys.size(), leastSlots));
  if (!keys.empty() && (entries.begin()->first < 0 ||
                        uint64_t(entries.rbegin()->first) >= direct))
    return TwoSlots(entries).find(graph, x);
  // Out of range, a lookup gives 0.
  uint64_t used = keys.empty() ? 0 : entries.rbegin()->first + 1;
  std::vector<int32_t> successors(
      llvm::PowerOf2Ceil(std::max(used, leastSlots)));
  for (auto [key, position] : entries)
    successors[key] = position + 1;
  Value place = where(x < 0, std::ssize(successors), x);
  return cast(select(constantOf(graph, successors), 0, place), I64) - 1;
}

} // namespace

Item Keys::constant(Graph &graph) const {
  return numbers ? graph.constant(numbers) : constantStrings(graph, texts);
}

Value findKeys(Graph &graph, const Item &x, const Keys &keys, Repeats winner) {
  if (!x.pool != bool(keys.numbers))
    invalid("the input holds {0}, but the keys do not",
            x.pool ? "strings" : "numbers");
  if (x.pool)
    return findTexts(graph, x, keys.texts, winner);
  bool areFloats = isFloat(keys.numbers.dtype());
  // One pattern of bits for each float: for both zeros, and for every NaN.
  constexpr int64_t nanBits = -1;
  Ints integers(keys.size());
  for (auto [position, integer] : llvm::enumerate(integers)) {
    Scalar key = keys.numbers.get(int64_t(position));
    integer = !areFloats ? int64_t(key.bits())
              : std::isnan(key.as<double>())
                  ? nanBits
                  : std::bit_cast<int64_t>(key.as<double>() + 0.0);
  }
  Value wanted = cast(x.tensor, areFloats ? F64 : I64);
  if (areFloats)
    wanted = where(apply(Function::IsNan, wanted), nanBits,
                   bitcast(wanted + 0.0, I64));
  return findIntegers(graph, wanted, integers, winner);
}

Item pick(const Item &values, Value positions) {
  return stringsIn(values.pool, select(values.tensor, 0, positions));
}

} // namespace rlx::importer
