#include "rlx/runtime.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <latch>
#include <thread>

namespace {

using Pool = std::unique_ptr<rlx_pool, decltype(&rlx_pool_destroy)>;
using Body = std::function<void(int64_t begin, int64_t end, int64_t worker)>;

Pool makePool(unsigned threads) {
  return {rlx_pool_create(threads), rlx_pool_destroy};
}

void launch(rlx_pool *pool, int64_t tasks, int64_t grain, Body body) {
  void *args[] = {&body};
  auto kernel = [](void *const *args, int64_t begin, int64_t end,
                   int64_t worker, int64_t) {
    (*static_cast<Body *>(args[0]))(begin, end, worker);
  };
  rlx_launch(pool, kernel, args, tasks, grain);
}

/// Whether each task runs once, on a worker that no other thread is using.
bool runsEachTaskOnce(rlx_pool *pool, unsigned threads, int64_t tasks,
                      int64_t grain) {
  std::vector<std::atomic<int>> visits(tasks), users(threads);
  std::atomic<bool> shared = false;
  launch(pool, tasks, grain, [&](int64_t begin, int64_t end, int64_t worker) {
    if (++users.at(worker) > 1)
      shared = true;
    for (int64_t task = begin; task < end; ++task)
      ++visits.at(task);
    --users[worker];
  });
  return !shared && std::count(visits.begin(), visits.end(), 1) == tasks;
}

TEST(Pool, RunsEachTaskOnce) {
  for (unsigned threads : {1, 2, 3, 8}) {
    Pool pool = makePool(threads);
    for (int64_t tasks : {0, 1, 2, 3, 7, 8, 9, 100, 10007})
      for (int64_t grain : {0, 1, 4, 1000})
        EXPECT_TRUE(runsEachTaskOnce(pool.get(), threads, tasks, grain))
            << threads << " threads, " << tasks << " tasks, grain " << grain;
  }
}

TEST(Pool, IsOptional) {
  EXPECT_EQ(makePool(0), nullptr);
  EXPECT_TRUE(runsEachTaskOnce(nullptr, 1, 100, 1));
  EXPECT_GE(rlx_available_cpus(), 1U);
}

TEST(Pool, WakesSleepingWorkers) {
  Pool pool = makePool(3);
  for (int round = 0; round < 3; ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    // No task ends before all three have begun.
    std::latch meeting(3);
    std::atomic<int> workers = 0;
    launch(pool.get(), 3, 1, [&](int64_t, int64_t, int64_t worker) {
      workers |= 1 << worker;
      meeting.arrive_and_wait();
    });
    EXPECT_EQ(workers, 0b111);
  }
}

TEST(Pool, ServesConcurrentCallers) {
  Pool pool = makePool(2);
  std::vector<std::jthread> callers(3);
  for (std::jthread &caller : callers)
    caller = std::jthread([&] {
      for (int64_t tasks = 0; tasks < 500; ++tasks)
        EXPECT_TRUE(runsEachTaskOnce(pool.get(), 2, tasks, 1));
    });
}

TEST(Pool, WorksInAForkedChild) {
  Pool pool = makePool(2);
  auto child = [&] {
    bool right = runsEachTaskOnce(pool.get(), 2, 1000, 1);
    pool.reset();
    _exit(right ? 0 : 1);
  };
  EXPECT_EXIT(child(), testing::ExitedWithCode(0), "");
}

TEST(Arena, OnlyGrows) {
  rlx_arena arena{};
  for (size_t size : {0, 100, 3 << 20}) {
    ASSERT_EQ(rlx_arena_reserve(&arena, size), 0);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(arena.data) % 4096, 0U);
    std::fill_n(static_cast<char *>(arena.data), size, 1);
  }
  ASSERT_EQ(rlx_arena_reserve(&arena, 10), 0);
  EXPECT_EQ(static_cast<char *>(arena.data)[(3 << 20) - 1], 1);
  EXPECT_EQ(rlx_arena_reserve(&arena, SIZE_MAX), -1);
  EXPECT_EQ(arena.data, nullptr);
}

} // namespace
