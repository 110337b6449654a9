#include "tools/rlx/Inputs.h"

#include "api/CompoundFile.h"
#include "ir/Fail.h"
#include "tools/rlx/Summary.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

#include <random>

using llvm::StringRef;
using llvm::sys::fs::exists;

namespace rlx::cli {
namespace {

/// What messages call a port, and what the model does with it.
struct Role {
  const char *noun, *verb;
};

std::string describe(const std::vector<Port> &ports) {
  std::vector<std::string> parts;
  for (const Compound &each : groupPorts(ports))
    if (!each.port.hasDefault)
      parts.push_back("'" + each.port.name + "' " + describeType(each));
  return parts.empty() ? "no inputs" : llvm::join(parts, ", ");
}

/// The compound that NAME=FILE names, or nothing for a bare FILE. Both parts
/// may hold equals signs, so the reading whose file exists wins.
std::optional<size_t> namedPort(StringRef argument,
                                const std::vector<Port> &ports, Role role) {
  std::optional<size_t> withoutFile;
  for (auto [index, each] : llvm::enumerate(groupPorts(ports))) {
    StringRef file = argument;
    if (!file.consume_front(each.port.name + "="))
      continue;
    if (exists(file))
      return index;
    withoutFile = index;
  }
  if (exists(argument))
    return std::nullopt;
  if (auto [name, file] = argument.split('='); !withoutFile && !file.empty())
    invalid("there is no {0} '{1}' and no file '{2}'; the model {3} {4}",
            role.noun, name, argument, role.verb, describe(ports));
  return withoutFile;
}

/// Null for the ports that no file is left for.
std::vector<Tensor> readFiles(llvm::ArrayRef<std::string> arguments,
                              const std::vector<Port> &ports, Role role) {
  std::vector<Tensor> tensors(ports.size());
  std::vector<Compound> compounds = groupPorts(ports);
  std::vector<std::string> unnamed;
  for (const std::string &argument : arguments) {
    std::optional<size_t> index = namedPort(argument, ports, role);
    if (!index) {
      unnamed.push_back(argument);
      continue;
    }
    const Compound &named = compounds[*index];
    if (tensors[named.first])
      invalid("{0} '{1}' is given twice", role.noun, named.port.name);
    loadCompound(argument.substr(named.port.name.size() + 1), named, tensors);
  }

  auto next = unnamed.begin();
  for (const Compound &each : compounds)
    if (!tensors[each.first] && !each.port.hasDefault && next != unnamed.end())
      loadCompound(*next++, each, tensors);
  if (next != unnamed.end())
    invalid("no {0} is left for '{1}'; the model {2} {3}", role.noun, *next,
            role.verb, describe(ports));
  return tensors;
}

std::vector<Tensor> readInputs(llvm::ArrayRef<std::string> arguments,
                               const std::vector<Port> &ports) {
  std::vector<Tensor> tensors = readFiles(arguments, ports, {"input", "takes"});
  for (const Compound &each : groupPorts(ports))
    if (!tensors[each.first] && each.kind == Compound::Optional)
      pack(each, {}, tensors);
    else if (!tensors[each.first] && !each.port.hasDefault)
      invalid("no file for input '{0}'; the model takes {1}", each.port.name,
              describe(ports));
  return tensors;
}

int64_t withSymbolsOfOne(const Dim &dim) {
  std::map<std::string, Dim> ones;
  for (const std::string &symbol : dim.symbols())
    ones[symbol] = 1;
  return dim.substitute(ones).value();
}

/// Masks hide nothing, integers index even a table of two rows, and floats have
/// a root and a logarithm. With ones, the parts of a compound fit together.
Tensor makeUp(const Port &port, bool isPart, std::mt19937 &random) {
  std::vector<int64_t> shape(port.type.shape.size());
  llvm::transform(port.type.shape, shape.begin(), withSymbolsOfOne);
  Tensor tensor(port.type.dtype, shape);
  bool isMask = tensor.dtype() == DType::Bool ||
                StringRef(port.name).contains_insensitive("mask");
  for (int64_t position = 0; position < tensor.size(); ++position) {
    if (isMask || isPart)
      tensor.set(position, 1);
    else if (isFloat(tensor.dtype()))
      tensor.set(position, static_cast<double>(random() % 4096 + 1) / 4096);
    else
      tensor.set(position, random() % 2);
  }
  return tensor;
}

std::vector<Tensor> makeUpInputs(const std::vector<Port> &ports) {
  std::mt19937 random;
  std::vector<Tensor> tensors(ports.size());
  std::vector<Port> madeUp;
  for (const Compound &each : groupPorts(ports))
    for (size_t i = each.first; i < each.end() && !each.port.hasDefault; ++i) {
      tensors[i] = makeUp(ports[i], each.kind != Compound::Numbers, random);
      madeUp.push_back({ports[i].name, tensors[i].type()});
    }
  if (!madeUp.empty())
    llvm::errs() << "rlx: note: no input files; using seeded values for "
                 << describe(madeUp) << "\n";
  return tensors;
}

} // namespace

InputArguments::InputArguments(Command &command)
    : arguments(cl::Positional, cl::desc("[[NAME=]FILE...]"),
                cl::sub(command)) {}

std::vector<Tensor> InputArguments::load(const std::vector<Port> &ports) const {
  return arguments.empty() ? makeUpInputs(ports) : readInputs(arguments, ports);
}

std::vector<Tensor> readExpected(llvm::ArrayRef<std::string> arguments,
                                 const std::vector<Port> &ports) {
  return readFiles(arguments, ports, {"output", "gives"});
}

} // namespace rlx::cli
