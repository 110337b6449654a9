// What an Executable allocates, what it gives back, and how it does without.

#include "test/api/Models.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Compiler.h"

#include <atomic>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define RLX_SANITIZED                                                          \
  (LLVM_ADDRESS_SANITIZER_BUILD || LLVM_THREAD_SANITIZER_BUILD)

static std::atomic<int64_t> allocations, releases;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
#if RLX_SANITIZED
// A sanitizer has an allocator of its own, which calls these.
void __sanitizer_malloc_hook(const volatile void *, size_t) { ++allocations; }
void __sanitizer_free_hook(const volatile void *) { ++releases; }
#else
// These stand in front of glibc's allocator, which operator new calls too.
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t), *__libc_memalign(size_t, size_t);
void __libc_free(void *);

void *malloc(size_t size) noexcept {
  return ++allocations, __libc_malloc(size);
}
void *calloc(size_t count, size_t size) noexcept {
  return ++allocations, __libc_calloc(count, size);
}
void *realloc(void *old, size_t size) noexcept {
  return ++allocations, releases += old != nullptr, __libc_realloc(old, size);
}
void *aligned_alloc(size_t alignment, size_t size) noexcept {
  return ++allocations, __libc_memalign(alignment, size);
}
void free(void *old) noexcept {
  releases += old != nullptr;
  __libc_free(old);
}
#endif
}
// NOLINTEND(readability-identifier-naming)

namespace rlx::test {
namespace {

using enum DType;

int64_t allocationsIn(const std::function<void()> &action) {
  int64_t before = allocations;
  action();
  return allocations - before;
}

int64_t mappedBytes() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * getpagesize();
}

/// Anything that each call leaves behind adds up to a count of `calls`. Less
/// than that may come and go, such as the threads' stacks that glibc keeps.
void expectNoGrowth(int calls, const std::function<void(int)> &call) {
  auto repeat = [&] {
    for (int number = 0; number < calls; ++number)
      call(number);
  };
  repeat();
  int64_t blocks = allocations - releases;
  repeat();
  EXPECT_LT(allocations - releases - blocks, calls);
}

TEST(Memory, RepeatRunAllocatesNothing) {
  EXPECT_EQ(allocationsIn([] {
              void *volatile block = malloc(1);
              free(block);
            }),
            1);
  EXPECT_EQ(allocationsIn([] { operator delete(operator new(1)); }), 1);

  Executable model = compile(network(), {.threads = 2});
  Tensors inputs{noise({3, 16, 30, 30})}, expected = model.run(inputs);
  Tensors outputs{Tensor(F32, {3, 40}), Tensor(F32, {1, 1})};
  EXPECT_GT(allocationsIn([&] { model.run(inputs); }), 0);
  EXPECT_EQ(allocationsIn([&] { model.run(inputs, outputs); }), 0);
  EXPECT_TRUE(sameBits(outputs, expected));
}

TEST(Memory, RepeatRunOfAVariantAllocatesNothing) {
  Executable model = compile(irregular(), {.threads = 2});
  model.run(irregularInputs(3, 3, 9));
  Tensors inputs = irregularInputs(3, 1, 4), outputs = model.run(inputs);
  EXPECT_EQ(allocationsIn([&] { model.run(inputs, outputs); }), 0);
}

TEST(Memory, RunsLeaveNothingBehind) {
  Executable model = compile(irregular(), {.threads = 2});
  expectNoGrowth(50, [&](int number) {
    EXPECT_THAT([&] { model.run(irregularInputs(2, 3, 1)); },
                failsWith("do not broadcast"));
    model.run(irregularInputs(number, number, number % 7));
    model.run(irregularInputs(number, 1, 3));
  });
}

TEST(Memory, CompilesLeaveNothingBehind) {
  expectNoGrowth(5, [](int number) {
    compile(irregular(), {.threads = 2}).run(irregularInputs(3, 3, number));
  });
}

/// A sanitizer maps terabytes, and ends the process if it cannot.
class Shortage : public testing::Test {
protected:
  void SetUp() override {
    if (RLX_SANITIZED)
      GTEST_SKIP() << "a sanitizer does not work under a cap";
  }

  static auto capMemory() {
    rlimit before{};
    getrlimit(RLIMIT_AS, &before);
    rlimit cap{rlim_t(mappedBytes()) + (200 << 20), before.rlim_max};
    EXPECT_EQ(setrlimit(RLIMIT_AS, &cap), 0);
    return llvm::scope_exit([=] { setrlimit(RLIMIT_AS, &before); });
  }
};

/// All products of `rank` elements of `x`.
Value outerPower(Value x, int rank) {
  Value power = x;
  for (Shape shape = x.shape(); std::ssize(shape) < rank;) {
    shape.emplace_back(1);
    power = power * reshape(x, shape);
  }
  return power;
}

Executable ofVector(const std::function<Value(Value)> &function) {
  Graph graph;
  graph.output("y", function(graph.input("x", {F32, {Dim::symbol("n")}})));
  return compile(graph);
}

/// `model` must fail on each of the sizes, and then work as it did before.
void expectRefusals(
    const Executable &model,
    const std::vector<std::pair<int64_t, std::string>> &refusals) {
  Tensors small{noise({2})}, expected = model.run(small);
  for (const auto &[size, reason] : refusals) {
    Tensors large{Tensor(F32, {size})};
    EXPECT_THAT([&] { model.run(large); }, failsWith(reason)) << size;
    EXPECT_TRUE(sameBits(model.run(small), expected));
  }
}

TEST_F(Shortage, OfMemoryForAnOutput) {
  Executable model = ofVector([](Value x) { return outerPower(x, 3); });
  auto cap = capMemory();
  expectRefusals(model, {{1000, "out of memory: the tensor f32[1000, 1000,"},
                         {1 << 22, "too large to address"}});
}

TEST_F(Shortage, OfMemoryForTheArena) {
  Executable model = ofVector([](Value x) {
    return reduce(softmax(outerPower(x, 3), 2), ReduceKind::Max, {0, 1, 2});
  });
  auto cap = capMemory();
  // In 64 bits, the bytes of the last two are negative and zero.
  expectRefusals(model, {{1000, "bytes of work space"},
                         {(1 << 20) + (1 << 19), "too large to address"},
                         {1 << 21, "too large to address"}});
}

TEST_F(Shortage, OfBitsForATensorThatIsNeverStored) {
  Executable model = ofVector([](Value x) {
    Value all = outerPower(x, 4);
    return reduce(reshape(all, {product(all.shape())}), ReduceKind::Max, {0});
  });
  expectRefusals(model, {{1 << 16, "too large to address"}});
}

TEST_F(Shortage, OfBitsForOneSize) {
  Graph graph;
  Dim n = graph.input("x", {F32, {Dim::symbol("n")}}).dim(0);
  graph.output("y", graph.arange(n * n * n * n / 3));
  expectRefusals(compile(graph), {{1 << 16, "too large to address"}});
}

TEST_F(Shortage, OfMemoryForSizesFromData) {
  Executable model = compile(irregular());
  Tensors small = irregularInputs(2, 2, 2), expected = model.run(small);
  auto cap = capMemory();
  for (auto [rows, count, reason] :
       {std::tuple(2, int64_t{1} << 30, "out of memory: the tensor i64"),
        {2, int64_t{1} << 62, "above the limit"},
        {1000, 10000, "out of memory for a tensor whose size depends"}}) {
    Tensors large = irregularInputs(rows, rows, count);
    EXPECT_THAT([&] { model.run(large); }, failsWith(reason));
    EXPECT_TRUE(sameBits(model.run(small), expected));
  }
}

TEST_F(Shortage, OfMemoryForTheWeights) {
  Graph graph;
  Value x = graph.input("x", TensorType{F32, {1, 1 << 14}});
  graph.output("y", matmul(x, graph.constant(Tensor(F32, {1 << 14, 1 << 14}))));
  auto cap = capMemory();
  EXPECT_THAT([&] { compile(graph, {.level = 0}); },
              failsWith("out of memory"));
}

/// Makes the next mappings of `bytes` land 4 GiB apart. Linux gives a mapping
/// the highest gap that fits, so this cuts such gaps and fills those above.
auto scatterMappings(size_t bytes) {
  constexpr size_t step = size_t{1} << 32, gaps = 64;
  std::vector<std::span<char>> held;
  auto hold = [&](size_t size) {
    void *start =
        mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT_NE(start, MAP_FAILED);
    return held.emplace_back(static_cast<char *>(start), size).data();
  };
  char *lowest = hold(gaps * step);
  for (size_t size = step; std::cmp_greater_equal(size, getpagesize());)
    if (hold(size) < lowest)
      size /= 2;
  held.erase(held.begin());
  for (size_t gap = 0; gap < gaps; ++gap) {
    munmap(lowest + gap * step, bytes);
    held.emplace_back(lowest + gap * step + bytes, step - bytes);
  }
  return llvm::scope_exit([held = std::move(held)] {
    for (std::span<char> each : held)
      munmap(each.data(), each.size());
  });
}

TEST_F(Shortage, OfAddressesNearEachOther) {
  Tensors inputs{noise({1, 16, 30, 30})};
  Tensors expected = compile(network()).run(inputs);
  for (size_t pages : {1, 4, 16}) {
    auto scattered = scatterMappings(pages * getpagesize());
    EXPECT_TRUE(
        sameBits(compile(network(), {.threads = 2}).run(inputs), expected));
  }
}

TEST_F(Shortage, OfThreads) {
  Tensors inputs{noise({1, 16, 30, 30})};
  Tensors expected = compile(network()).run(inputs);
  pthread_attr_t usual, huge;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&huge);
  pthread_attr_setstacksize(&huge, size_t{1} << 60);
  pthread_setattr_default_np(&huge);
  llvm::scope_exit restore([&] { pthread_setattr_default_np(&usual); });

  EXPECT_THAT([] { compile(network(), {.threads = 3}); },
              failsWith("3 threads could not be started"));
  EXPECT_TRUE(
      sameBits(compile(network(), {.threads = 1}).run(inputs), expected));
}

} // namespace
} // namespace rlx::test
