#include "test/random/Case.h"
#include "test/Guarded.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <cstring>

namespace rlx::test {
namespace {

constexpr llvm::StringLiteral divider = "// ----- inputs, results and bounds\n";

bool matches(Scalar found, Scalar wanted, double error) {
  if (found == wanted || std::isinf(error))
    return true;
  if (error == 0 && wanted.kind() != ScalarKind::Float)
    return false;
  auto a = found.as<double>(), b = wanted.as<double>();
  return std::abs(a - b) <= error || (std::isnan(a) && std::isnan(b));
}

std::optional<std::string> compare(const Case::Run &run,
                                   const std::vector<Tensor> &outputs) {
  for (auto [index, found, wanted, errors] :
       llvm::enumerate(outputs, run.wanted, run.errors)) {
    if (std::memcmp(found.data(), wanted.data(), wanted.byteSize()) == 0)
      continue;
    for (auto [at, error] : llvm::enumerate(errors.values<double>()))
      if (Scalar a = found.get(int64_t(at)), b = wanted.get(int64_t(at));
          !matches(a, b, error))
        return llvm::formatv(
            "output {0}, {1}: element {2} is {3}, not {4} within {5:e}", index,
            wanted.type().str(), at, a.str(), b.str(), error);
  }
  return std::nullopt;
}

} // namespace

std::string Case::str() const {
  Graph data;
  data.setMetadata("level", std::to_string(options.level));
  data.setMetadata("threads", std::to_string(options.threads));
  data.setMetadata("cpu", options.cpu);
  data.setMetadata("winograd", options.winograd ? "on" : "off");
  data.setMetadata("precision",
                   options.precision == Precision::BF16 ? "bf16" : "f32");
  for (auto [number, run] : llvm::enumerate(runs))
    for (auto [role, tensors] : {std::pair("input", &run.inputs),
                                 {"wanted", &run.wanted},
                                 {"error", &run.errors}})
      for (auto [index, tensor] : llvm::enumerate(*tensors))
        data.output(llvm::formatv("run{0}.{1}{2}", number, role, index),
                    data.constant(tensor));
  return "// RUN: rlx-random --replay %s\n\n" + graph.str() + "\n" +
         divider.str() + data.str();
}

Case Case::parse(std::string_view text) {
  auto [model, rest] = llvm::StringRef(text).split(divider);
  Graph data = Graph::parse(rest);
  std::map<std::string, std::string> flags = data.metadata();
  Case result{Graph::parse(model),
              {.level = unsigned(std::stoul(flags.at("level"))),
               .winograd = flags.at("winograd") == "on",
               .cpu = flags.at("cpu"),
               .threads = unsigned(std::stoul(flags.at("threads"))),
               .precision = flags.at("precision") == "bf16" ? Precision::BF16
                                                            : Precision::F32,
               .cache = false},
              {}};
  std::vector<Tensor> tensors = evaluate(data, {});
  llvm::ArrayRef<Tensor> left = tensors;
  auto take = [&](size_t count) {
    std::vector<Tensor> taken;
    llvm::append_range(taken, left.take_front(count));
    left = left.drop_front(taken.size());
    return taken;
  };
  size_t outputs = result.graph.outputs().size();
  while (!left.empty())
    result.runs.push_back(
        {take(result.graph.inputs().size()), take(outputs), take(outputs)});
  return result;
}

void Case::count(Share &share) const {
  for (const Run &run : runs)
    for (const Tensor &errors : run.errors) {
      share.all += errors.size();
      share.compared +=
          llvm::count_if(errors.values<double>(),
                         [](double error) { return !std::isinf(error); });
    }
}

std::optional<std::string> Case::findMismatch() const {
  Executable executable = compile(graph, options);
  for (auto [number, run] : llvm::enumerate(runs))
    for (Flush side : {Flush::End, Flush::Start})
      if (auto mismatch = compare(
              run, runGuarded(executable, run.inputs, run.wanted, side)))
        return llvm::formatv("run {0}, {1}", number, *mismatch);
  return std::nullopt;
}

} // namespace rlx::test
