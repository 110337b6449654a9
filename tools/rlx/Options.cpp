#include "tools/rlx/Options.h"

#include "api/Cases.h"
#include "api/ModelSource.h"
#include "ir/Fail.h"

#include "llvm/ADT/APInt.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"

using llvm::StringRef;

namespace rlx::cli {
namespace {

constexpr const char *stdinName = "<stdin>";

std::unique_ptr<llvm::MemoryBuffer> readStdin() {
  auto buffer = llvm::MemoryBuffer::getSTDIN();
  if (!buffer)
    invalid("cannot read standard input: {0}", buffer.getError().message());
  return std::move(*buffer);
}

/// Calls `use` with the model at `path`, which is - for standard input.
auto withSource(const char *step, const std::string &path,
                const LoadOptions &options, auto use) {
  std::unique_ptr<llvm::MemoryBuffer> piped;
  ModelSource source{path, {}, options};
  if (path == "-") {
    piped = readStdin();
    source = {stdinName, piped->getBuffer(), options};
  }
  Progress progress(step);
  return use(source);
}

std::optional<int64_t> parseSize(StringRef text) {
  int64_t size = 0;
  if (text.trim().getAsInteger(10, size) || size < 0)
    return std::nullopt;
  return size;
}

/// Reads "1x3x224x224" or "1,3,224,224"; a scalar's shape is empty.
std::optional<std::vector<int64_t>> parseShape(StringRef text) {
  std::vector<int64_t> shape;
  if (text.empty())
    return shape;
  std::string lower = text.lower();
  for (StringRef part : llvm::split(lower, text.contains(',') ? ',' : 'x')) {
    std::optional<int64_t> size = parseSize(part);
    if (!size)
      return std::nullopt;
    shape.push_back(*size);
  }
  return shape;
}

/// Reads each NAME=VALUE of an option. Only the name may hold an equals sign.
template <typename T>
std::map<std::string, T> parseAssignments(const cl::list<std::string> &option,
                                          std::optional<T> parse(StringRef)) {
  std::map<std::string, T> values;
  for (StringRef argument : option) {
    auto [name, text] = argument.rsplit('=');
    std::optional<T> value = parse(text);
    if (!value || !argument.contains('='))
      invalid("--{0} expects {1}, found '{2}'", option.ArgStr, option.ValueStr,
              argument);
    if (values.emplace(name, *value).first->second != *value)
      invalid("--{0} gives '{1}' two different values", option.ArgStr, name);
  }
  return values;
}

} // namespace

LoadFlags::LoadFlags(Command &command)
    : weights("weights", cl::value_desc("FILE"),
              cl::desc("The safetensors file of a .json model"),
              cl::sub(command)),
      outputs("burn-output", cl::value_desc("ID"), cl::CommaSeparated,
              cl::desc("A tensor that a Burn stream is to give"),
              cl::sub(command)) {}

LoadOptions LoadFlags::options() const {
  return {weights.getValue(), {outputs.begin(), outputs.end()}};
}

Graph LoadFlags::load(const std::string &path) const {
  return withSource("reading", path, options(),
                    [](auto &source) { return loadPinned(source, {}); });
}

ModelSummary LoadFlags::summarize(const std::string &path) const {
  return withSource("reading", path, options(),
                    [](auto &source) { return rlx::summarize(source); });
}

ModelArgument::ModelArgument(Command &command)
    : path(cl::Positional, cl::Required, cl::desc("MODEL"), cl::sub(command)),
      flags(command) {}

Graph ModelArgument::load(const PinFlags &pins) const {
  return withSource("reading", path, flags.options(), [&](auto &source) {
    return loadPinned(source, std::cref(pins));
  });
}

Cases ModelArgument::loadCases(const PinFlags &pins, Tapper tap) const {
  return withSource("reading", path, flags.options(), [&](auto &source) {
    Cases cases = rlx::loadCases(source, std::cref(pins), tap);
    cases.detach();
    return cases;
  });
}

Executable ModelArgument::compile(const PinFlags &pins,
                                  const CompileOptions &options) const {
  Executable executable =
      withSource("compiling", path, flags.options(), [&](auto &source) {
        return compilePinned(source, std::cref(pins), options);
      });
  printNotices(executable.notices());
  return executable;
}

PinFlags::PinFlags(Command &command)
    : dims("dim", cl::value_desc("NAME=N"),
           cl::desc("Pin a symbolic dimension"), cl::sub(command)),
      shapes("shape", cl::value_desc("INPUT=1x3x224x224"),
             cl::desc("Pin the dimensions of an input"), cl::sub(command)) {}

void PinFlags::operator()(Graph &graph) const {
  pinDims(graph, parseAssignments(dims, parseSize));
  pinShapes(graph, parseAssignments(shapes, parseShape));
}

Switch::Switch(Command &command, StringRef onName, StringRef onHelp,
               StringRef offName, StringRef offHelp)
    : on(onName, cl::desc(onHelp), cl::ValueDisallowed, cl::sub(command)),
      off(offName, cl::desc(offHelp), cl::ValueDisallowed, cl::sub(command)) {}

std::optional<bool> Switch::value() const {
  if (!on && !off)
    return std::nullopt;
  return on.getPosition() > off.getPosition();
}

OptimizeFlags::OptimizeFlags(Command &command, StringRef defaultLevel)
    : level("O", cl::Prefix, cl::value_desc("level"),
            cl::init(defaultLevel.str()),
            cl::desc("-O0: neither folding nor DCE; -O1: DCE; -O2, -O3: all"),
            cl::sub(command)),
      fold(command, "fold", "Fold constants at any level", "no-fold",
           "Do not fold constants"),
      dce(command, "dce", "Eliminate dead code at any level", "no-dce",
          "Do not eliminate dead code") {}

bool OptimizeFlags::anyGiven() const {
  return level.getNumOccurrences() || fold.value().has_value() ||
         dce.value().has_value();
}

OptimizeOptions OptimizeFlags::options() const {
  llvm::APInt number;
  if (StringRef(level).getAsInteger(10, number))
    invalid("-O expects a level from 0 to 3, found '{0}'", level.getValue());
  return {static_cast<unsigned>(number.getLimitedValue(3)), fold.value(),
          dce.value()};
}

CompileFlags::CompileFlags(Command &command)
    : optimization(command, "2"),
      device("device", cl::value_desc("NAME"), cl::init("cpu"),
             cl::desc("cpu (default), vulkan or vulkan:N; see rlx devices"),
             cl::sub(command)),
      cpu("cpu", cl::value_desc("NAME"),
          cl::desc("Generate code for this CPU, by LLVM's name for it"),
          cl::sub(command)),
      noWinograd("no-winograd",
                 cl::desc("Compute every conv directly, and more slowly"),
                 cl::sub(command)),
      precision(
          "precision", cl::desc("The operands of matmuls and convs"),
          cl::init(Precision::F32),
          cl::values(clEnumValN(Precision::F32, "f32",
                                "As the model has them (default)"),
                     clEnumValN(Precision::BF16, "bf16",
                                "Rounded to bf16; sums stay f32"),
                     clEnumValN(Precision::F16, "f16",
                                "On a GPU, rounded to f16; sums stay f32")),
          cl::sub(command)) {}

bool CompileFlags::anyGiven() const {
  return optimization.anyGiven() || cpu.getNumOccurrences() || noWinograd ||
         precision.getNumOccurrences() || device.getNumOccurrences();
}

CompileOptions CompileFlags::options() const {
  OptimizeOptions optimize = optimization.options();
  return {.level = optimize.level,
          .foldConstants = optimize.foldConstants,
          .eliminateDeadCode = optimize.eliminateDeadCode,
          .winograd = !noWinograd,
          .cpu = cpu,
          .precision = precision,
          .device = device};
}

RunFlags::RunFlags(Command &command, bool cachesByDefault)
    : CompileFlags(command),
      threads("threads", cl::value_desc("N"),
              cl::desc("Threads to run on (default: one for each CPU)"),
              cl::sub(command)),
      fallback(
          "fallback", cl::desc("What runs a model that rlx cannot compile"),
          cl::init(Fallback::None),
          cl::values(clEnumValN(Fallback::None, "none", "Nothing (default)"),
                     clEnumValN(Fallback::Ort, "ort", "ONNX Runtime")),
          cl::sub(command)),
      cache(command, "cache",
            cachesByDefault ? "Use the disk cache (default)"
                            : "Use the disk cache",
            "no-cache", "Neither read nor write the disk cache"),
      cachesByDefault(cachesByDefault) {}

CompileOptions RunFlags::options() const {
  CompileOptions options = CompileFlags::options();
  options.threads = threads;
  options.fallback = fallback;
  options.cache = cache.value().value_or(cachesByDefault);
  return options;
}

void printNotices(const std::vector<std::string> &notices) {
  for (const std::string &notice : notices)
    llvm::errs() << "rlx: note: " << notice << "\n";
}

} // namespace rlx::cli
