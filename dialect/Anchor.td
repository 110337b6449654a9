// The contract between fusion and the generators. An op in a kernel is
// pointwise, indexing or an anchor, and says here how it reads its operands.
// rlx-fuse groups ops by that alone, and a kernel's verifier holds it to it.

#ifndef RLX_ANCHOR_TD
#define RLX_ANCHOR_TD

include "dialect/Base.td"

// Each element of the result comes from the same position of the operands,
// whose axes have the result's size or 1.
def Rlx_Pointwise : Rlx_Trait<"Pointwise">;
// Reads narrower elements than it gives, so each reader had better repeat it
// than read its result.
def Rlx_Widening : Rlx_Trait<"Widening">;
// Only computes addresses, so an anchor can read through it in place.
def Rlx_Addressing : Rlx_Trait<"Addressing">;
// Needs no kernel, as its operands are written straight into its result.
def Rlx_Joining : Rlx_Trait<"Joining">;

def Rlx_FusibleInterface : Rlx_Interface<"FusibleOp"> {
  let description = "An indexing op or an anchor, with operands.";
  let methods = [
    InterfaceMethod<"How the op reads an operand.", "::rlx::Access", "accessOf",
                    (ins "unsigned":$operand), "", [{
      return operand == 0 ? ConcreteOp::firstAccess : ConcreteOp::otherAccess;
    }]>,
    InterfaceMethod<[{
        How many times the index that the op reads at repeats the expression
        that it is read at.
      }], "int64_t", "indexGrowth", (ins), "", [{ return 1; }]>,
    InterfaceMethod<[{
        Whether a view leaves neighbours on the last axis side by side.
      }], "bool", "keepsRows", (ins), "", [{ return true; }]>,
    InterfaceMethod<[{
        Whether the op gains more from having the channels of each pixel of its
        first operand side by side than a copy costs, or the pixels of a row if
        those come last. The target says how `many` channels are many.
      }], "bool", "wantsChannelsTogether", (ins "int64_t":$many), "",
      [{ return false; }]>
  ];
}

def Rlx_AnchorInterface : Rlx_Interface<"AnchorOp"> {
  let description = "An op that brings its own loops to a kernel.";
  let methods = [
    InterfaceMethod<[{
        Whether ops that read the result in step may run before it is stored.
      }], "bool", "takesEpilogue", (ins), "", [{ return true; }]>,
    InterfaceMethod<[{
        The multiplications and additions of an op that sums products.
      }], "::rlx::Dim", "flops", (ins), "", [{ return 0; }]>
  ];
}

class Rlx_Accesses<string first, string others>
    : ParamNativeOpTrait<"Accesses", "::rlx::Access::" # first #
                                     ", ::rlx::Access::" # others> {
  let cppNamespace = "::rlx::trait";
}

// `first` and `others` are the Access of the first operand and of the rest.
// `own` names the methods above that the op defines itself.
class Rlx_Reads<string first, string others = first, list<string> own = []>
    : TraitList<[Rlx_Accesses<first, others>,
                 DeclareOpInterfaceMethods<Rlx_FusibleInterface, own>]>;

class Rlx_Anchor<string first, string others = first, list<string> own = []>
    : TraitList<[Rlx_Reads<first, others, own>,
                 DeclareOpInterfaceMethods<Rlx_AnchorInterface, own>]>;

#endif // RLX_ANCHOR_TD
