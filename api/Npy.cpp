#include "api/Npy.h"

#include "ir/Fail.h"

#include "ir/NumpyCodes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/Regex.h"

using llvm::StringRef;

namespace rlx {
namespace {

static_assert(std::endian::native == std::endian::little);

/// The most that version 1 can hold; only structured types need more.
constexpr size_t maxHeaderSize = 65535;

/// Removes all that precedes the elements, and returns the dictionary in it.
StringRef takeHeader(StringRef &bytes) {
  if (!bytes.consume_front(npyMagic))
    invalid("not a .npy file: it does not start with NumPy's signature");
  if (bytes.size() < 6)
    invalid("the .npy file is cut short in its header");
  unsigned version = bytes.bytes_begin()[0];
  if (version < 1 || version > 3)
    unsupported(".npy version {0} is not supported; 1 to 3 are", version);
  size_t size = version == 1
                    ? llvm::support::endian::read16le(bytes.data() + 2)
                    : llvm::support::endian::read32le(bytes.data() + 2);
  bytes = bytes.drop_front(version == 1 ? 4 : 6);
  if (size > maxHeaderSize)
    invalid("the .npy header has {0} bytes; the limit is {1}", size,
            maxHeaderSize);
  if (size > bytes.size())
    invalid("the .npy file is cut short in its header");
  StringRef header = bytes.take_front(size);
  bytes = bytes.drop_front(size);
  return header;
}

/// The group that `pattern` captures in the value of `key`.
StringRef field(StringRef header, const std::string &key,
                const std::string &pattern) {
  llvm::SmallVector<StringRef> groups;
  if (!llvm::Regex("['\"]" + key + "['\"] *: *" + pattern)
           .match(header, &groups))
    invalid("the .npy header has no '{0}' of a plain array: {1}", key,
            header.trim().take_front(200));
  return groups[1];
}

std::vector<int64_t> parseShape(StringRef tuple) {
  std::vector<int64_t> shape;
  for (StringRef rest = tuple; !rest.trim().empty();) {
    auto [size, tail] = rest.split(',');
    // Python 2 wrote an L after a long integer.
    if (size.trim().rtrim('L').getAsInteger(10, shape.emplace_back()) ||
        shape.back() < 0)
      invalid("the .npy header has a bad shape: ({0})", tuple);
    rest = tail;
  }
  return shape;
}

/// Where an element is if the first axis varies fastest.
int64_t columnMajorPlace(int64_t position, llvm::ArrayRef<int64_t> shape) {
  int64_t place = 0;
  for (int64_t size : llvm::reverse(shape)) {
    place = place * size + position % size;
    position /= size;
  }
  return place;
}

void copyColumnMajor(StringRef source, const Tensor &tensor) {
  size_t width = byteSize(tensor.dtype());
  for (int64_t position = 0; position < tensor.size(); ++position)
    std::copy_n(source.begin() +
                    columnMajorPlace(position, tensor.shape()) * width,
                width, static_cast<char *>(tensor.data()) + position * width);
}

struct Layout {
  /// Removes the header from `bytes`.
  explicit Layout(StringRef &bytes) {
    StringRef header = takeHeader(bytes);
    code = field(header, "descr", "['\"]([^'\"]*)['\"]");
    isColumnMajor = field(header, "fortran_order", "(True|False)") == "True";
    shape = parseShape(field(header, "shape", "\\(([^)]*)\\)"));
  }

  void checkSize(StringRef bytes, uint64_t width, StringRef element) const {
    uint64_t expected = width;
    for (uint64_t size : shape)
      expected = llvm::SaturatingMultiply(expected, size);
    if (expected != bytes.size())
      invalid("the .npy file {0}: {1}{2} takes {3} bytes, found {4}",
              expected > bytes.size() ? "is cut short" : "is too long", element,
              str(Shape(shape.begin(), shape.end())), expected, bytes.size());
  }

  StringRef code;
  bool isColumnMajor;
  std::vector<int64_t> shape;
};

std::string headerFor(const std::string &code, llvm::ArrayRef<int64_t> shape) {
  std::string dictionary = llvm::formatv(
      "{{'descr': '{0}', 'fortran_order': False, 'shape': ({1}{2}), }", code,
      llvm::make_range(shape.begin(), shape.end()),
      shape.size() == 1 ? "," : "");

  // Version 1.0 and the size, then padding so that the elements are aligned.
  std::string header = npyMagic.str() + std::string{1, 0, 0, 0};
  size_t start = header.size();
  header += dictionary;
  header.resize(llvm::alignTo(header.size() + 1, 64), ' ');
  header.back() = '\n';
  llvm::support::endian::write16le(&header[start - 2], header.size() - start);
  return header;
}

} // namespace

Tensor parseNpy(StringRef bytes) {
  Layout layout(bytes);
  auto &[code, columnMajor, shape] = layout;
  std::optional<DType> dtype = dtypeFromNumpy(code.ltrim("<>|="));
  if (!dtype)
    unsupported("NumPy's element type '{0}' is not supported", code);
  uint64_t width = byteSize(*dtype);
  layout.checkSize(bytes, width, name(*dtype));

  Tensor tensor = Tensor::uninitialized(*dtype, std::move(shape));
  std::span data(static_cast<char *>(tensor.data()), bytes.size());
  if (columnMajor)
    copyColumnMajor(bytes, tensor);
  else
    llvm::copy(bytes, data.begin());
  if (code.starts_with(">"))
    for (size_t offset = 0; offset < data.size(); offset += width)
      std::ranges::reverse(data.subspan(offset, width));
  // NumPy takes any non-zero byte for true.
  if (dtype == DType::Bool)
    for (char &element : data)
      element = element ? 1 : 0;
  return tensor;
}

std::string npyHeader(const Tensor &tensor) {
  std::optional<std::string_view> code = toNumpy(tensor.dtype());
  if (!code)
    unsupported("NumPy has no element type {0}; use .pb", name(tensor.dtype()));
  return headerFor((byteSize(tensor.dtype()) == 1 ? "|" : "<") +
                       std::string(*code),
                   tensor.shape());
}

PackedStrings parseNpyStrings(StringRef bytes) {
  Layout layout(bytes);
  StringRef code = layout.code.ltrim("<>|=");
  bool isWide = code.consume_front("U");
  uint32_t length = 0;
  if ((!isWide && !code.consume_front("S")) || code.getAsInteger(10, length) ||
      length == 0)
    invalid("expected an array of str, found NumPy's type '{0}'; save it after "
            "astype(str)",
            layout.code);
  uint64_t width = uint64_t{length} * (isWide ? sizeof(llvm::UTF32) : 1);
  layout.checkSize(bytes, width, "string");
  auto order = layout.code.starts_with(">") ? llvm::endianness::big
                                            : llvm::endianness::little;
  std::vector<std::string> strings(bytes.size() / width);
  for (auto [position, string] : llvm::enumerate(strings)) {
    auto place = layout.isColumnMajor
                     ? columnMajorPlace(int64_t(position), layout.shape)
                     : position;
    StringRef own = bytes.substr(place * width, width);
    std::wstring points;
    for (size_t at = 0; isWide && at < width; at += sizeof(llvm::UTF32))
      points += llvm::support::endian::read<wchar_t>(own.data() + at, order);
    if (!llvm::convertWideToUTF8(points, string))
      invalid("string {0} is not Unicode", position);
    string = (isWide ? StringRef(string) : own).rtrim('\0').str();
  }
  return PackedStrings::from(layout.shape, std::vector<std::string_view>(
                                               strings.begin(), strings.end()));
}

std::string npyOfStrings(const PackedStrings &strings) {
  std::vector<std::wstring> all(strings.ends.size());
  size_t longest = 1;
  for (auto [position, points] : llvm::enumerate(all)) {
    if (!llvm::ConvertUTF8toWide(strings.get(int64_t(position)), points))
      unsupported("string {0} is not UTF-8; use .pb", position);
    longest = std::max(longest, points.size());
  }
  std::string file =
      headerFor("<U" + std::to_string(longest), strings.ends.shape());
  for (std::wstring points : all) {
    points.resize(longest);
    file.append(reinterpret_cast<char *>(points.data()),
                longest * sizeof(wchar_t));
  }
  return file;
}

} // namespace rlx
