#include "python/Bindings.h"
#include "rlx/ModelFile.h"
#include "rlx/Transforms.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

using namespace nanobind::literals;

namespace rlx::python {
namespace {

SharedGraph changedCopy(const SharedGraph &original, auto change) {
  return SharedGraph(original.with([&](const Graph &graph) {
    Graph copy = graph.clone();
    change(copy);
    return copy;
  }));
}

void bindPort(nb::module_ &module) {
  nb::class_<Port>(module, "Port")
      .def_prop_ro("name", [](const Port &port) { return toStr(port.name); })
      .def_prop_ro("element_type",
                   [](const Port &port) { return toOnnx(port.type.dtype); })
      .def_prop_ro("shape",
                   [](const Port &port) {
                     nb::list shape;
                     for (const Dim &size : port.type.shape)
                       if (size.isConstant())
                         shape.append(size.value());
                       else
                         shape.append(toStr(size.str()));
                     return shape;
                   })
      .def_prop_ro("symbols",
                   [](const Port &port) {
                     nb::set symbols;
                     for (const Dim &size : port.type.shape)
                       for (const std::string &symbol : size.symbols())
                         symbols.add(toStr(symbol));
                     return symbols;
                   })
      .def_ro("has_default", &Port::hasDefault)
      .def("__repr__", [](const Port &port) {
        return toStr(port.name + ": " + port.type.str());
      });
}

} // namespace

void bindGraph(nb::module_ &module) {
  bindPort(module);
  using Self = const SharedGraph &;
  using Path = const std::filesystem::path &;
  using Weights = const std::optional<std::filesystem::path> &;
  using Outputs = const std::vector<uint64_t> &;
  nb::class_<SharedGraph>(module, "Graph")
      // This overload comes first, as bytes would also pass for a path.
      .def_static(
          "load",
          [](const nb::bytes &model, Weights weights, Outputs outputs) {
            std::string_view bytes(model.c_str(), model.size());
            Compiling compiling;
            return SharedGraph(loadGraphFromBytes(
                bytes, "<bytes>", {weights.value_or(""), outputs}));
          },
          "source"_a, nb::kw_only(), "weights"_a = nb::none(),
          "outputs"_a = nb::tuple())
      .def_static(
          "load",
          [](Path path, Weights weights, Outputs outputs) {
            return SharedGraph(
                loadGraph(path, {weights.value_or(""), outputs}));
          },
          "source"_a, nb::kw_only(), "weights"_a = nb::none(),
          "outputs"_a = nb::tuple(), nb::call_guard<Compiling>())
      .def(
          "save",
          [](Self self, Path path, bool withWeights) {
            self.with([&](const Graph &graph) {
              saveGraph(graph, path, {withWeights});
            });
          },
          "path"_a, nb::kw_only(), "with_weights"_a = true)
      .def("hash", [](Self self) { return self.with(hashGraph); })
      .def("__str__",
           [](Self self) { return toStr(self.with(std::mem_fn(&Graph::str))); })
      .def_prop_ro(
          "inputs",
          [](Self self) { return self.with(std::mem_fn(&Graph::inputs)); })
      .def_prop_ro(
          "outputs",
          [](Self self) { return self.with(std::mem_fn(&Graph::outputs)); })
      .def_prop_ro("metadata",
                   [](Self self) {
                     nb::dict metadata;
                     for (const auto &[key, value] :
                          self.with(std::mem_fn(&Graph::metadata)))
                       metadata[toStr(key)] = toStr(value);
                     return metadata;
                   })
      .def(
          "run_passes",
          [](Self self, const std::string &pipeline) {
            return changedCopy(
                self, [&](Graph &graph) { runPipeline(graph, pipeline); });
          },
          "pipeline"_a)
      .def(
          "optimize",
          [](Self self, unsigned level) {
            return changedCopy(self,
                               [&](Graph &graph) { optimize(graph, {level}); });
          },
          "level"_a = 2)
      .def(
          "pin",
          [](Self self, const std::map<std::string, int64_t> &dims) {
            return changedCopy(self,
                               [&](Graph &graph) { pinDims(graph, dims); });
          },
          "dims"_a);
}

} // namespace rlx::python
