include "dialect/BaseOps.td"
include "dialect/ElementwiseOps.td"
include "dialect/ModuleOps.td"
include "dialect/TargetOps.td"
