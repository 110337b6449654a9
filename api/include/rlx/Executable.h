#ifndef RLX_EXECUTABLE_H
#define RLX_EXECUTABLE_H

#include "rlx/Graph.h"

#include <filesystem>

namespace rlx {

namespace detail {
class Engine;
} // namespace detail

/// The type that the operands of f32 matmuls and convs are rounded to.
enum class Precision : uint8_t { F32, BF16, F16 };

/// What runs an ONNX model that is valid, but that rlx cannot compile.
enum class Fallback : uint8_t { None, Ort };

struct CompileOptions {
  /// 0 has neither dead code elimination nor folding, 1 has the first, and 2
  /// has everything. A level above 3 means 3.
  unsigned level = 2;
  /// Each of these, if set, overrides what the level says.
  std::optional<bool> foldConstants;
  std::optional<bool> eliminateDeadCode;
  /// Whether a conv may use Winograd's method from level 2 up. It is faster,
  /// rounds a little more, and spreads a NaN or an infinity over its tile.
  bool winograd = true;
  /// Values for symbols. A pinned symbol takes no other value.
  std::map<std::string, int64_t> dims;
  /// LLVM's name of the CPU to generate code for; empty means this one.
  std::string cpu;
  /// 0 means one thread for each CPU that the process may use.
  unsigned threads = 0;
  /// BF16 is for a CPU, and F16 for a GPU. On a device without such products
  /// the model stays in f32, and a notice of the Executable says so.
  Precision precision = Precision::F32;
  /// Whether to look for the code in the disk cache, and to keep it there.
  bool cache = true;
  /// Only `compileModel` and `compileModelFromBytes` have the ONNX to fall back
  /// with. A notice of the Executable then names the nodes that caused it.
  Fallback fallback = Fallback::None;
  /// Whether the work space of a run is kept for the next. Otherwise each run
  /// allocates its own.
  bool keepMemory = true;
  /// "cpu", "vulkan" or "vulkan:N", as `rlx devices` lists them. A notice of
  /// the Executable names any nodes that suit no GPU, and stay on the CPU.
  std::string device = "cpu";
};

/// A graph compiled to native code. Copies share the code and the weights, and
/// any number of threads may run it at once.
///
/// Inputs go in the order of `inputs()`. One that has a default may be a null
/// Tensor, or be left off the end.
class RLX_EXPORT Executable {
public:
  const std::vector<Port> &inputs() const;
  const std::vector<Port> &outputs() const;

  /// Sentences for the user, on where the code is not what was asked for.
  const std::vector<std::string> &notices() const;

  std::vector<Tensor> run(std::span<const Tensor> inputs) const;

  /// Writes into the caller's tensors, which must have the right types and
  /// shapes and overlap no input. A cache is the exception: an output may be
  /// the very input that it updates. A repeat run allocates nothing.
  void run(std::span<const Tensor> inputs,
           std::span<const Tensor> outputs) const;

  /// The shapes of the outputs that `run` would give for these inputs.
  std::vector<std::vector<int64_t>>
  outputShapes(std::span<const Tensor> inputs) const;

private:
  friend class detail::Engine;
  explicit Executable(std::shared_ptr<detail::Engine> engine)
      : engine(std::move(engine)) {}
  std::shared_ptr<detail::Engine> engine;
};

RLX_EXPORT Executable compile(const Graph &graph,
                              const CompileOptions &options = {});

/// Loads a model as `loadGraph` does, with `options.dims` pinned from the
/// start, and compiles it.
RLX_EXPORT Executable compileModel(const std::filesystem::path &path,
                                   const CompileOptions &options = {});
RLX_EXPORT Executable compileModelFromBytes(std::string_view bytes,
                                            const CompileOptions &options = {});

} // namespace rlx

#endif // RLX_EXECUTABLE_H
