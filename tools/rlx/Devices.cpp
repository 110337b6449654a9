#include "api/Devices.h"
#include "ir/Fail.h"
#include "target/Target.h"
#include "tools/rlx/Command.h"

namespace rlx::cli {
namespace {

void describe(size_t number, const rlx_gpu_info &info) {
  llvm::outs() << llvm::formatv("{0,-9} {1}\n{2,9} {3}, {4:f1} GB; {5}\n{2,9} ",
                                "vulkan:" + std::to_string(number), +info.name,
                                "", info.kind, double(info.memory_bytes) / 1e9,
                                +info.driver);
  if (info.lack) {
    llvm::outs() << "cannot be used: it lacks " << info.lack << "\n";
    return;
  }
  auto gpu = std::bit_cast<Gpu>(info.traits);
  llvm::outs() << "subgroups of " << gpu.subgroup;
  for (DType dtype : {DType::F16, DType::F64})
    if (gpu.has(dtype))
      llvm::outs() << ", " << name(dtype);
  if (gpu.matrixRows)
    llvm::outs() << llvm::formatv(", cooperative matrices of {0}x{1}x{2}",
                                  gpu.matrixRows, gpu.matrixColumns,
                                  gpu.matrixDepth);
  llvm::outs() << "\n";
}

class Devices : public Command {
public:
  Devices()
      : Command("devices", "List what --device can name", "  rlx devices\n") {}

  void execute() override {
    llvm::outs() << llvm::formatv("cpu       {0}, {1} thread(s)\n",
                                  Target::of({}).cpu, rlx_available_cpus());
    try {
      for (auto [number, info] : llvm::enumerate(listGpus()))
        describe(number, info);
    } catch (const Error &error) {
      llvm::errs() << "rlx: note: " << error.what() << "\n";
    }
  }
};

} // namespace

std::unique_ptr<Command> makeDevices() { return std::make_unique<Devices>(); }

} // namespace rlx::cli
