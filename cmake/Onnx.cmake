# ONNX's messages, as the target onnx_proto.

if(RLX_CONDA_PREFIX)
  find_package(ONNX REQUIRED CONFIG)
  add_library(onnx_proto INTERFACE IMPORTED)
  target_link_libraries(onnx_proto INTERFACE ONNX::onnx_proto protobuf::libprotobuf)
else()
  find_package(Protobuf REQUIRED)
  find_package(ONNX REQUIRED CONFIG)
endif()
