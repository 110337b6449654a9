#include "ir/Fail.h"
#include "tools/rlx/Inputs.h"
#include "tools/rlx/LoadedLibrary.h"

#include <chrono>
#include <cmath>

namespace rlx::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// The time spent warming up, as a share of the time spent measuring.
constexpr double warmUpShare = 0.1;

double millisecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start)
      .count();
}

/// The sorted milliseconds of as many calls as fill `seconds`, at least one.
std::vector<double> timeCalls(double seconds, llvm::function_ref<void()> call) {
  std::vector<double> times;
  Clock::time_point first = Clock::now();
  do {
    Clock::time_point start = Clock::now();
    call();
    times.push_back(millisecondsSince(start));
  } while (millisecondsSince(first) < seconds * 1000);
  llvm::sort(times);
  return times;
}

class Bench : public Command {
public:
  Bench()
      : Command("bench", "Measure a model's compile time and latency",
                "  rlx bench model.onnx --threads 1 --dim batch=8\n"
                "  rlx bench model.onnx image.npy --seconds 10 --json\n") {}

  void execute() override {
    if (!std::isfinite(seconds.getValue()) || seconds < 0)
      invalid("--seconds expects a finite number, 0 or more, found {0}",
              seconds.getValue());

    Clock::time_point start = Clock::now();
    double compileTime = 0;
    std::vector<double> times;
    withRunnable(model, pins, flags, [&](const auto &runnable) {
      compileTime = millisecondsSince(start);
      std::vector<Tensor> feed = inputs.load(runnable.inputs());
      Progress progress("measuring");
      std::vector<Tensor> outputs = runnable.run(feed);
      auto call = [&] { runnable.run(feed, outputs); };
      timeCalls(seconds * warmUpShare, call);
      times = timeCalls(seconds, call);
    });

    size_t runs = times.size();
    double median = (times[(runs - 1) / 2] + times[runs / 2]) / 2;
    const char *layout =
        json ? R"({{"compile_ms": {0:f3}, "median_ms": {1:f6}, )"
               R"("min_ms": {2:f6}, "p90_ms": {3:f6}, "runs": {4}})"
             : "compile_ms  {0:f1}\nmedian_ms   {1:f4}\nmin_ms      {2:f4}\n"
               "p90_ms      {3:f4}\nruns        {4}";
    llvm::outs() << llvm::formatv(layout, compileTime, median, times.front(),
                                  times[runs * 9 / 10], runs)
                 << "\n";
  }

private:
  ModelArgument model{*this};
  InputArguments inputs{*this};
  PinFlags pins{*this};
  RunFlags flags{*this, /*cachesByDefault=*/false};
  cl::opt<double> seconds{"seconds", cl::value_desc("S"), cl::init(2),
                          cl::desc("How long to measure (default: 2)"),
                          cl::sub(*this)};
  cl::opt<bool> json{"json", cl::desc("Print one JSON object"), cl::sub(*this)};
};

} // namespace

std::unique_ptr<Command> makeBench() { return std::make_unique<Bench>(); }

} // namespace rlx::cli
