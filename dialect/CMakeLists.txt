rlx_tablegen(rlx_dialect_generated Ops.td
  Dialect.h.inc -gen-dialect-decls
  Dialect.cpp.inc -gen-dialect-defs
  Attributes.h.inc "-gen-attrdef-decls -attrdefs-dialect=rlx"
  Attributes.cpp.inc "-gen-attrdef-defs -attrdefs-dialect=rlx"
  Enums.cpp.inc -gen-enum-defs
  Ops.h.inc -gen-op-decls
  Ops.cpp.inc -gen-op-defs)
rlx_tablegen(rlx_interfaces_generated Base.td
  Interfaces.h.inc -gen-op-interface-decls
  Interfaces.cpp.inc -gen-op-interface-defs)
rlx_tablegen(rlx_anchor_generated Anchor.td
  Anchor.h.inc -gen-op-interface-decls
  Anchor.cpp.inc -gen-op-interface-defs)
add_dependencies(rlx_dialect_generated rlx_interfaces_generated rlx_anchor_generated)

rlx_precompile(rlx_precompiled <dialect/Ops.h>
  <mlir/IR/IRMapping.h> <mlir/IR/PatternMatch.h> <mlir/Pass/Pass.h>
  <mlir/Pass/PassManager.h> <llvm/ADT/TypeSwitch.h>)
target_link_libraries(rlx_precompiled PRIVATE rlx_ir MLIR)
add_dependencies(rlx_precompiled rlx_dialect_generated)

rlx_library(rlx_dialect
  SOURCES
    Attributes.cpp
    BaseOps.cpp
    Bodies.cpp
    Builder.cpp
    Conditions.cpp
    ControlOps.cpp
    Dialect.cpp
    ElementwiseOps.cpp
    Kernels.cpp
    Model.cpp
    ModuleOps.cpp
    QuantizeOps.cpp
    SerialOps.cpp
    TabularOps.cpp
    TargetOps.cpp
    Types.cpp
    Views.cpp
    Weights.cpp
    WinogradForm.cpp
    saved/Bytecode.cpp
    saved/Canonical.cpp
    saved/Checksum.cpp
    saved/Extent.cpp
    saved/JsonReader.cpp
    saved/JsonView.cpp
    saved/JsonWriter.cpp
    saved/Safetensors.cpp
    saved/Text.cpp
    saved/Version.cpp
  USES rlx_ir)
rlx_uses_mlir(rlx_dialect)
find_package(nlohmann_json 3.11 REQUIRED)
target_link_libraries(rlx_dialect PUBLIC nlohmann_json::nlohmann_json)
# The generated op definitions and the JSON library are bulky and cold.
if(NOT CMAKE_CXX_FLAGS_RELEASE MATCHES -O0)
  set_source_files_properties(Dialect.cpp saved/JsonView.cpp saved/JsonWriter.cpp
    PROPERTIES COMPILE_OPTIONS -O1)
endif()
add_subdirectory(evaluator)
