// libFuzzer's entry points. `--target=NAME` chooses one of the readers.

#include "api/Npy.h"
#include "builder/GraphAccess.h"
#include "dialect/Model.h"
#include "dialect/saved/Forms.h"
#include "dialect/saved/JsonView.h"
#include "dialect/saved/Safetensors.h"
#include "dialect/saved/Version.h"
#include "frontend/burn/Importer.h"
#include "frontend/onnx/Importer.h"
#include "frontend/onnx/ValueFiles.h"
#include "ir/Fail.h"
#include "target/Gpu.h"
#include "test/fuzz/Mutators.h"

using llvm::StringRef;

namespace rlx::fuzz {
namespace {

/// A copy of its own, so that a read past the end is a report.
std::unique_ptr<llvm::MemoryBuffer> copyOf(StringRef bytes) {
  return llvm::MemoryBuffer::getMemBufferCopy(bytes);
}

void touch(const Tensor &tensor) {
  if (tensor.size() > 0)
    tensor.get(tensor.size() - 1);
}

/// An importer must give what the readers of the saved forms would take.
void checkImported(const Graph &graph) {
  try {
    checkLoaded(detail::GraphAccess::module(graph));
  } catch (const Error &error) {
    if (error.kind() != Error::Kind::Unsupported)
      internalError("the importer made a bad graph: {0}", error.what());
  }
}

void readOnnx(StringRef bytes) {
  checkImported(
      OnnxModel(llvm::MemoryBuffer::getMemBuffer(bytes, "m", false), "m")
          .import());
}

/// The inputs for JSON and Burn are text, then a zero byte and the weights.
std::pair<JsonView, BurnWeights> withWeights(StringRef bytes) {
  auto [text, weights] = bytes.split('\0');
  return {JsonView::parse(text),
          weights.empty() ? BurnWeights() : readSafetensors(copyOf(weights))};
}

void readJson(StringRef bytes) {
  auto [root, weights] = withWeights(bytes);
  std::unique_ptr<mlir::MLIRContext> context = makeContext();
  structuralHash(*fromJson(*context, root, [&](const std::string &name) {
    if (!weights.contains(name))
      invalid("there is no tensor {0}", name);
    return weights[name];
  }));
}

void readBurn(StringRef bytes) {
  auto [root, weights] = withWeights(bytes);
  checkImported(importBurn(root, weights, {}));
}

void readNpy(StringRef bytes) { touch(parseNpy(bytes)); }

void readNpyStrings(StringRef bytes) { npyOfStrings(parseNpyStrings(bytes)); }

/// As each kind of value, and back.
void readValue(StringRef bytes) {
  using enum DType;
  Shape list{Dim::symbol("n")}, matrix{list[0], list[0]};
  std::vector<Port> ports{{"s#ends", {I64, list}},
                          {"s#bytes", {U8, list}},
                          {"q#shapes", {I64, matrix}},
                          {"q#elements", {F32, list}},
                          {"m#keys#ends", {I64, list}},
                          {"m#keys#bytes", {U8, list}},
                          {"m#values", {F32, list}},
                          {"o#present", {Bool, {}}},
                          {"o#value#shapes", {I64, matrix}},
                          {"o#value#elements#ends", {I64, list}},
                          {"o#value#elements#bytes", {U8, list}}};
  std::vector<Tensor> tensors(ports.size());
  for (const Compound &compound : groupPorts(ports))
    try {
      parseOnnxValue(bytes, compound, tensors);
      serializeOnnxValue(compound, tensors);
    } catch (const Error &error) {
      if (error.kind() == Error::Kind::Internal)
        throw;
    }
}

void readGpu(StringRef bytes) {
  Gpu::parse(Gpu::parse(bytes).str()).groupThreads();
}

void readWeights(StringRef bytes) {
  for (const auto &[name, tensor] : readSafetensors(copyOf(bytes)))
    touch(tensor);
}

void readBytecode(StringRef bytes) {
  std::unique_ptr<llvm::MemoryBuffer> file = checkedBytecode(copyOf(bytes));
  std::unique_ptr<mlir::MLIRContext> context = makeContext();
  structuralHash(*fromBytecode(*context, std::move(file)));
}

struct Target {
  StringRef name;
  void (*read)(StringRef);
  void (*mutate)(std::string &, Random &);
};

constexpr Target targets[] = {{"onnx", readOnnx, mutateProtobuf},
                              {"json", readJson, mutateJson},
                              {"burn", readBurn, mutateJson},
                              {"npy", readNpy, mutateBytes},
                              {"strings", readNpyStrings, mutateBytes},
                              {"value", readValue, mutateBytes},
                              {"gpu", readGpu, mutateBytes},
                              {"safetensors", readWeights, mutateSafetensors},
                              {"bytecode", readBytecode, mutateBytecode}};

const Target *chosen = nullptr;

} // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.

extern "C" int LLVMFuzzerInitialize(const int *count, char ***arguments) {
  for (StringRef argument : llvm::ArrayRef(*arguments, *count))
    for (const Target &target : targets)
      if (argument == "--target=" + target.name.str())
        chosen = &target;
  if (chosen)
    return 0;
  llvm::errs() << "rlx-fuzz: expected --target= and one of:";
  for (const Target &target : targets)
    llvm::errs() << " " << target.name;
  llvm::errs() << "\n";
  std::exit(1);
}

/// Any exception that leaves this is a finding.
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  try {
    chosen->read({data, size});
  } catch (const Error &error) {
    if (error.kind() == Error::Kind::Internal)
      throw;
  }
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(char *data, size_t size,
                                          size_t maxSize, unsigned seed) {
  Random random(seed);
  std::string bytes(data, size);
  chosen->mutate(bytes, random);
  return bytes.copy(data, maxSize);
}

// NOLINTEND(readability-identifier-naming)

} // namespace rlx::fuzz
