// Which instruction multiplies narrow numbers, for each CPU.

// RUN: split-file %s %t
// DEFINE: %{triple} = x86_64-linux-gnu
// DEFINE: %{cpu} = znver3
// DEFINE: %{options} = "target=%{triple} cpu=%{cpu} bf16=true"
// DEFINE: %{assembly} = rlx-opt --rlx-compile=%{options} | mlir-translate --mlir-to-llvmir | llc -mtriple=%{triple} -mcpu=%{cpu}

// vpmaddubsw saturates, so the weights must prove that it cannot.
// RUN: cat %t/quads.mlir | rlx-opt --rlx-pack=%{options} | FileCheck %s --check-prefix=SHORT -DSTEPS=2
// RUN: cat %t/pairs.mlir | rlx-opt --rlx-pack=%{options} | FileCheck %s --check-prefix=SHORT -DSTEPS=1
// RUN: cat %t/wide.mlir | rlx-opt --rlx-pack=%{options} | FileCheck %s --check-prefix=SHORT -DSTEPS=0
// SHORT: rlx.word_matmul {{.*}} bits 8 short [[STEPS]]
// RUN: cat %t/pairs.mlir | %{assembly} | FileCheck %s --check-prefix=PAIRS
// PAIRS: vpmaddubsw {{.*}}%ymm
// RUN: cat %t/wide.mlir | %{assembly} | FileCheck %s --check-prefix=WIDE --implicit-check-not=vpmaddubsw
// WIDE: vpmovsxbw {{.*}}%ymm
// WIDE: vpmaddwd {{.*}}%ymm
// RUN: cat %t/floats.mlir | rlx-opt --rlx-plan=%{options} | FileCheck %s --check-prefix=F32 --implicit-check-not=bf16
// F32: rlx.packed_matmul
// RUN: cat %t/nibbles.mlir | rlx-opt --rlx-plan=%{options} | FileCheck %s --check-prefix=NIBBLES
// NIBBLES: rlx.word_matmul {{.*}} bits 4 {{.*}} tensor<1x1x8xi32>

// REDEFINE: %{cpu} = znver5
// RUN: cat %t/wide.mlir | %{assembly} | FileCheck %s --check-prefix=VNNI -DREGISTER=zmm
// VNNI: vpdpbusd {{.*}}%[[REGISTER]]
// RUN: cat %t/floats.mlir | %{assembly} | FileCheck %s --check-prefix=BF16 --implicit-check-not=vfmadd
// RUN: cat %t/attention.mlir | %{assembly} | FileCheck %s --check-prefix=BF16
// BF16: vdpbf16ps {{.*}}%zmm

// REDEFINE: %{cpu} = alderlake
// RUN: cat %t/wide.mlir | %{assembly} | FileCheck %s --check-prefix=VNNI -DREGISTER=ymm

// REDEFINE: %{triple} = aarch64-linux-gnu
// REDEFINE: %{cpu} = neoverse-v1
// RUN: cat %t/wide.mlir | %{assembly} | FileCheck %s --check-prefix=I8MM
// I8MM: usdot
// REDEFINE: %{cpu} = neoverse-n1
// RUN: cat %t/wide.mlir | %{assembly} | FileCheck %s --check-prefix=DOTPROD --implicit-check-not=usdot
// DOTPROD: sdot

//--- quads.mlir
func.func @main(%x: tensor<8x8xui8>) -> tensor<8x1xi32> {
  %0 = rlx.constant dense<[32, 32, -32, -32, 32, 32, -32, -32]> : tensor<8xi8>
  %1 = rlx.reshape %0 : (tensor<8xi8>) -> tensor<8x1xi8>
  %2 = rlx.matmul %x, %1 : (tensor<8x8xui8>, tensor<8x1xi8>) -> tensor<8x1xi32>
  return %2 : tensor<8x1xi32>
}

//--- pairs.mlir
func.func @main(%x: tensor<8x8xui8>) -> tensor<8x1xi32> {
  %0 = rlx.constant dense<[64, 64, -64, -64, 1, 0, 0, 0]> : tensor<8xi8>
  %1 = rlx.reshape %0 : (tensor<8xi8>) -> tensor<8x1xi8>
  %2 = rlx.matmul %x, %1 : (tensor<8x8xui8>, tensor<8x1xi8>) -> tensor<8x1xi32>
  return %2 : tensor<8x1xi32>
}

//--- wide.mlir
func.func @main(%x: tensor<8x8xui8>) -> tensor<8x1xi32> {
  %0 = rlx.constant dense<[0, 0, -64, -65, 0, 0, 0, 0]> : tensor<8xi8>
  %1 = rlx.reshape %0 : (tensor<8xi8>) -> tensor<8x1xi8>
  %2 = rlx.matmul %x, %1 : (tensor<8x8xui8>, tensor<8x1xi8>) -> tensor<8x1xi32>
  return %2 : tensor<8x1xi32>
}

//--- nibbles.mlir
func.func @main(%x: tensor<1x8xf32>) -> tensor<1x1xf32> {
  %0 = rlx.constant dense<[1, 2, 3, 4, 5, 6, 7, -8]> : tensor<8xi4>
  %1 = rlx.cast %0 : (tensor<8xi4>) -> tensor<8xf32>
  %2 = rlx.reshape %1 : (tensor<8xf32>) -> tensor<8x1xf32>
  %3 = rlx.matmul %x, %2 : (tensor<1x8xf32>, tensor<8x1xf32>) -> tensor<1x1xf32>
  return %3 : tensor<1x1xf32>
}

//--- floats.mlir
!m = tensor<16x16xf32>
func.func @main(%x: !m, %w: !m) -> !m {
  %0 = rlx.matmul %x, %w : (!m, !m) -> !m
  return %0 : !m
}

//--- attention.mlir
!m = tensor<16x16xf32>
func.func @main(%x: !m) -> !m {
  %0 = rlx.attention %x, %x, %x scale(#rlx.scalar<float 0.25>) : (!m, !m, !m) -> !m
  return %0 : !m
}
