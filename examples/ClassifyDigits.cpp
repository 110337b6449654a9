// Compiles the trained network in digits/ and classifies its held-out images.

#include <rlx/rlx.h>

#include <algorithm>
#include <chrono>
#include <iomanip>
#include <iostream>

namespace {

using Clock = std::chrono::steady_clock;

double millisecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start)
      .count();
}

void printPredictions(const rlx::Tensor &logits, const rlx::Tensor &labels) {
  int64_t images = logits.shape()[0], classes = logits.shape()[1], correct = 0;
  std::string expected, predicted;
  for (int64_t image = 0; image < images; ++image) {
    std::span row = logits.values<float>().subspan(image * classes, classes);
    int64_t digit = std::ranges::max_element(row) - row.begin();
    auto label = labels.get(image).as<int64_t>();
    expected += " " + std::to_string(label);
    predicted += " " + std::to_string(digit);
    correct += digit == label;
  }
  std::cout << "label:    " << expected << "\npredicted:" << predicted << "\n"
            << correct << " of " << images << " correct\n";
}

double medianLatency(const rlx::Executable &network,
                     std::span<const rlx::Tensor> inputs) {
  std::vector<rlx::Tensor> outputs = network.run(inputs);
  std::vector<double> times(1001);
  for (double &time : times) {
    Clock::time_point start = Clock::now();
    network.run(inputs, outputs);
    time = millisecondsSince(start);
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

} // namespace

int main(int argc, char **argv) try {
  if (argc != 2) {
    std::cerr << "usage: classify-digits examples/digits\n";
    return 1;
  }
  std::filesystem::path folder = argv[1];

  Clock::time_point start = Clock::now();
  rlx::Executable network =
      rlx::compile(rlx::loadGraph(folder / "digits.onnx"));
  double compileTime = millisecondsSince(start);

  std::array inputs{rlx::loadTensor(folder / "images.npy")};
  printPredictions(network.run(inputs)[0],
                   rlx::loadTensor(folder / "labels.npy"));
  std::cout << std::fixed << std::setprecision(3)
            << "compile time: " << compileTime << " ms\n"
            << "latency: " << medianLatency(network, inputs) << " ms for "
            << inputs[0].shape()[0] << " images\n";
} catch (const std::exception &error) {
  std::cerr << "error: " << error.what() << "\n";
  return 1;
}
