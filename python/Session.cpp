#include "api/CachedOnly.h"
#include "api/Devices.h"
#include "api/Engine.h"
#include "api/ModelSource.h"
#include "ir/Limits.h"
#include "python/Interruptions.h"
#include "rlx/Transforms.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/SaveAndRestore.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

using namespace nanobind::literals;

namespace rlx::python {
namespace {

using Stop = detail::Engine::Stop;
using Dims = std::map<std::string, int64_t>;

/// Finds ports by name. A dict reuses the hash that Python keeps in a string.
class PortIndex {
public:
  PortIndex(const char *role, const std::vector<Port> &ports)
      : all(groupPorts(ports)), role(role) {
    for (auto [i, each] : llvm::enumerate(all))
      positions[toStr(each.port.name)] = i;
  }

  const Compound &operator[](nb::handle name) const {
    if (PyObject *found = PyDict_GetItem(positions.ptr(), name.ptr()))
      return all[PyLong_AsSize_t(found)];
    invalid("the model has no {0} {1}; it has {2}", role,
            nb::repr(name).c_str(), nb::repr(positions.keys()).c_str());
  }

  /// Each one's type in ONNX's words, and a port with its name and its shape.
  nb::list describe() const {
    nb::list pairs;
    for (const Compound &each : all) {
      const Compound &held =
          each.kind == Compound::Optional ? each.parts[1] : each;
      Port port{each.port.name, held.port.type, each.port.hasDefault};
      if (held.kind == Compound::Sequence || held.kind == Compound::Map)
        port.type.shape.clear();
      pairs.append(nb::make_tuple(each.typeName(onnxName), port));
    }
    return pairs;
  }

  const std::vector<Compound> all;

private:
  const char *role;
  nb::dict positions;
};

/// The base of InferenceSession, so that `run` meets no Python code.
class Session {
public:
  Session(nb::handle model, const Dims &dims, unsigned level, unsigned threads,
          bool winograd, bool bf16, bool cache, bool ort,
          const std::string &dataFolder, bool keepMemory, bool cachedOnly,
          const std::array<bool, 3> &decoding, bool f16,
          const std::string &device)
      : cachedOnly(cachedOnly),
        executable(open(model, dims, dataFolder,
                        {decoding[0], decoding[1], decoding[2]},
                        {.level = level,
                         .winograd = winograd,
                         .threads = threads,
                         .precision = bf16  ? Precision::BF16
                                      : f16 ? Precision::F16
                                            : Precision::F32,
                         .cache = cache,
                         .fallback = ort ? Fallback::Ort : Fallback::None,
                         .keepMemory = keepMemory,
                         .device = device})),
        device(device), inputIndex("input", executable.inputs()),
        outputIndex("output", executable.outputs()) {}

  std::shared_ptr<Trace> startTrace() {
    return detail::Engine::of(executable).trace = std::make_shared<Trace>();
  }

  std::pair<uint64_t, uint64_t> submissions() const {
    WithoutGil unlocked;
    return detail::Engine::of(executable).submissions();
  }

  nb::list notices() const {
    nb::list sentences;
    for (const std::string &notice : executable.notices())
      sentences.append(toStr(notice));
    return sentences;
  }

  std::vector<Port> inputPorts() const { return executable.inputs(); }
  nb::list inputArguments() const { return inputIndex.describe(); }
  nb::list outputArguments() const { return outputIndex.describe(); }
  std::set<std::string> dimsPinned() const { return pinned; }

  std::map<std::string, std::filesystem::path> dataFiles() const {
    return detail::Engine::of(executable).dataFiles;
  }

  nb::dict metadata() const {
    nb::dict entries;
    for (const auto &[key, value] : texts)
      entries[toStr(key)] = toStr(value);
    return entries;
  }

  nb::list run(nb::handle names, nb::handle feed, nb::handle options) const {
    std::vector<const Compound *> wanted = chooseOutputs(names);
    Inputs inputs = readInputs(feed);
    std::vector<Tensor> outputs;
    Interruptions(options).around(
        [&](Stop stop) { outputs = complete(inputs.tensors, {}, stop); });
    nb::list arrays;
    if (wanted.empty())
      for (const Compound &each : outputIndex.all)
        arrays.append(each.kind == Compound::Numbers
                          ? toArray(std::move(outputs[each.first]))
                          : toOutput(each, outputs));
    for (const Compound *each : wanted)
      arrays.append(toOutput(*each, outputs));
    return arrays;
  }

  /// Writes each output into the array that `targets` has under its name, or
  /// into a new one where that is None, or for the device's memory, True.
  /// Returns the arrays in `targets`' order.
  nb::list runInto(const nb::dict &targets, nb::handle feed,
                   nb::handle options) const {
    Inputs inputs = readInputs(feed);
    std::vector<Tensor> outputs(executable.outputs().size());
    std::set<size_t> onDevice;
    auto isNew = [](nb::handle array) {
      return array.is_none() || array.is(Py_True);
    };
    for (auto [name, array] : targets) {
      const Compound &each = outputIndex[name];
      if (!array.is_none() && each.kind != Compound::Numbers)
        invalid("output \"{0}\" is {1}, which cannot be bound to memory",
                each.port.name, each.typeName(onnxName));
      if (!isNew(array))
        outputs[each.first] = toOutput(array, each.port);
      else if (!array.is_none())
        onDevice.insert(each.first);
    }
    Interruptions(options).around([&](Stop stop) {
      outputs = complete(inputs.tensors, outputs, stop, onDevice);
    });
    nb::list arrays;
    for (auto [name, array] : targets)
      arrays.append(isNew(array) ? toOutput(outputIndex[name], outputs)
                                 : nb::borrow(array));
    return arrays;
  }

  /// Whether it raises NotCachedError where it would compile.
  std::atomic<bool> cachedOnly;

private:
  struct Inputs {
    llvm::SmallVector<Tensor, 4> tensors;
    llvm::SmallVector<nb::object, 4> holders;
  };

  Executable open(nb::handle model, const Dims &dims,
                  const std::string &dataFolder, Decoding decoding,
                  const CompileOptions &options) {
    llvm::SaveAndRestore effort(isCachedOnly, cachedOnly.load());
    auto pin = [&](Graph &graph) {
      texts.merge(graph.metadata());
      Dims known;
      for (const Port &port : graph.inputs())
        for (const Dim &size : port.type.shape)
          for (const std::string &symbol : size.symbols())
            if (dims.contains(symbol))
              known[*pinned.insert(symbol).first] = dims.at(symbol);
      pinDims(graph, known);
    };
    if (nb::isinstance<SharedGraph>(model))
      return nb::cast<const SharedGraph &>(model).with([&](const Graph &graph) {
        Graph copy = graph.clone();
        pin(copy);
        return compile(copy, options);
      });
    ModelSource source{
        .name = "<bytes>", .dataFolder = dataFolder, .decoding = decoding};
    if (nb::bytes bytes; nb::try_cast(model, bytes))
      source.bytes.emplace(bytes.c_str(), bytes.size());
    else if (std::filesystem::path path; nb::try_cast(model, path))
      source.name = path;
    else
      throw nb::type_error("the model should be a path, bytes or a Graph");
    Compiling compiling;
    return compilePinned(source, pin, options);
  }

  /// Runs into `outputs`, with new tensors for the null ones.
  std::vector<Tensor> complete(std::span<const Tensor> inputs,
                               std::vector<Tensor> outputs, Stop stop,
                               const std::set<size_t> &onDevice = {}) const {
    detail::Engine &engine = detail::Engine::of(executable);
    llvm::SaveAndRestore effort(isCachedOnly, cachedOnly.load());
    auto isGiven = [](const Tensor &output) { return bool(output); };
    auto place = [&](size_t index, std::span<const int64_t> shape) {
      const Port &port = engine.outputs[index];
      if (onDevice.contains(index))
        outputs[index] = Device::named(device).value().allocate(
            port.type.dtype, {shape.begin(), shape.end()});
      else if (!outputs[index])
        outputs[index] = Tensor::uninitialized(port.type.dtype,
                                               {shape.begin(), shape.end()});
      detail::Engine::checkOutput(port, outputs[index], shape);
      return outputs[index].data();
    };
    return reportingOutOfMemory([&] {
      if (llvm::none_of(outputs, isGiven) && onDevice.empty())
        return engine.run(inputs, stop);
      if (llvm::all_of(outputs, isGiven))
        engine.run(inputs, outputs, stop);
      else
        engine.runPlacing(inputs, place, stop);
      return outputs;
    });
  }

  /// Empty means all.
  std::vector<const Compound *> chooseOutputs(nb::handle names) const {
    if (nb::isinstance<nb::str>(names))
      throw nb::type_error("output_names is a list of names, or None");
    std::vector<const Compound *> wanted;
    if (!names.is_none())
      for (nb::handle name : names)
        wanted.push_back(&outputIndex[name]);
    return wanted;
  }

  Inputs readInputs(nb::handle feed) const {
    const std::vector<Port> &ports = executable.inputs();
    Inputs inputs;
    inputs.tensors.resize(ports.size());
    // Tokenizers return mappings that are not dicts.
    nb::object entries = nb::isinstance<nb::dict>(feed)
                             ? nb::borrow(feed)
                             : nb::handle(nb::dict().type())(feed);
    for (auto [name, value] : nb::borrow<nb::dict>(entries))
      toInputs(value, inputIndex[name], inputs.tensors, inputs.holders);
    for (const Compound &each : inputIndex.all)
      if (each.kind != Compound::Numbers && !inputs.tensors[each.first])
        pack(each, {}, inputs.tensors);
    return inputs;
  }

  std::map<std::string, std::string> texts;
  std::set<std::string> pinned;
  Executable executable;
  std::string device;
  PortIndex inputIndex, outputIndex;
};

nb::list closeTrace(Trace &trace) {
  std::vector<Trace::Event> events;
  {
    WithoutGil unlocked;
    events = trace.close();
  }
  nb::list rows;
  for (const Trace::Event &event : events) {
    using std::chrono::nanoseconds;
    rows.append(nb::make_tuple(
        toStr(event.node), toStr(event.ops),
        nanoseconds(event.start.time_since_epoch()).count(),
        nanoseconds(event.end.time_since_epoch()).count(), event.thread));
  }
  return rows;
}

/// `values` has each array beside the number of its ONNX type.
nb::bytes replacing(const nb::bytes &model, const nb::dict &values) {
  std::map<std::string, Tensor> tensors;
  std::vector<nb::object> holders;
  for (auto [name, pair] : values) {
    Port port{nb::cast<std::string>(name),
              {dtypeFromOnnx(nb::cast<int>(pair[1])).value()}};
    tensors[port.name] = toInput(pair[0], port, holders.emplace_back());
  }
  std::string suffix =
      replacingInitializers({model.c_str(), model.size()}, tensors);
  return nb::bytes(suffix.data(), suffix.size());
}

} // namespace

void bindSession(nb::module_ &module) {
  nb::class_<Trace>(module, "Trace").def("close", closeTrace);
  module.def("replacing_initializers", replacing);
  nb::class_<Session>(module, "Session")
      .def(nb::init<nb::handle, const Dims &, unsigned, unsigned, bool, bool,
                    bool, bool, const std::string &, bool, bool,
                    const std::array<bool, 3> &, bool, const std::string &>(),
           "model"_a, "dims"_a, "level"_a, "threads"_a, "winograd"_a, "bf16"_a,
           "cache"_a, "ort"_a, "data_folder"_a = "", "keep_memory"_a = true,
           "cached_only"_a = false, "decoding"_a = std::array<bool, 3>{},
           "f16"_a = false, "device"_a = "cpu")
      .def("_submissions", &Session::submissions)
      .def("_set_cached_only",
           [](Session &self, bool is) { self.cachedOnly = is; })
      .def("_start_trace", &Session::startTrace)
      .def_prop_ro("_inputs", &Session::inputPorts)
      .def_prop_ro("_input_arguments", &Session::inputArguments)
      .def_prop_ro("_output_arguments", &Session::outputArguments)
      .def_prop_ro("_metadata", &Session::metadata)
      .def_prop_ro("_pinned", &Session::dimsPinned)
      .def_prop_ro("_data_files", &Session::dataFiles)
      .def("_notices", &Session::notices)
      .def("run", &Session::run, "output_names"_a.none(), "input_feed"_a,
           "run_options"_a = nb::none(),
           "Returns the named outputs, or all of them for None.")
      .def("_run_into", &Session::runInto, "targets"_a, "input_feed"_a,
           "run_options"_a.none());
}

} // namespace rlx::python
