// RUN: rlx-opt %s --rlx-optimize=level=0 | FileCheck %s --check-prefixes=DEAD,UNFOLDED,PLAIN
// RUN: rlx-opt %s --rlx-optimize=level=1 | FileCheck %s --check-prefixes=UNFOLDED,PLAIN --implicit-check-not=rlx.exp
// RUN: rlx-opt %s --rlx-optimize | FileCheck %s --check-prefixes=FOLDED,SIMPLE --implicit-check-not=rlx.exp
// RUN: rlx-opt %s --rlx-optimize=level=9 | FileCheck %s --check-prefixes=FOLDED,SIMPLE --implicit-check-not=rlx.exp
// RUN: rlx-opt %s --rlx-optimize=dce=false | FileCheck %s --check-prefixes=DEAD,FOLDED,SIMPLE
// RUN: rlx-opt %s --rlx-optimize=fold=false | FileCheck %s --check-prefixes=UNFOLDED,SIMPLE --implicit-check-not=rlx.exp
// RUN: rlx-opt %s --rlx-optimize="level=0 fold=true" | FileCheck %s --check-prefixes=DEAD,FOLDED,PLAIN
// RUN: rlx-opt %s --rlx-optimize="level=0 dce=true" | FileCheck %s --check-prefixes=UNFOLDED,PLAIN --implicit-check-not=rlx.exp

!v = tensor<2xi32>

// DEAD: rlx.exp
// UNFOLDED: rlx.constant dense<[1, 2]>
// UNFOLDED-NEXT: rlx.neg
// FOLDED: rlx.constant dense<[-1, -2]>
// PLAIN-NEXT: rlx.mul_scalar
// SIMPLE-NEXT: rlx.add %arg0
func.func @main(%x: !v, %y: tensor<f32>) -> !v {
  %dead = rlx.exp %y : (tensor<f32>) -> tensor<f32>
  %0 = rlx.constant dense<[1, 2]> : !v
  %1 = rlx.neg %0 : (!v) -> !v
  %2 = rlx.mul_scalar %x rhs(#rlx.scalar<int 1>) : (!v) -> !v
  %3 = rlx.add %2, %1 : (!v, !v) -> !v
  return %3 : !v
}
