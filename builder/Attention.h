#ifndef RLX_BUILDER_ATTENTION_H
#define RLX_BUILDER_ATTENTION_H

#include "rlx/Graph.h"

namespace rlx {

/// softmax(query * transpose(key) * scale + bias) * value. The operands have
/// one rank, and their leading axes of size 1 stretch. `bias` may be null. With
/// `zeroNan`, a row that the bias hides altogether gives zeros.
Value attention(Value query, Value key, Value value, Value bias, double scale,
                bool zeroNan = false);

/// What rlx.span_attention does. `bias` and `sinks` may be null.
Value spanAttention(Value query, Value key, Value value, Value bias,
                    Value spans, Value sinks, double scale, double cap,
                    bool zeroNan);

} // namespace rlx

#endif // RLX_BUILDER_ATTENTION_H
