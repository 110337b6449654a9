#ifndef RLX_FRONTEND_ONNX_DECODING_H
#define RLX_FRONTEND_ONNX_DECODING_H

namespace rlx {

/// How a caller that decodes wants a language model changed.
struct Decoding {
  /// Each cache that grows by a Concat becomes a buffer with room to spare,
  /// which its output may alias. The last input then tells how much of it is in
  /// use.
  bool inPlace = false;
  /// Those caches, and GroupQueryAttention's, hold f16.
  bool halfCaches = false;
  /// The output "logits" has only the last token's.
  bool lastLogits = false;
};

/// Its shape is [tokens in the cache, 0]. As a size, that is known before a
/// run.
constexpr const char *pastLengthInput = "rlx.past_length";

} // namespace rlx

#endif // RLX_FRONTEND_ONNX_DECODING_H
