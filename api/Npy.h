// NumPy's .npy format, versions 1 to 3.

#ifndef RLX_API_NPY_H
#define RLX_API_NPY_H

#include "rlx/Packed.h"

#include "llvm/ADT/StringRef.h"

namespace rlx {

constexpr llvm::StringLiteral npyMagic = "\x93NUMPY";

/// Takes either byte order and either element order.
Tensor parseNpy(llvm::StringRef bytes);

/// What goes before the tensor's own bytes. Throws if NumPy lacks its type.
std::string npyHeader(const Tensor &tensor);

/// The same for NumPy's strings of one width, in UTF-32 or in bytes. The second
/// gives the whole file.
PackedStrings parseNpyStrings(llvm::StringRef bytes);
std::string npyOfStrings(const PackedStrings &strings);

} // namespace rlx

#endif // RLX_API_NPY_H
