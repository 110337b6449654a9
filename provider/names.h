// The provider's names in ONNX Runtime, for C and C++.

#ifndef RLX_PROVIDER_NAMES_H
#define RLX_PROVIDER_NAMES_H

#define RLX_PROVIDER_NAME "RlxExecutionProvider"
/// Its options are the session's config entries that start so.
#define RLX_PROVIDER_PREFIX "ep.rlxexecutionprovider."
/// ONNX Runtime 1.23 is the first to take plugins.
#define RLX_PROVIDER_API 23
/// With "0", ONNX Runtime's idle threads leave the CPUs to rlx's.
#define RLX_SPINNING_ENTRY "session.intra_op.allow_spinning"

#endif // RLX_PROVIDER_NAMES_H
