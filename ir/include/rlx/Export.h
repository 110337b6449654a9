#ifndef RLX_EXPORT_H
#define RLX_EXPORT_H

/// Marks a class or a function that the shared library offers.
#define RLX_EXPORT __attribute__((visibility("default")))

#endif // RLX_EXPORT_H
