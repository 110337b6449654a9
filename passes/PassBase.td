// The kinds of pass, for the tables of this folder and those above it.

#ifndef RLX_PASSBASE_TD
#define RLX_PASSBASE_TD

include "mlir/Pass/PassBase.td"

// Has a method `run`, which gets each function in turn.
class Rlx_Pass<string name> : PassBase<name, "::rlx::FunctionsPass">;

// The fields of a TargetName.
defvar Rlx_TargetOptions = [
  Option<"cpu", "cpu", "std::string", "", "The CPU; the host by default">,
  Option<"triple", "target", "std::string", "",
         "The triple; by default the code is for this process">,
  Option<"gpu", "gpu", "std::string", "",
         "The traits of a Vulkan device, such as subgroup=32/threads=1024">
];

class Rlx_TargetPass<string name> : Rlx_Pass<name> {
  let options = Rlx_TargetOptions;
}

class Rlx_ProductPass<string name> : Rlx_Pass<name> {
  let options = Rlx_TargetOptions # [
    Option<"bf16", "bf16", "bool", "false",
           "Whether products take bf16 operands">
  ];
}

#endif // RLX_PASSBASE_TD
