// Groups of options that several subcommands share.

#ifndef RLX_TOOLS_RLX_OPTIONS_H
#define RLX_TOOLS_RLX_OPTIONS_H

#include "api/ModelSource.h"
#include "frontend/onnx/Importer.h"
#include "rlx/rlx.h"
#include "tools/rlx/Command.h"
#include "tools/rlx/Progress.h"

namespace rlx::cli {

/// --weights and --burn-output, and the models that are read with them.
class LoadFlags {
public:
  explicit LoadFlags(Command &command);
  /// `path` is - for standard input.
  Graph load(const std::string &path) const;
  ModelSummary summarize(const std::string &path) const;
  LoadOptions options() const;

private:
  cl::opt<std::string> weights;
  cl::list<uint64_t> outputs;
};

/// --dim and --shape.
class PinFlags {
public:
  explicit PinFlags(Command &command);
  bool anyGiven() const { return !dims.empty() || !shapes.empty(); }
  void operator()(Graph &graph) const;

private:
  cl::list<std::string> dims, shapes;
};

/// MODEL: a path, or - for standard input.
class ModelArgument {
public:
  explicit ModelArgument(Command &command);
  const std::string &name() const { return path; }
  Graph load(const PinFlags &pins) const;
  Cases loadCases(const PinFlags &pins, Tapper tap) const;
  /// Prints the notices.
  Executable compile(const PinFlags &pins, const CompileOptions &options) const;
  ModelSummary summarize() const { return flags.summarize(path); }

private:
  cl::opt<std::string> path;
  LoadFlags flags;
};

/// --NAME and --no-NAME, of which the last one given wins.
class Switch {
public:
  Switch(Command &command, llvm::StringRef onName, llvm::StringRef onHelp,
         llvm::StringRef offName, llvm::StringRef offHelp);
  std::optional<bool> value() const;

private:
  cl::opt<bool> on, off;
};

/// -O and the switches that override it.
class OptimizeFlags {
public:
  OptimizeFlags(Command &command, llvm::StringRef defaultLevel);
  bool anyGiven() const;
  OptimizeOptions options() const;

private:
  cl::opt<std::string> level;
  Switch fold, dce;
};

/// The flags above, --device, --cpu, --no-winograd and --precision.
class CompileFlags {
public:
  explicit CompileFlags(Command &command);
  bool anyGiven() const;
  CompileOptions options() const;

  OptimizeFlags optimization;

private:
  cl::opt<std::string> device, cpu;
  cl::opt<bool> noWinograd;
  cl::opt<Precision> precision;
};

/// Those, --threads, --fallback and the cache's switch.
class RunFlags : public CompileFlags {
public:
  RunFlags(Command &command, bool cachesByDefault);
  CompileOptions options() const;

private:
  cl::opt<unsigned> threads;
  cl::opt<Fallback> fallback;
  Switch cache;
  bool cachesByDefault;
};

void printNotices(const std::vector<std::string> &notices);

} // namespace rlx::cli

#endif // RLX_TOOLS_RLX_OPTIONS_H
