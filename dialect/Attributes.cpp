// The text form of the dialect's attributes.

#include "dialect/Model.h"
#include "ir/DimTerms.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

#include "dialect/Enums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "dialect/Attributes.cpp.inc"

namespace rlx {
namespace {

/// Recursive descent over sums, products and calls. It reports the first error
/// to the parser, and gives zeros from then on.
class DimParser {
public:
  explicit DimParser(mlir::AsmParser &parser) : parser(parser) {}

  mlir::ParseResult parseList(mlir::AsmParser::Delimiter delimiter,
                              Shape &dims) {
    return parser.parseCommaSeparatedList(
        delimiter, [&]() -> mlir::ParseResult {
          llvm::SMLoc place = parser.getCurrentLocation();
          try {
            dims.push_back(sum());
          } catch (const Error &error) {
            if (ok)
              return parser.emitError(place, error.what());
          }
          return mlir::success(ok);
        });
  }

private:
  Dim sum() {
    Dim value = product();
    while (ok) {
      if (succeeded(parser.parseOptionalPlus()))
        value = value + product();
      else if (succeeded(parser.parseOptionalMinus()))
        value = value - product();
      else
        break;
    }
    return value;
  }

  Dim product() {
    Dim value = primary();
    while (ok) {
      if (succeeded(parser.parseOptionalStar()))
        value = value * primary();
      else if (succeeded(parser.parseOptionalSlash()))
        value = value / primary();
      else
        break;
    }
    return value;
  }

  Dim primary() {
    bool negative = succeeded(parser.parseOptionalMinus());
    llvm::APInt number;
    if (mlir::OptionalParseResult result = parser.parseOptionalInteger(number);
        result.has_value()) {
      number = number.zext(std::max(65U, number.getBitWidth()));
      if (negative)
        number.negate();
      if (failed(*result) || !number.isSignedIntN(64))
        return fail("the size does not fit in 64 bits");
      return number.getSExtValue();
    }
    Dim value = nameOrGroup();
    return negative ? -value : value;
  }

  Dim nameOrGroup() {
    std::string name;
    bool named = succeeded(parser.parseOptionalKeywordOrString(&name));
    if (failed(parser.parseOptionalLParen()))
      return named ? Dim::symbol(name) : fail("expected a size");
    auto combine = name == "min"         ? min
                   : name == "max"       ? max
                   : name == "broadcast" ? broadcast
                                         : nullptr;
    if (named && !combine)
      return fail("expected min, max or broadcast before '('");
    if (++depth > maxDepth)
      return fail("the size is nested too deeply");
    Dim value = sum();
    while (ok && combine && succeeded(parser.parseOptionalComma()))
      value = combine(value, sum());
    --depth;
    ok = ok && succeeded(parser.parseRParen());
    return value;
  }

  Dim fail(const char *message) {
    if (std::exchange(ok, false))
      parser.emitError(parser.getCurrentLocation(), message);
    return 0;
  }

  static constexpr int maxDepth = 200;
  mlir::AsmParser &parser;
  int depth = 0;
  bool ok = true;
};

void printDims(mlir::AsmPrinter &printer, const Shape &dims) {
  auto spell = [](const std::string &name) {
    if (!name.empty() && !llvm::isDigit(name[0]) && name != "true" &&
        name != "false" &&
        llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; }))
      return name;
    std::string quoted = "\"";
    llvm::raw_string_ostream stream(quoted);
    llvm::printEscapedString(name, stream);
    return quoted + "\"";
  };
  llvm::interleaveComma(dims, printer,
                        [&](const Dim &dim) { printer << print(dim, spell); });
}

using Spellings = llvm::ArrayRef<const char *>;

/// Parses one of `spellings`, and gives its position as an enumerator.
template <typename Enum>
std::optional<Enum> parseChoice(mlir::AsmParser &parser, Spellings spellings) {
  for (auto [index, spelling] : llvm::enumerate(spellings))
    if (succeeded(parser.parseOptionalKeyword(spelling)))
      return static_cast<Enum>(index);
  parser.emitError(parser.getCurrentLocation(), "expected one of: ")
      << llvm::join(spellings, ", ");
  return std::nullopt;
}

/// In the order of ScalarKind.
constexpr const char *scalarKinds[] = {"float", "int", "uint", "bool"};

/// Decimal where that gives the same bits back, and hexadecimal bits otherwise.
mlir::ParseResult parseScalarBits(mlir::AsmParser &parser, ScalarKind kind,
                                  uint64_t &bits) {
  llvm::SMLoc place = parser.getCurrentLocation();
  if (kind == ScalarKind::Float) {
    llvm::APFloat value(0.0);
    if (parser.parseFloat(llvm::APFloat::IEEEdouble(), value))
      return mlir::failure();
    bits = value.bitcastToAPInt().getZExtValue();
    return mlir::success();
  }
  llvm::APInt value;
  if (parser.parseInteger(value))
    return mlir::failure();
  if (value.getBitWidth() == 1) // `true` and `false`
    value = value.zext(2);
  bool fits = kind == ScalarKind::Int
                  ? value.isSignedIntN(64)
                  : value.isNonNegative() &&
                        value.isIntN(kind == ScalarKind::Bool ? 1 : 64);
  if (!fits)
    return parser.emitError(place, "the value is out of range for ")
           << scalarKinds[static_cast<int>(kind)];
  bits = value.sextOrTrunc(64).getZExtValue();
  return mlir::success();
}

} // namespace

void RlxDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialect/Attributes.cpp.inc"
      >();
}

mlir::Attribute ScalarAttr::parse(mlir::AsmParser &parser, mlir::Type) {
  if (parser.parseLess())
    return {};
  auto kind = parseChoice<ScalarKind>(parser, scalarKinds);
  uint64_t bits = 0;
  if (!kind || parseScalarBits(parser, *kind, bits) || parser.parseGreater())
    return {};
  return get(parser.getContext(), Scalar::fromBits(*kind, bits));
}

void ScalarAttr::print(mlir::AsmPrinter &printer) const {
  Scalar value = getValue();
  printer << '<' << scalarKinds[static_cast<int>(value.kind())] << ' ';
  if (value.kind() == ScalarKind::Float)
    printer.printFloat(llvm::APFloat(llvm::APFloat::IEEEdouble(),
                                     llvm::APInt(64, value.bits())));
  else if (value.kind() == ScalarKind::Bool)
    printer << (value.bits() ? "true" : "false");
  else if (value.kind() == ScalarKind::Int)
    printer << static_cast<int64_t>(value.bits());
  else
    printer << value.bits();
  printer << '>';
}

mlir::Attribute DimsAttr::parse(mlir::AsmParser &parser, mlir::Type) {
  Shape dims;
  if (DimParser(parser).parseList(mlir::AsmParser::Delimiter::LessGreater,
                                  dims))
    return {};
  return get(parser.getContext(), dims);
}

void DimsAttr::print(mlir::AsmPrinter &printer) const {
  printer << '<';
  printDims(printer, getValue());
  printer << '>';
}

/// `<kernel [3, 3], strides [2, 2], dilations [..], before [..], after [..]>`,
/// where all but the kernel are left out if they change nothing.
mlir::Attribute WindowAttr::parse(mlir::AsmParser &parser, mlir::Type) {
  static constexpr const char *fields[] = {"kernel", "strides", "dilations",
                                           "before", "after"};
  std::array<std::optional<Shape>, std::size(fields)> lists;
  llvm::SMLoc place = parser.getCurrentLocation();
  auto parseField = [&]() -> mlir::ParseResult {
    auto field = parseChoice<size_t>(parser, fields);
    if (!field)
      return mlir::failure();
    if (lists[*field])
      return parser.emitError(place, "the window has two lists of ")
             << fields[*field];
    return DimParser(parser).parseList(mlir::AsmParser::Delimiter::Square,
                                       lists[*field].emplace());
  };
  if (parser.parseCommaSeparatedList(mlir::AsmParser::Delimiter::LessGreater,
                                     parseField))
    return {};
  Shape kernel = lists[0].value_or(Shape());
  Shape ones(kernel.size(), 1), zeros(kernel.size(), 0);
  Shape strides = lists[1].value_or(ones), dilations = lists[2].value_or(ones);
  if (!isStatic(kernel) || !isStatic(strides) || !isStatic(dilations)) {
    parser.emitError(place, "only the padding of a window may be symbolic");
    return {};
  }
  return get(parser.getContext(),
             Window{staticSizes(kernel), staticSizes(strides),
                    staticSizes(dilations), lists[3].value_or(zeros),
                    lists[4].value_or(zeros)});
}

void WindowAttr::print(mlir::AsmPrinter &printer) const {
  Window window = getValue();
  auto field = [&](const char *label, const auto &list,
                   std::optional<Dim> usual) {
    Shape dims(list.begin(), list.end());
    if (usual && dims == Shape(window.rank(), *usual))
      return;
    printer << label << " [";
    printDims(printer, dims);
    printer << ']';
  };
  field("<kernel", window.kernel, std::nullopt);
  field(", strides", window.strides, 1);
  field(", dilations", window.dilations, 1);
  field(", before", window.padBefore, 0);
  field(", after", window.padAfter, 0);
  printer << '>';
}

llvm::hash_code hash_value(const Window &value) {
  return llvm::hash_combine(llvm::hash_combine_range(value.kernel),
                            llvm::hash_combine_range(value.strides),
                            llvm::hash_combine_range(value.dilations),
                            value.padBefore, value.padAfter);
}

} // namespace rlx
