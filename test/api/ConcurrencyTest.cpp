#include "api/Variants.h"
#include "test/api/Models.h"

#include "llvm/ADT/ScopeExit.h"

#include <latch>
#include <thread>

namespace rlx::test {
namespace {

constexpr unsigned callers = 4;

void atOnce(const std::function<void(unsigned caller)> &action) {
  std::latch start(callers);
  std::vector<std::jthread> threads(callers);
  for (unsigned caller = 0; caller < callers; ++caller)
    threads[caller] = std::jthread([&, caller] {
      start.arrive_and_wait();
      EXPECT_NO_THROW(action(caller));
    });
}

/// The outputs' types and bytes, or else the error.
std::string outcomeOf(const Executable &model, const Tensors &inputs) {
  try {
    std::string bytes;
    for (const Tensor &output : model.run(inputs))
      bytes.append(output.type().str())
          .append(static_cast<char *>(output.data()), output.byteSize());
    return bytes;
  } catch (const Error &error) {
    return std::string("error: ") + error.what();
  }
}

/// The shared executable is fresh, so that its variants are compiled while
/// other calls run. Returns the number of the calls that fail.
size_t compareWithSerialCalls(const Graph &graph,
                              const std::vector<Tensors> &calls) {
  Executable serial = compile(graph, {.threads = 1});
  std::vector<std::string> expected(calls.size());
  for (auto [outcome, call] : llvm::zip(expected, calls))
    outcome = outcomeOf(serial, call);
  Executable shared = compile(graph, {.threads = 3});
  atOnce([&](unsigned caller) {
    std::mt19937 random(caller);
    for (int repeat = 0; repeat < 60; ++repeat) {
      size_t call = random() % calls.size();
      ASSERT_TRUE(outcomeOf(shared, calls[call]) == expected[call]) << call;
    }
  });
  return llvm::count_if(
      expected, [](auto &outcome) { return outcome.starts_with("error"); });
}

class Concurrency : public FolderTest {};

TEST_F(Concurrency, CallsOfOneShape) {
  Tensor image = noise({2, 16, 30, 30}), other = noise({2, 16, 30, 30});
  std::ranges::reverse(other.values<float>());
  EXPECT_EQ(compareWithSerialCalls(network(), {{image}, {other}}), 0);
}

TEST_F(Concurrency, CallsOfChangingShapes) {
  std::vector<Tensors> calls;
  for (int64_t batch : {0, 1, 2, 3, 5})
    calls.push_back({noise({batch, 16, 30, 30})});
  EXPECT_EQ(compareWithSerialCalls(network(), calls), 0);
}

TEST_F(Concurrency, CallsWithVariantsControlFlowAndFailures) {
  EXPECT_EQ(compareWithSerialCalls(irregular(),
                                   {irregularInputs(300, 300, 3),
                                    irregularInputs(7, 7, 0),
                                    irregularInputs(90, 1, 20),
                                    irregularInputs(1, 40, 500),
                                    irregularInputs(2, 3, 1),
                                    irregularInputs(5, 5, -1),
                                    irregularInputs(5, 5, int64_t{1} << 47),
                                    {}}),
            4);
}

TEST_F(Concurrency, CallsOfMoreVariantsThanAreKept) {
  Executable model = compile(defaults(6));
  atOnce([&](unsigned caller) {
    for (unsigned bits = caller * 10; bits < caller * 10 + 20; ++bits)
      EXPECT_EQ(model.run(feeding(bits))[0].values<float>()[0], bits);
  });
}

TEST(Variants, KeepsThe32ThatWereUsedLast) {
  Variants variants(defaults(6), {}, {});
  auto nothing = []() -> const Condition * { return nullptr; };
  Session session(1, true);
  std::vector<std::weak_ptr<const LoadedProgram>> programs;
  for (unsigned bits = 0; bits < 35; ++bits) {
    variants.serve(session, feeding(bits), nothing);
    programs.emplace_back(session.program());
    variants.serve(session, feeding(2), nothing);
  }
  for (auto [bits, program] : llvm::enumerate(programs))
    EXPECT_EQ(program.expired(), bits == 1 || bits == 3 || bits == 4) << bits;
}

TEST_F(Concurrency, CompilesOfDifferentGraphs) {
  atOnce([](unsigned caller) {
    Graph graph = caller % 2 ? irregular() : defaults(3);
    Tensors inputs = caller % 2 ? irregularInputs(2, 2, 2) : feeding(5);
    EXPECT_TRUE(sameBits({compile(graph).run(inputs).back()},
                         {evaluate(graph, inputs).back()}));
  });
}

TEST_F(Concurrency, CompilesOfOneGraph) {
  Tensors inputs{noise({2, 16, 30, 30})};
  Tensors expected = compile(network()).run(inputs);
  const Graph graph = network();
  atOnce([&](unsigned) {
    EXPECT_TRUE(sameBits(compile(graph).run(inputs), expected));
  });
}

TEST_F(Concurrency, ReadsOfOneGraph) {
  auto build = [] {
    Graph graph;
    graph.output("y",
                 relu(graph.input("x", {DType::F32, {Dim::symbol("n")}}) * 2));
    return graph;
  };
  Tensors inputs{noise({7})}, expected = evaluate(build(), inputs);
  std::string hash = hashGraph(build()), text = build().str();
  const Graph graph = build();
  atOnce([&](unsigned thread) {
    EXPECT_EQ(graph.ops().size(), 2);
    EXPECT_TRUE(sameBits(evaluate(graph, inputs), expected));
    EXPECT_EQ(graph.outputs()[0].name, "y");
    EXPECT_EQ(graph.str(), text);
    std::filesystem::path path = folder / (std::to_string(thread) + ".rlx");
    saveGraph(graph, path);
    EXPECT_EQ(hashGraph(loadGraph(path)), hash);
    EXPECT_EQ(hashGraph(graph), hash);
  });
}

TEST_F(Concurrency, CompilesOfOneFileThroughTheCache) {
  std::filesystem::path path = RLX_DIGITS_DIR "/digits.onnx";
  Executable serial = compileModel(path);
  Shape shape = serial.inputs()[0].type.shape;
  shape[0] = 3;
  Tensors inputs{noise(staticSizes(shape))}, expected = serial.run(inputs);

  setenv("RLX_CACHE_DIR", folder.c_str(), 1);
  setenv("RLX_CACHE_MB", "100", 1);
  llvm::scope_exit restore([] { setenv("RLX_CACHE_MB", "0", 1); });
  for (const char *state : {"cold", "warm"}) {
    atOnce([&](unsigned) {
      EXPECT_TRUE(sameBits(compileModel(path).run(inputs), expected)) << state;
    });
    EXPECT_EQ(Cache().files().size(), 1) << state;
  }
}

} // namespace
} // namespace rlx::test
