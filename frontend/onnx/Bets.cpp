#include "frontend/onnx/Bets.h"

#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/xxhash.h"

namespace rlx::importer {
namespace {

/// Where a run will tell the right choices, a search only saves a compile.
constexpr int maxSearches = 256, maxSearchesBeforeRun = 8;
/// A bet's number is exact in any reader of JSON.
constexpr int numberBits = 52;

} // namespace

Bets::Site Bets::Site::inner(int64_t part) const {
  std::array words{path, static_cast<uint64_t>(part)};
  return {llvm::xxh3_64bits(std::bit_cast<std::array<uint8_t, 16>>(words)),
          path};
}

int64_t Bets::place(const Dim &size, llvm::function_ref<int64_t()> guess,
                    Claim claim) {
  uint64_t hash = site.inner(INT64_MIN + site.bets++).path;
  auto number = static_cast<int64_t>(hash >> (64 - numberBits) | 1);
  DimFacts &facts = folder.facts();
  if (std::optional<int64_t> value = facts.valueOf(size))
    return *value;

  int64_t value = 0;
  if (auto found = known.settled.find(number); found != known.settled.end())
    value = found->second;
  else if (Dim hinted = size.substitute(hints); hinted.isConstant())
    value = hinted.value();
  else
    value = guess();
  if (known.varying.contains(number) && !trips.empty())
    throw TripsDiffer{"a bet goes two ways in its trips"};
  ++betCount;
  addGuard(graph, size, value, "the code bets that " + claim(value), number);
  facts.addNonNegative(size - value);
  facts.addNonNegative(value - size);
  return value;
}

int64_t Bets::settle(const Dim &size, int64_t usual, Claim claim) {
  return place(size, [&] { return usual; }, claim);
}

bool Bets::isNonNegative(const Dim &size, const char *claim) {
  DimFacts &facts = folder.facts();
  bool holds =
      settle(facts.isLess(size, 0), 0, [&](int64_t isNegative) {
        return (isNegative ? "it is false that " : "") + std::string(claim);
      }) == 0;
  facts.addNonNegative(holds ? size : -1 - size);
  return holds;
}

bool Bets::choose(const Dim &flag, bool first, Claim claim) {
  auto guess = [&] {
    if (choicesMade == flipped.size())
      flipped.push_back(false);
    return first != flipped[choicesMade++];
  };
  return place(flag, guess, claim) != 0;
}

void Bets::search(llvm::function_ref<void()> build,
                  llvm::function_ref<void()> undo) {
  llvm::SaveAndRestore outerChoices(flipped, {});
  llvm::SaveAndRestore outerCount(choicesMade);
  Checkpoint start(graph);
  bool isLast = false;
  for (int searches = 1;; ++searches) {
    try {
      choicesMade = 0;
      return build();
    } catch (const Error &error) {
      if (error.kind() != Error::Kind::Invalid || flipped.empty() || isLast)
        throw;
    }
    while (!flipped.empty() && flipped.back())
      flipped.pop_back();
    isLast = flipped.empty() ||
             searches == (canRetract ? maxSearchesBeforeRun : maxSearches);
    if (isLast)
      flipped.clear();
    else
      flipped.back() = true;
    undo();
    start.restore();
  }
}

} // namespace rlx::importer
