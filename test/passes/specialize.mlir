// RUN: rlx-opt %s --rlx-specialize | FileCheck %s --check-prefix=OPEN
// RUN: rlx-opt %s --rlx-specialize="dims=n=1 fed=w" | FileCheck %s --check-prefix=PINNED --implicit-check-not=rlx.guard
// RUN: not rlx-opt %s --rlx-specialize=dims=n=2 2>&1 | FileCheck %s --check-prefix=CLASH
// RUN: not rlx-opt %s --rlx-specialize=dims=n 2>&1 | FileCheck %s --check-prefix=SYNTAX

!some = tensor<?xf32, #rlx.dims<n>>
!v = tensor<3xf32>

// OPEN: %[[DEFAULT:.*]] = rlx.constant dense<2.0
// OPEN-NEXT: rlx.guard <stretches> <n, 3>
// OPEN: rlx.add %{{.*}}, %[[DEFAULT]]

// PINNED: @main(%arg0: tensor<1xf32>
// PINNED: rlx.add %{{.*}}, %arg1

// CLASH: error: {{.*}}the shapes do not broadcast: [2] and [3]
// SYNTAX: error: expected NAME=SIZE, found "n"
func.func @main(%x: !some, %w: !v {rlx.name = "w", rlx.default = dense<2.0> : !v}) -> !v {
  %0 = rlx.expand %x : (!some) -> !v
  %1 = rlx.add %0, %w : (!v, !v) -> !v
  return %1 : !v
}
