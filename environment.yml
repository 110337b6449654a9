# Builds rlx without Debian's packages; see docs/install.md.
name: rlx
channels: [conda-forge]
dependencies:
  - clangxx 22.1.*
  - lld 22.1.*
  - llvmdev 22.1.*
  - mlir 22.1.*
  - libonnx
  - nlohmann_json
  - zlib
  - zstd
  # A library for either processor needs its libc's headers.
  - sysroot_linux-64 2.28.*
  - sysroot_linux-aarch64 2.28.*
  - cmake
  - ninja
  - git
  - python >=3.11
  - pip
