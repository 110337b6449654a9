// Each step from a residual block to machine code.

// DEFINE: %{cpu} = znver3
// DEFINE: %{layout} = rlx-opt %s --rlx-channels-last
// DEFINE: %{kernels} = %{layout} --rlx-im2col --rlx-pack=cpu=%{cpu} --rlx-fuse
// DEFINE: %{vectors} = %{kernels} --rlx-plan-memory --rlx-generate-kernels=cpu=%{cpu}
// DEFINE: %{assembly} = rlx-opt %s --rlx-compile=cpu=%{cpu} | mlir-translate --mlir-to-llvmir | llc -mtriple=x86_64 -mcpu=%{cpu}

// RUN: %{layout} | FileCheck %s --check-prefix=LAYOUT --implicit-check-not=rlx.permute
// RUN: %{layout} --rlx-im2col | FileCheck %s --check-prefix=MATMUL --implicit-check-not=rlx.conv
// RUN: %{kernels} | FileCheck %s --check-prefix=KERNEL
// RUN: %{vectors} | FileCheck %s --check-prefix=AVX2 --implicit-check-not='vector<16xf32>'
// RUN: %{assembly} | FileCheck %s --check-prefix=YMM
// REDEFINE: %{cpu} = skylake-avx512
// RUN: %{vectors} | FileCheck %s --check-prefix=AVX512
// RUN: %{assembly} | FileCheck %s --check-prefix=ZMM

// The layout changes once on the way in, and once on the way out.
// LAYOUT: rlx.permute %arg0 [0, 2, 3, 1]
// LAYOUT: rlx.conv {{.*}} {channels_last}
// LAYOUT: rlx.conv {{.*}} {channels_last}
// LAYOUT: rlx.permute %arg0 [0, 2, 3, 1]
// LAYOUT: rlx.permute {{.*}} [0, 3, 1, 2]

// MATMUL: %[[FIRST:.*]] = rlx.im2col {{.*}} -> tensor<196x576xf32>
// MATMUL: rlx.matmul %[[FIRST]], {{.*}} -> tensor<196x64xf32>
// MATMUL: %[[SECOND:.*]] = rlx.im2col
// MATMUL: rlx.matmul %[[SECOND]],

// The patches live inside a kernel, whose only stored result is the image.
// KERNEL: rlx.im2col
// KERNEL-NOT: rlx.yield
// KERNEL: rlx.packed_matmul
// KERNEL-NOT: rlx.yield
// KERNEL: rlx.maximum_scalar
// KERNEL-NEXT: rlx.yield {{.*}} : tensor<1x14x14x64xf32>
// KERNEL: rlx.im2col
// KERNEL-NOT: rlx.yield
// KERNEL: rlx.packed_matmul
// KERNEL-NOT: rlx.yield
// KERNEL: rlx.add
// KERNEL-NEXT: rlx.maximum_scalar

// The sums of a tile are carried in registers, of which there are 16 or 32.
// AVX2: :{{8|9|1[0-4]}} = scf.for {{.*}} iter_args
// AVX2: vector.fma {{.*}} : vector<8xf32>
// AVX512: :{{1[6-9]|2[0-9]|30}} = scf.for {{.*}} iter_args
// AVX512: vector.fma {{.*}} : vector<16xf32>

// YMM: vfmadd{{.*}}ps {{.*}}%ymm
// ZMM: vfmadd{{.*}}ps {{.*}}%zmm

!image = tensor<1x64x14x14xf32>
!filters = tensor<64x64x3x3xf32>

func.func @main(%x: !image) -> !image {
  %w = rlx.constant dense<0.5> : !filters
  %0 = rlx.conv %x, %w groups 1 window<kernel [3, 3], before [1, 1], after [1, 1]> : (!image, !filters) -> !image
  %1 = rlx.maximum_scalar %0 rhs(#rlx.scalar<float 0.0>) : (!image) -> !image
  %2 = rlx.conv %1, %w groups 1 window<kernel [3, 3], before [1, 1], after [1, 1]> : (!image, !filters) -> !image
  %3 = rlx.add %2, %x : (!image, !image) -> !image
  %4 = rlx.maximum_scalar %3 rhs(#rlx.scalar<float 0.0>) : (!image) -> !image
  return %4 : !image
}
