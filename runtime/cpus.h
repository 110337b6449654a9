#ifndef RLX_RUNTIME_CPUS_H
#define RLX_RUNTIME_CPUS_H

// NOLINTBEGIN(readability-identifier-naming)
#ifdef __cplusplus
extern "C" {
#endif

/// `cpus`, lowered to the CPU quotas of the control groups that the file
/// `membership` lists, and of their ancestors. Their folders are in `mounts`.
long long rlx_limit_cpus(long long cpus, const char *membership,
                         const char *mounts);

#ifdef __cplusplus
}
#endif
// NOLINTEND(readability-identifier-naming)

#endif // RLX_RUNTIME_CPUS_H
