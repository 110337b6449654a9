#include "api/Files.h"
#include "ir/Fail.h"
#include "rlx/Version.h"
#include "tools/rlx/Command.h"

#include "llvm/Config/llvm-config.h"

#include <csignal>

namespace rlx::cli {
namespace {

void printVersion(llvm::raw_ostream &out) {
  out << "rlx " << version() << " (LLVM " LLVM_VERSION_STRING ")\n";
}

/// Returns the exit code.
int dispatch(int argc, char **argv) {
  // All that exists so far is LLVM's own.
  for (auto &entry : cl::getRegisteredOptions())
    if (entry.first != "help" && entry.first != "version")
      entry.second->setHiddenFlag(cl::ReallyHidden);
  cl::SetVersionPrinter(printVersion);

  std::array commands{makeRun(),     makeBench(),   makeProfile(),
                      makeCompile(), makeInspect(), makeConvert(),
                      makeHash(),    makeCache(),   makeDiff(),
                      makeExec(),    makeDevices()};
  llvm::StringRef word = argc > 1 ? argv[1] : "";
  Command *chosen = nullptr;
  std::string examples = "\nEXAMPLES:\n";
  for (const auto &command : commands) {
    if (command->getName() == word)
      chosen = command.get();
    if (command->getName() == word || word.starts_with("-"))
      examples += command->examples;
  }
  cl::extrahelp help(examples);
  if (chosen)
    argc = chosen->takeVerbatim(argc, argv);

  if ((chosen || word.starts_with("-")) &&
      !cl::ParseCommandLineOptions(
          argc, argv, "Compiles ONNX models for the CPU\n", &llvm::errs()))
    return 1;
  if (!chosen)
    invalid("expected a command first{0}; `rlx --help` lists them",
            word.empty() ? "" : ", found '" + word.str() + "'");
  chosen->execute();
  return chosen->status;
}

void flushOutput() {
  llvm::outs().flush();
  std::error_code error = llvm::outs().error();
  llvm::outs().clear_error();
  if (error)
    invalid("cannot write to standard output: {0}", error.message());
}

/// The parser exits by itself after --help or --version, and LLVM's stream
/// treats an error that is left at exit as a crash.
void flushAtExit() {
  llvm::outs().flush();
  std::error_code error = llvm::outs().error();
  llvm::outs().clear_error();
  if (!error || error == std::errc::broken_pipe)
    return;
  llvm::errs() << "rlx: error: cannot write to standard output: "
               << error.message() << "\n";
  std::_Exit(1);
}

} // namespace
} // namespace rlx::cli

int main(int argc, char **argv) {
  // A closed pipe or a limit on file size then fails the write that meets it.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  rlx::StagedFile::removeOnSignals();
  // Streams that are made first are destroyed after the handler has run.
  llvm::errs().flush();
  llvm::outs().flush();
  std::atexit(rlx::cli::flushAtExit);
  // LLVM cannot throw, and would abort.
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) {
    llvm::errs() << "rlx: error: out of memory\n";
    std::_Exit(1);
  });
  try {
    int status = rlx::cli::dispatch(argc, argv);
    rlx::cli::flushOutput();
    return status;
  } catch (const std::bad_alloc &) {
    llvm::errs() << "rlx: error: out of memory\n";
  } catch (const std::exception &error) {
    llvm::errs() << "rlx: error: " << error.what() << "\n";
  }
  return 1;
}
