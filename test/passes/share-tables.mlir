// RUN: rlx-opt %s --rlx-share-tables | FileCheck %s

!table = tensor<256x64xf32>
!turned = tensor<64x256xf32>
!panels = tensor<16x64x16xf32>
!rows = tensor<3x64xf32>

// CHECK-LABEL: @tied
// CHECK: %[[PANELS:.*]] = rlx.pack
// CHECK: %[[FLAT:.*]] = rlx.reshape %[[PANELS]]
// CHECK: rlx.select %[[FLAT]]
func.func @tied(%ids: tensor<3xi64>) -> (!rows, !panels) {
  %table = rlx.constant dense<2.0> : !table
  %rows = rlx.select %table, %ids axis 0 : (!table, tensor<3xi64>) -> !rows
  %turned = rlx.permute %table [1, 0] : (!table) -> !turned
  %panels = rlx.pack %turned width 16 : (!turned) -> !panels
  return %rows, %panels : !rows, !panels
}

// CHECK-LABEL: @untied
// CHECK-NEXT: %[[TABLE:.*]] = rlx.constant
// CHECK-NEXT: rlx.select %[[TABLE]]
func.func @untied(%ids: tensor<3xi64>) -> (!rows, !panels) {
  %table = rlx.constant dense<2.0> : !table
  %rows = rlx.select %table, %ids axis 0 : (!table, tensor<3xi64>) -> !rows
  %other = rlx.constant dense<3.0> : !turned
  %panels = rlx.pack %other width 16 : (!turned) -> !panels
  return %rows, %panels : !rows, !panels
}
