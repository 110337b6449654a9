# The packages whose headers put code into every build of rlx.
if(RLX_CONDA_PREFIX)
  set(RLX_COMPILED_IN llvmdev mlir libonnx libprotobuf libabseil nlohmann_json
    libre2-11 libutf8proc libvulkan-headers)
  set(RLX_ZSTD_PACKAGE zstd-static)
else()
  set(RLX_COMPILED_IN llvm-22-dev libmlir-22-dev libonnx-dev libprotobuf-dev nlohmann-json3-dev
    libre2-dev libutf8proc-dev libvulkan-dev)
  set(RLX_ZSTD_PACKAGE libzstd-dev)
endif()

# A conda package's licences stay where it was unpacked.
function(rlx_install_conda_notices package)
  file(GLOB record ${RLX_CONDA_PREFIX}/conda-meta/${package}-[0-9]*.json)
  file(READ ${record} text)
  string(JSON folder GET "${text}" extracted_package_dir)
  file(GLOB_RECURSE licences ${folder}/info/licenses/*)
  foreach(licence IN LISTS licences)
    cmake_path(GET licence FILENAME name)
    install(FILES ${licence} RENAME ${package}.${name} ${ARGN})
  endforeach()
endfunction()

# rlx_install_notices(PACKAGES ... OPTIONS ...): installs each Debian package's
# copyright file, and the common licences that it refers to, and the licence of
# ONNX Runtime's header if the build has that. The options are those of
# install(FILES).
function(rlx_install_notices)
  cmake_parse_arguments(ARG "" "" "PACKAGES;OPTIONS" ${ARGN})
  foreach(package IN LISTS ARG_PACKAGES)
    if(RLX_CONDA_PREFIX)
      rlx_install_conda_notices(${package} ${ARG_OPTIONS})
      continue()
    endif()
    set(copyright /usr/share/doc/${package}/copyright)
    install(FILES ${copyright} RENAME ${package}.copyright ${ARG_OPTIONS})
    # Without the file rlx still builds, and only installing it fails.
    if(EXISTS ${copyright})
      file(READ ${copyright} text)
      string(REGEX MATCHALL "/usr/share/common-licenses/[-.A-Za-z0-9]*[A-Za-z0-9]"
        licences "${text}")
      foreach(licence IN LISTS licences)
        cmake_path(GET licence FILENAME name)
        file(REAL_PATH ${licence} licence)
        install(FILES ${licence} RENAME ${name} ${ARG_OPTIONS})
      endforeach()
    endif()
  endforeach()
  if(RLX_ORT_INCLUDE_DIR)
    find_file(RLX_ORT_LICENSE LICENSE PATHS ${RLX_ORT_INCLUDE_DIR} ${RLX_ORT_INCLUDE_DIR}/..
      NO_DEFAULT_PATH REQUIRED DOC "ONNX Runtime's licence, for the packages")
    install(FILES ${RLX_ORT_LICENSE} RENAME onnxruntime.copyright ${ARG_OPTIONS})
  endif()
endfunction()
