#include "tools/rlx/Summary.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <cmath>

namespace rlx::cli {
namespace {

/// A tensor up to this size is printed whole; a larger one, only its start.
constexpr int64_t smallTensorSize = 64;
constexpr int64_t previewSize = 8;

} // namespace

std::string format(Scalar value) {
  if (value.kind() != ScalarKind::Float)
    return value.str();
  auto number = value.as<double>();
  if (std::isnan(number))
    return "nan";
  return llvm::formatv("{0}", llvm::format("%g", number));
}

static void printStatistics(const Tensor &tensor) {
  double low = NAN, high = NAN, sum = 0;
  int64_t nans = 0;
  for (int64_t position = 0; position < tensor.size(); ++position) {
    auto value = tensor.get(position).as<double>();
    low = std::fmin(low, value);
    high = std::fmax(high, value);
    if (std::isnan(value))
      ++nans;
    else
      sum += value;
  }
  llvm::outs() << "  min " << format(low) << ", max " << format(high)
               << ", mean "
               << format(sum / static_cast<double>(tensor.size() - nans));
  if (nans)
    llvm::outs() << ", apart from " << nans << " NaN";
  llvm::outs() << "\n";
}

std::string describeType(const Compound &compound) {
  if (compound.kind == Compound::Numbers)
    return compound.port.type.str();
  return compound.kind == Compound::Strings
             ? "string" + str(compound.port.type.shape)
             : compound.typeName();
}

/// A string is quoted, with no character in it that a terminal would obey.
static std::string elementOf(const Datum &tensor, int64_t position) {
  if (tensor.kind == Datum::Numbers)
    return format(tensor.tensor.get(position));
  return llvm::formatv(
      "{0}", llvm::json::Value(llvm::json::fixUTF8(tensor.strings[position])));
}

static void printMaps(const std::string &name, const Datum &keys,
                      const Datum &values) {
  int64_t width = keys.tensor.size();
  bool isOne = values.tensor.shape().size() == 1;
  int64_t rows = isOne ? 1 : values.tensor.shape()[0];
  llvm::outs() << llvm::formatv("{0}: {1} map(s) of {2} entries\n", name, rows,
                                width);
  for (int64_t row = 0; row < std::min(rows, previewSize); ++row) {
    llvm::outs() << "  {";
    for (int64_t i = 0; i < std::min(width, previewSize); ++i)
      llvm::outs() << (i ? ", " : "") << elementOf(keys, i) << ": "
                   << elementOf(values, row * width + i);
    llvm::outs() << (width > previewSize ? ", ...}\n" : "}\n");
  }
}

static void printTensor(const std::string &name, const Datum &datum) {
  const Tensor &tensor = datum.tensor;
  bool whole = tensor.size() <= smallTensorSize;
  bool isNumbers = datum.kind == Datum::Numbers;
  llvm::outs() << name << ": "
               << (isNumbers ? tensor.type().str()
                             : "string" + str(tensor.type().shape))
               << " = [";
  for (int64_t i = 0; i < (whole ? tensor.size() : previewSize); ++i)
    llvm::outs() << (i ? ", " : "") << elementOf(datum, i);
  llvm::outs() << (whole ? "]\n" : ", ...]\n");
  if (!whole && isNumbers)
    printStatistics(tensor);
}

void printSummary(const std::string &name, const Datum &datum) {
  if (datum.kind == Datum::Nothing) {
    llvm::outs() << name << ": none\n";
  } else if (datum.kind == Datum::Map) {
    printMaps(name, datum.items[0], datum.items[1]);
  } else if (datum.kind == Datum::Sequence) {
    llvm::outs() << name << ": " << datum.items.size() << " tensor(s)\n";
    for (auto [index, item] :
         llvm::enumerate(llvm::ArrayRef(datum.items).take_front(previewSize)))
      printTensor("  " + std::to_string(index), item);
  } else {
    printTensor(name, datum);
  }
}

} // namespace rlx::cli
