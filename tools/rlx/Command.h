#ifndef RLX_TOOLS_RLX_COMMAND_H
#define RLX_TOOLS_RLX_COMMAND_H

#include "llvm/Support/CommandLine.h"

namespace rlx::cli {

namespace cl = llvm::cl;

/// A subcommand. Its options are its members, each made with `cl::sub(*this)`.
class Command : public cl::SubCommand {
public:
  Command(llvm::StringRef name, llvm::StringRef description,
          llvm::StringRef examples)
      : SubCommand(name, description), examples(examples) {}
  virtual ~Command() = default;

  /// Takes the words that the parser must not read, which are the last. Returns
  /// how many it may.
  virtual int takeVerbatim(int argc, char **argv) { return argc; }
  /// Prints to llvm::outs(), and throws on failure.
  virtual void execute() = 0;

  /// Lines for the end of --help.
  const llvm::StringRef examples;
  /// The exit code, if nothing is thrown.
  int status = 0;
};

std::unique_ptr<Command> makeRun();
std::unique_ptr<Command> makeDiff();
std::unique_ptr<Command> makeBench();
std::unique_ptr<Command> makeProfile();
std::unique_ptr<Command> makeCompile();
std::unique_ptr<Command> makeInspect();
std::unique_ptr<Command> makeConvert();
std::unique_ptr<Command> makeHash();
std::unique_ptr<Command> makeCache();
std::unique_ptr<Command> makeDevices();
std::unique_ptr<Command> makeExec();

} // namespace rlx::cli

#endif // RLX_TOOLS_RLX_COMMAND_H
