# What `cmake --install` and CPack deliver. The wheel is in python/.

set_target_properties(rlx-opt PROPERTIES INSTALL_RPATH $ORIGIN/${RLX_BIN_TO_LIB})
set_target_properties(rlx rlx-opt rlx_shared rlx_dialect_shared PROPERTIES
  INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS rlx rlx-opt)
install(TARGETS rlx_shared EXPORT rlxTargets)
install(TARGETS rlx_dialect_shared EXPORT rlxDialectTargets)
foreach(folder IN LISTS RLX_PUBLIC_INCLUDE_DIRS)
  install(DIRECTORY ${folder}/ TYPE INCLUDE)
endforeach()
install(FILES runtime/include/rlx/library.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rlx)

set(headers ${CMAKE_INSTALL_INCLUDEDIR}/rlx-dialect)
install(FILES dialect/Builder.h dialect/Conditions.h dialect/Model.h dialect/Ops.h
  dialect/Types.h dialect/Weights.h DESTINATION ${headers}/dialect)
foreach(name Anchor Attributes Dialect Interfaces Ops)
  install(FILES ${PROJECT_BINARY_DIR}/dialect/${name}.h.inc DESTINATION ${headers}/dialect)
endforeach()
install(FILES ir/Fail.h DESTINATION ${headers}/ir)
install(FILES passes/ModelPass.h DESTINATION ${headers}/passes)

include(CMakePackageConfigHelpers)
set(config ${CMAKE_INSTALL_LIBDIR}/cmake/rlx)
configure_file(cmake/rlxConfig.cmake.in package/rlxConfig.cmake @ONLY)
write_basic_package_version_file(package/rlxConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${config})
install(EXPORT rlxTargets NAMESPACE rlx:: DESTINATION ${config})
install(EXPORT rlxDialectTargets NAMESPACE rlx:: DESTINATION ${config})

rlx_install_notices(PACKAGES ${RLX_COMPILED_IN}
  OPTIONS DESTINATION ${CMAKE_INSTALL_DOCDIR}/notices)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "CPU compiler for ONNX models")
set(CPACK_PACKAGE_DESCRIPTION "The rlx and rlx-opt commands, and the C++ libraries with their headers.")
set(CPACK_PACKAGE_CONTACT "The rlx project" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps can miss this one, as llvm-22-dev owns a path to the library too.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libllvm22)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# A linker for `rlx compile -o model.so`, and the headers that rlx::dialect includes.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | c-compiler, libc6-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libmlir-22-dev, llvm-22-dev, mlir-22-tools")
include(CPack)
