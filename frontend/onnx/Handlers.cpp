#include "frontend/onnx/NodeOrder.h"
#include "frontend/onnx/Walker.h"

#include "llvm/ADT/StringMap.h"

using namespace rlx;
using namespace rlx::importer;

const Handler *importer::findHandler(const onnx::NodeProto &node) {
  static const llvm::StringMap<Handler> handlers = [] {
    llvm::StringMap<Handler> all;
    for (auto family : {activationHandlers,
                        attentionHandlers,
                        microsoftHandlers,
                        poolHandlers,
                        recurrentHandlers,
                        resizeHandlers,
                        samplingHandlers,
                        signalHandlers,
                        transposedWindowHandlers,
                        elementwiseHandlers,
                        indexingHandlers,
                        layerHandlers,
                        normHandlers,
                        reductionHandlers,
                        shapeHandlers,
                        sourceHandlers,
                        castHandlers,
                        einsumHandlers,
                        lossHandlers,
                        optimizerHandlers,
                        preprocessingHandlers,
                        quantizationHandlers,
                        randomHandlers,
                        runningHandlers,
                        scatterHandlers,
                        selectionHandlers,
                        matMulNBitsHandlers,
                        linearAttentionHandlers,
                        retiredHandlers,
                        rotaryHandlers,
                        expertHandlers,
                        groupQueryAttentionHandlers,
                        microsoftAttentionHandlers,
                        microsoftQuantizationHandlers})
      for (const Handler &handler : family())
        all.try_emplace(handler.op, handler);
    return all;
  }();
  auto found = handlers.find(qualifiedOp(node));
  return found == handlers.end() ? nullptr : &found->second;
}

const CallHandler *importer::findCallHandler(const onnx::NodeProto &node) {
  static const llvm::StringMap<CallHandler> handlers = [] {
    llvm::StringMap<CallHandler> all;
    for (auto family :
         {controlHandlers, encoderHandlers, flexAttentionHandlers,
          linearModelHandlers, mapHandlers, nGramHandlers, sequenceHandlers,
          supportVectorHandlers, textHandlers, treeHandlers})
      for (const CallHandler &handler : family())
        all.try_emplace(handler.op, handler);
    return all;
  }();
  auto found = handlers.find(qualifiedOp(node));
  return found == handlers.end() ? nullptr : &found->second;
}
