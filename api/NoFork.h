#ifndef RLX_API_NOFORK_H
#define RLX_API_NOFORK_H

namespace rlx {

/// While one lives, a fork by another thread waits. A child would never get a
/// lock that was held at the time, so code that takes locks has one, and a
/// run's kernels, which take none, do not. They nest.
class NoFork {
public:
  NoFork();
  NoFork(const NoFork &) = delete;
  ~NoFork();

  /// Differs in a forked child, and costs less than getpid.
  static unsigned generation();
  /// The provider has a copy of this class, and is called while one of ours
  /// lives. Once it is loaded, this makes a fork wait for ours before its own.
  static void closeFirst();
  /// Waits for those that live, and stops each other thread at its next one. A
  /// process that is about to exit can then destroy what the compiler uses.
  static void stopOthers();
};

} // namespace rlx

#endif // RLX_API_NOFORK_H
