// Builds a small network, prints and walks it, optimizes it, and runs it.

#include <rlx/rlx.h>

#include <iostream>
#include <numeric>

namespace {

rlx::Graph buildNetwork() {
  rlx::Graph graph;
  rlx::Value image = graph.input(
      "image", {rlx::DType::F32, {rlx::Dim::symbol("batch"), 1, 4, 4}});
  rlx::Value ones = graph.full({rlx::DType::F32, {1, 1, 2, 2}}, 1);
  rlx::Value blurred = conv(image, ones / 4);
  graph.output("peaks", maxPool2d(relu(blurred - 8), {2, 2}, {1, 1}));
  return graph;
}

void listOps(const rlx::Graph &graph) {
  for (const rlx::Op &op : graph.ops()) {
    std::cout << op.name;
    for (const auto &[name, scalar] : op.scalars)
      std::cout << " " << name << "=" << scalar.str();
    for (const rlx::Value &result : op.results)
      std::cout << " -> " << result.type().str();
    std::cout << "\n";
  }
}

} // namespace

int main() try {
  rlx::Graph graph = buildNetwork();
  std::cout << graph.str();

  // Folds the division of the weights.
  rlx::runPipeline(graph, "rlx-optimize");
  listOps(graph);

  rlx::Executable executable = rlx::compile(graph);
  rlx::Tensor image(rlx::DType::F32, {1, 1, 4, 4});
  std::span pixels = image.values<float>();
  std::iota(pixels.begin(), pixels.end(), 0.0F);
  std::vector<rlx::Tensor> outputs = executable.run(std::array{image});

  std::cout << "peaks:";
  for (float peak : outputs[0].values<float>())
    std::cout << " " << peak;
  std::cout << "\n";
} catch (const std::exception &error) {
  std::cerr << "error: " << error.what() << "\n";
  return 1;
}
