// Models as standalone libraries; see docs/libraries.md.

#ifndef RLX_API_LIBRARY_H
#define RLX_API_LIBRARY_H

#include "rlx/Executable.h"

#include <filesystem>

namespace rlx {

struct TargetName;

/// An empty member has its default.
struct LibraryOptions {
  /// Ends with .so, .o or .a. The header goes beside it.
  std::filesystem::path path;
  /// Ends the name of the library's function; by default, the file's does.
  std::string name;
  /// LLVM's triple; by default, this machine's.
  std::string target;
  /// The C compiler that links a .so.
  std::string linker;
};

/// A named CPU gets exactly its instructions, whatever this one has.
TargetName libraryTarget(const std::string &cpu, const std::string &triple);

/// Writes both files or neither. Returns the notices, as an Executable has
/// them.
std::vector<std::string> compileLibrary(const Graph &graph,
                                        const CompileOptions &options,
                                        const LibraryOptions &library);

/// One line for each assumption that a library of `graph` makes, and that the
/// JIT would take back where a call breaks it.
std::vector<std::string> listBets(const Graph &graph);

} // namespace rlx

#endif // RLX_API_LIBRARY_H
