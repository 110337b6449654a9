add_subdirectory(burn)
add_subdirectory(onnx)
