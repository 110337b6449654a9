#ifndef RLX_API_ENGINE_H
#define RLX_API_ENGINE_H

#include "api/Trace.h"
#include "rlx/Executable.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace rlx {

/// Where the time of a run goes.
struct KernelProfile {
  std::string node; ///< The node that the kernel was built around.
  std::string ops;
  TensorType result;
  double seconds; ///< The median over the runs.
  /// The arithmetic of the sums of products, and the size of the tensors.
  int64_t flops, bytes;
  /// The type that it multiplies in, or that of its result if it does not.
  std::string precision;
  /// Empty if it has none.
  std::string anchor;
  /// Whether it was left to the CPU, in a model that runs on a GPU.
  bool isOnHost;
};

/// Times each kernel, in the order that they run, over `runs` runs.
std::vector<KernelProfile> profile(const Executable &executable,
                                   std::span<const Tensor> inputs,
                                   unsigned runs);

/// Makes the random numbers repeatable of each model that is compiled from now
/// on.
void setRandomSeed(uint64_t seed);

} // namespace rlx

namespace rlx::detail {

/// What stands behind an Executable, whose methods these are: generated code,
/// or ONNX Runtime.
class Engine {
public:
  using Tensors = std::span<const Tensor>;

  virtual ~Engine() = default;
  static Executable wrap(std::shared_ptr<Engine> engine) {
    return Executable(std::move(engine));
  }
  static Engine &of(const Executable &executable) { return *executable.engine; }

  /// Asked between kernels, if it is given. True ends the run with an error.
  using Stop = llvm::function_ref<bool()>;
  virtual std::vector<Tensor> run(Tensors given, Stop stop) = 0;
  virtual void run(Tensors given, Tensors results, Stop stop) = 0;
  /// Gives an output its memory, once its shape is known.
  using Placer =
      llvm::function_ref<void *(size_t index, std::span<const int64_t> shape)>;
  /// Asks `place` once for each output. That may overlap inputs.
  virtual void runPlacing(Tensors given, Placer place, Stop stop);
  virtual std::vector<std::vector<int64_t>> outputShapes(Tensors given,
                                                         Stop stop) = 0;
  virtual std::vector<KernelProfile> profile(Tensors given, unsigned runs) = 0;

  /// How often the latest call's stream has submitted work, and recorded it.
  virtual std::pair<uint64_t, uint64_t> submissions() { return {}; }

  std::vector<Port> inputs, outputs;
  std::vector<std::string> notices;
  /// The paths of the external data's files, by their names in the model.
  std::map<std::string, std::filesystem::path> dataFiles;

  /// Null unless runs are traced. It is set before the first.
  std::shared_ptr<Trace> trace;

  /// The number of threads that the option stands for.
  static unsigned threadCount(unsigned option);
  /// These throw unless the caller's tensors can take the results.
  void checkOutputCount(Tensors results) const;
  static void checkOutput(const Port &port, const Tensor &tensor,
                          std::span<const int64_t> shape);
  static void copyOut(Tensors results, Placer place);
};

} // namespace rlx::detail

#endif // RLX_API_ENGINE_H
