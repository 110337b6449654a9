#include "tools/rlx/Inputs.h"
#include "tools/rlx/Options.h"

#include "llvm/Support/FormatVariadic.h"

namespace rlx::cli {
namespace {

class Profile : public Command {
public:
  Profile()
      : Command("profile", "List a model's kernels by the time that they take",
                "  rlx profile model.onnx --threads 1\n"
                "  rlx profile model.onnx --dim length=128 --runs 50\n") {}

  void execute() override {
    Executable executable = compile(pins.apply(model.load()), flags.options());
    std::vector<KernelProfile> kernels =
        executable.profile(inputs.load(executable.inputs()), runs);
    llvm::sort(kernels, [](const auto &a, const auto &b) {
      return a.seconds > b.seconds;
    });
    double total = 0;
    for (const KernelProfile &kernel : kernels)
      total += kernel.seconds;

    llvm::outs() << llvm::formatv("{0,9} {1,6} {2,8} {3,6}  {4,-24} {5}\n",
                                  "ms", "share", "GFLOP/s", "GB/s", "result",
                                  "node: ops");
    for (const KernelProfile &kernel : kernels) {
      auto rate = [&](int64_t amount) {
        return kernel.seconds > 0 ? double(amount) / kernel.seconds / 1e9 : 0;
      };
      llvm::outs() << llvm::formatv(
          "{0,9:f4} {1,6:p1} {2,8:f1} {3,6:f1}  {4,-24} {5}: {6}\n",
          kernel.seconds * 1e3, total > 0 ? kernel.seconds / total : 0,
          rate(kernel.flops), rate(kernel.bytes), kernel.result.str(),
          kernel.node, kernel.ops);
    }
    llvm::outs() << llvm::formatv("{0,9:f4} in {1} kernels\n", total * 1e3,
                                  kernels.size());
  }

private:
  ModelArgument model{*this};
  InputArguments inputs{*this};
  PinFlags pins{*this};
  CompileFlags flags{*this};
  cl::opt<unsigned> runs{"runs", cl::value_desc("N"), cl::init(21),
                         cl::desc("How many runs to time (default: 21)"),
                         cl::sub(*this)};
};

} // namespace

std::unique_ptr<Command> makeProfile() { return std::make_unique<Profile>(); }

} // namespace rlx::cli
