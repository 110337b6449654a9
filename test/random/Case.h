#ifndef RLX_TEST_RANDOM_CASE_H
#define RLX_TEST_RANDOM_CASE_H

#include "rlx/rlx.h"
#include "test/random/Recipe.h"

namespace rlx::test {

/// A graph, how to compile it, and what it must give.
struct Case {
  struct Run {
    /// `errors` bounds the distance from `wanted`, for each element.
    std::vector<Tensor> inputs, wanted, errors;
  };

  Graph graph;
  CompileOptions options;
  std::vector<Run> runs;

  static Case generate(const Recipe &recipe);

  /// A lit test, and the case that one holds.
  std::string str() const;
  static Case parse(std::string_view text);

  /// The outputs' elements, and those of them that have a finite bound.
  struct Share {
    uint64_t compared = 0, all = 0;
  };
  void count(Share &share) const;

  /// Compiles and runs the graph. Describes the first wrong element, if any.
  std::optional<std::string> findMismatch() const;
};

} // namespace rlx::test

#endif // RLX_TEST_RANDOM_CASE_H
