#include "api/Session.h"

#include "ir/Limits.h"

namespace rlx {

namespace {

/// Calls a Placer from the runtime.
struct Placing {
  static rlx_buffer call(void *self, size_t index, const rlx_tensor *output) {
    auto &placing = *static_cast<Placing *>(self);
    try {
      void *data = placing.place(index, {output->shape, output->rank});
      // An empty tensor may have no address.
      return {output->bytes ? data : self, output->bytes};
    } catch (...) {
      // Nothing may throw through C, or through generated code.
      placing.failure = std::current_exception();
      return {};
    }
  }

  Session::Placer place;
  std::exception_ptr failure;
};

} // namespace

Session::Session(unsigned threads, bool keepsMemory,
                 const std::optional<Device> &device)
    : keepsMemory(keepsMemory), device(device) {
  if (device)
    stream = device->startStream();
  session.options.threads = threads;
}

void Session::trimMemory() {
  // Touching new memory costs little beside so many runs. An arena doubles as
  // it grows, so it may be twice what its own largest call needed.
  constexpr unsigned patience = 4;
  constexpr size_t slack = 3, leastFreedBytes = 8 << 20;
  bool isOversized =
      session.is_planned &&
      session.arena.size > slack * size_t(session.sizes[0]) + leastFreedBytes;
  oversizedCalls = isOversized ? oversizedCalls + 1 : 0;
  if (keepsMemory && oversizedCalls < patience)
    return;
  for (rlx_arena &buffer : std::span(session.buffers, session.buffer_count))
    rlx_release(&session.options, &buffer);
  rlx_release(&session.options, &session.arena);
  outputMemory.clear();
  if (stream)
    rlx_stream_trim(stream.get());
}

/// Returns false if `given` has an input that the program does not read.
bool Session::take(Tensors given) {
  const std::vector<Port> &ports = loaded->interface.inputs;
  tensors = given;
  inputViews.clear();
  for (auto [i, port] : llvm::enumerate(ports)) {
    const Tensor *tensor = i < given.size() && given[i] ? &given[i] : nullptr;
    if (port.hasDefault && tensor)
      return false;
    // One that is missing has no type that could fit.
    if (!port.hasDefault)
      inputViews.push_back(
          tensor ? rlx_tensor{toOnnx(tensor->dtype()), tensor->shape().size(),
                              tensor->shape().data(), tensor->data(),
                              tensor->byteSize()}
                 : rlx_tensor{});
  }
  return given.size() <= ports.size();
}

bool Session::resume(Tensors given) {
  return loaded && take(given) &&
         (rlx_session_is_planned(&session, inputViews.data()) ||
          (loaded->betsLate &&
           !rlx_session_plan(&session, inputViews.data()).kind));
}

const Condition *Session::plan(std::shared_ptr<const LoadedProgram> next,
                               Tensors given) {
  if (next != loaded) {
    outputViews.resize(next->interface.outputs.size());
    loaded = nullptr;
    if (!rlx_session_load(&session, &next->description))
      exhausted("out of memory");
    loaded = std::move(next);
  }
  take(given);
  return check(rlx_session_plan(&session, inputViews.data()));
}

std::vector<std::vector<int64_t>> Session::outputShapes() {
  rlx_session_describe(&session, inputViews.data(), outputViews.data());
  std::vector<std::vector<int64_t>> shapes;
  shapes.reserve(outputViews.size());
  for (const rlx_tensor &output : outputViews)
    shapes.emplace_back(output.shape, output.shape + output.rank);
  return shapes;
}

const Condition *Session::run(Launcher launcher, std::vector<Tensor> &results) {
  results.resize(outputViews.size());
  outputMemory.resize(outputViews.size());
  auto place = [&](size_t index, std::span<const int64_t> shape) {
    results[index] =
        outputMemory[index].make(loaded->interface.outputs[index].type.dtype,
                                 {shape.begin(), shape.end()});
    return results[index].data();
  };
  return runPlacing(launcher, place, /*placesAnew=*/true);
}

void Session::copyOut(Tensors results, Placer place) const {
  for (auto [index, result] : llvm::enumerate(results)) {
    void *to = place(index, result.shape());
    if (device && device->holds(to))
      device->write(to, result.data(), result.byteSize());
    else
      std::copy_n(static_cast<char *>(result.data()), result.byteSize(),
                  static_cast<char *>(to));
  }
}

const Condition *Session::runAnywhere(Launcher launcher, Placer place) {
  std::vector<Tensor> own;
  if (loaded->betsLate) {
    const Condition *guard = run(launcher, own);
    if (!guard)
      copyOut(own, place);
    return guard;
  }
  std::vector<void *> targets;
  auto placeSafely = [&](size_t index, std::span<const int64_t> shape) {
    void *data = place(index, shape);
    if (!rlx_spoils_inputs(&loaded->description, inputViews.data(), index, data,
                           outputViews[index].bytes))
      return data;
    targets.push_back(data);
    own.push_back(
        Tensor::uninitialized(loaded->interface.outputs[index].type.dtype,
                              {shape.begin(), shape.end()}));
    return own.back().data();
  };
  const Condition *guard = runPlacing(launcher, placeSafely);
  if (!guard)
    copyOut(own, [&](size_t i, auto) { return targets[i]; });
  return guard;
}

const Condition *Session::runInto(Launcher launcher, Tensors results) {
  auto place = [&](size_t index, std::span<const int64_t> shape) {
    detail::Engine::checkOutput(loaded->interface.outputs[index],
                                results[index], shape);
    return results[index].data();
  };
  auto aliasesInput = [&](const Tensor &result) {
    return result && rlx_overlaps(result.data(), result.byteSize(),
                                  inputViews.data(), inputViews.size());
  };
  // After a lost bet, the next variant needs the inputs as they were.
  if (loaded->betsLate && llvm::any_of(results, aliasesInput))
    return runAnywhere(launcher, place);
  try {
    return runPlacing(launcher, place);
  } catch (const Error &) {
    // The results may have the shapes of another variant's.
    if (std::vector<Tensor> own; loaded->betsLate)
      if (const Condition *guard = run(launcher, own))
        return guard;
    throw;
  }
}

const Condition *Session::runPlacing(Launcher launcher, Placer place,
                                     bool placesAnew) {
  Placing placing{place};
  rlx_request request{.inputs = inputViews.data(),
                      .outputs = outputViews.data(),
                      .weights = loaded->placedWeights.table(),
                      .launch = launcher.launch,
                      .pool = launcher.pool,
                      .place = Placing::call,
                      .host = &placing,
                      .places_anew = placesAnew,
                      .nonce = {launcher.nonce[0], launcher.nonce[1]},
                      .stopped = launcher.stopped,
                      .run_on_device = rlx_stream_run,
                      .stream = stream.get()};
  rlx_fault fault = rlx_session_run(&session, &request);
  if (launcher.stopped && *launcher.stopped)
    invalid("the run was stopped");
  if (placing.failure)
    std::rethrow_exception(placing.failure);
  return check(fault);
}

std::map<std::string, Dim> Session::allSymbols() const {
  std::map<std::string, Dim> values;
  for (auto [i, symbol] : llvm::enumerate(loaded->symbols))
    values.emplace(symbol.name, session.symbols[i]);
  for (auto [i, name] : llvm::enumerate(loaded->dataSymbols))
    values.emplace(name, session.symbols[loaded->symbols.size() + i]);
  return values;
}

const Condition *Session::check(rlx_fault fault) const {
  switch (fault.kind) {
  case RLX_FAULT_NONE:
    break;
  case RLX_FAULT_INPUT_TYPE:
  case RLX_FAULT_INPUT_RANK:
  case RLX_FAULT_INPUT_SIZE:
    refuseInput(fault);
  case RLX_FAULT_OUTPUT_OVERLAP:
    invalid("output \"{0}\" overlaps an input or another output",
            loaded->interface.outputs[fault.index].name);
  case RLX_FAULT_GUARD:
    return &loaded->guards[fault.index];
  case RLX_FAULT_INPUT_ELEMENTS:
  case RLX_FAULT_TOO_LARGE:
    exhausted("out of memory: these inputs make a tensor that is too large to "
              "address");
  case RLX_FAULT_NO_ARENA:
    exhausted("out of memory: these inputs need {0} bytes of work space",
              fault.bytes);
  case RLX_FAULT_NO_BUFFER:
    exhausted("out of memory for a tensor whose size depends on data");
  case RLX_FAULT_DEVICE:
    exhausted("{0}", +streamState()->error.message);
  case RLX_FAULT_INPUT_BYTES:
  case RLX_FAULT_INPUT_ADDRESS:
  case RLX_FAULT_OUTPUT_UNPLACED:
  case RLX_FAULT_OUTPUT_BYTES:
  case RLX_FAULT_OUTPUT_ADDRESS:
    internalError("a Tensor's memory does not hold its elements");
  }
  return nullptr;
}

void Session::refuseInput(rlx_fault fault) const {
  size_t number = loaded->description.input_numbers[fault.index];
  const std::vector<Port> &ports = loaded->interface.inputs;
  const Port &port = ports[number];
  if (number >= tensors.size() || !tensors[number])
    invalid("input \"{0}\" is missing", port.name);
  const Tensor &tensor = tensors[number];
  if (fault.kind == RLX_FAULT_INPUT_SIZE)
    for (auto [i, symbol] : llvm::enumerate(loaded->symbols))
      if (port.type.shape[fault.axis].symbolName() == symbol.name)
        invalid("the symbol \"{0}\" is {1} in input \"{2}\", but {3} in input "
                "\"{4}\"",
                symbol.name, session.symbols[i], ports[symbol.input].name,
                tensor.shape()[fault.axis], port.name);
  invalid("input \"{0}\" should be {1}, but is {2}", port.name, port.type.str(),
          tensor.type().str());
}

void refuse(Condition guard, const std::map<std::string, Dim> &values) {
  guard.lhs = guard.rhs = 0;
  try {
    guard = guard.substitute(values);
  } catch (const Error &) {
    // The sizes overflow, or divide by zero.
    invalid("{0}", guard.subject);
  }
  invalid("{0}", guard.message());
}

} // namespace rlx
