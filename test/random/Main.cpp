// rlx-random: compares compiled random graphs with the evaluator.
// docs/testing.md describes its use.

#include "test/random/Case.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/raw_ostream.h"

#include <cstring>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace rlx;
using namespace rlx::test;
namespace cl = llvm::cl;

namespace {

cl::OptionCategory category("Options");
cl::opt<uint64_t> first("first", cl::desc("The first seed"), cl::cat(category));
cl::opt<uint64_t> count("count", cl::desc("How many seeds to run"),
                        cl::init(100), cl::cat(category));
cl::opt<std::string> folder("o", cl::value_desc("DIR"),
                            cl::desc("Shrink each failure to DIR/SEED.mlir"),
                            cl::cat(category));
cl::opt<int> attempts("attempts",
                      cl::desc("The most compiles for one shrinking"),
                      cl::init(300), cl::cat(category));
cl::opt<std::string> replay("replay", cl::value_desc("FILE"),
                            cl::desc("Run a shrunk failure instead of seeds"),
                            cl::cat(category));
cl::opt<std::string>
    plant("plant", cl::value_desc("OP:OTHER"),
          cl::desc("Compile each OP as OTHER, or with OP:abort crash on it"),
          cl::cat(category));

cl::opt<std::string> device("device", cl::value_desc("NAME"), cl::init("cpu"),
                            cl::desc("What to compile for"), cl::cat(category));

constexpr unsigned secondsForOneCase = 60;

/// The exit codes of a child. A signal is its negative number.
enum Outcome : int { Passed = 0, Mismatch = 10, Refused, NotGenerated };

/// What children tell their parent.
struct Progress {
  uint64_t seed;
  Case::Share share;
};
auto *const progress = static_cast<Progress *>(
    mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE,
         MAP_SHARED | MAP_ANONYMOUS, -1, 0));

void plantFault(Graph &graph) {
  auto [op, other] = llvm::StringRef(plant).split(':');
  std::string text = graph.str();
  llvm::SmallVector<llvm::StringRef> pieces;
  llvm::StringRef(text).split(pieces, ("rlx." + op + " ").str());
  if (pieces.size() > 1 && other == "abort")
    std::abort();
  graph = Graph::parse(llvm::join(pieces, ("rlx." + other + " ").str()));
}

Outcome check(const std::function<Case()> &make, llvm::raw_ostream &log) {
  alarm(secondsForOneCase);
  Outcome ifThrown = NotGenerated;
  try {
    Case subject = make();
    subject.options.device = device;
    if (!plant.empty())
      plantFault(subject.graph);
    ifThrown = Refused;
    std::optional<std::string> mismatch = subject.findMismatch();
    if (mismatch)
      log << *mismatch << "\n";
    else
      subject.count(progress->share);
    return mismatch ? Mismatch : Passed;
  } catch (const std::exception &error) {
    log << error.what() << "\n";
    return ifThrown;
  }
}

/// Runs `job` in a process of its own, which may crash or hang. The parent
/// builds no graph, and so has no threads that a fork would lose.
int isolated(const std::function<Outcome()> &job) {
  llvm::outs().flush(); // Or the child would print it again.
  pid_t child = fork();
  if (child == 0) {
    Outcome outcome = job();
    llvm::outs().flush();
    _exit(outcome);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0)
    llvm::reportFatalUsageError(
        llvm::errorCodeToError(llvm::errnoAsErrorCode()));
  return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

int checkRecipe(const Recipe &recipe) {
  return isolated([&] {
    return check([&] { return Case::generate(recipe); }, llvm::nulls());
  });
}

/// Runs seeds in one process until one fails, and leaves `seed` at that one.
int checkSeeds(uint64_t &seed, uint64_t end) {
  progress->seed = seed;
  int outcome = isolated([&] {
    for (; progress->seed < end; ++progress->seed)
      if (Outcome each =
              check([] { return Case::generate(recipeOf(progress->seed)); },
                    llvm::outs()))
        return each;
    return Passed;
  });
  seed = progress->seed;
  return outcome;
}

std::string describe(int outcome) {
  return outcome < 0               ? strsignal(-outcome)
         : outcome == Mismatch     ? "wrong result"
         : outcome == NotGenerated ? "error in the generator or the evaluator"
                                   : "error in compiling or running";
}

void saveShrunk(uint64_t seed, int outcome) {
  Recipe recipe = shrink(
      recipeOf(seed),
      [&](const Recipe &each) { return checkRecipe(each) == outcome; },
      attempts);
  std::string path = llvm::formatv("{0}/{1}.mlir", folder.getValue(), seed);
  isolated([&] {
    Case shrunk = Case::generate(recipe);
    llvm::ExitOnError("rlx-random: ")(
        llvm::writeToOutput(path, [&](llvm::raw_ostream &out) {
          out << shrunk.str();
          return llvm::Error::success();
        }));
    llvm::outs() << "  shrunk to " << path
                 << ", ops: " << shrunk.graph.ops().size() << "\n";
    return Passed;
  });
}

} // namespace

int main(int argc, char **argv) {
  cl::HideUnrelatedOptions(category);
  cl::ParseCommandLineOptions(
      argc, argv, "Compares compiled random graphs with the evaluator\n");
  if (!replay.empty()) {
    auto file = llvm::ExitOnError("rlx-random: " + replay + ": ")(
        llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(replay)));
    return check([&] { return Case::parse(file->getBuffer()); },
                 llvm::outs()) != Passed;
  }
  uint64_t failures = 0;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    int outcome = checkSeeds(seed, first + count);
    if (outcome == Passed)
      break;
    ++failures;
    llvm::outs() << "seed " << seed << ": " << describe(outcome) << "\n";
    if (!folder.empty() && outcome != NotGenerated) {
      llvm::SaveAndRestore attemptsDoNotCount(progress->share);
      saveShrunk(seed, outcome);
    }
  }
  auto [compared, all] = progress->share;
  llvm::outs() << llvm::formatv(
      "{0:P} of {1} elements were compared\n",
      double(compared) / double(std::max<uint64_t>(all, 1)), all);
  llvm::outs() << failures << " of " << count << " seeds failed\n";
  return failures != 0;
}
