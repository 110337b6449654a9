// ONNX's messages for strings, sequences, maps and optionals.

#ifndef RLX_FRONTEND_ONNX_VALUEFILES_H
#define RLX_FRONTEND_ONNX_VALUEFILES_H

#include "builder/Compound.h"

namespace rlx {

/// Sets the tensors of `compound`'s ports. Nothing in the bytes tells which
/// message they are, so it does.
void parseOnnxValue(std::string_view bytes, const Compound &compound,
                    std::span<Tensor> tensors);
std::string serializeOnnxValue(const Compound &compound,
                               std::span<const Tensor> tensors);

} // namespace rlx

#endif // RLX_FRONTEND_ONNX_VALUEFILES_H
