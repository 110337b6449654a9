#include "api/Companions.h"

#include "ir/Fail.h"

#include <dlfcn.h>
#include <link.h>

namespace fs = std::filesystem;

static fs::path findCompanion(const char *name) {
  Dl_info info{};
  link_map *object = nullptr;
  dladdr1(reinterpret_cast<void *>(findCompanion), &info,
          reinterpret_cast<void **>(&object), RTLD_DL_LINKMAP);
  // The program itself has no name in the loader's list.
  fs::path folder =
      fs::weakly_canonical(*object->l_name ? object->l_name : "/proc/self/exe")
          .parent_path();
  // From Python's extension, from librlx, and from the command.
  for (const char *way : {".", "rlx", "../lib/rlx", RLX_BIN_TO_LIB "/rlx"})
    if (std::error_code ignored; fs::exists(folder / way / name, ignored))
      return (folder / way / name).lexically_normal();
  rlx::unsupported("{0} is not installed with the rlx in '{1}'", name,
                   folder.string());
}

fs::path rlx::providerLibrary() { return findCompanion("librlx_provider.so"); }

fs::path rlx::preloadLibrary() { return findCompanion("librlx_preload.so"); }
