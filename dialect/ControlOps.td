// Ops through which data decides what runs, and how large tensors are. Their
// bodies are private functions of the module, which get all that they read as
// arguments; symbols have one meaning across the module.

#ifndef RLX_CONTROLOPS_TD
#define RLX_CONTROLOPS_TD

include "dialect/Base.td"
include "mlir/IR/SymbolInterfaces.td"

def Rlx_BindSizesOp : Rlx_Op<"bind_sizes", [MemoryEffects<[MemWrite]>]> {
  let summary = "Gives new symbols the values of an i64 tensor's elements";
  let description = [{
    Only the ops that follow may use the symbols. A negative value is an error
    of the run.
  }];
  let arguments = (ins Rlx_Tensor:$values, Rlx_DimsAttr:$symbols);
  let assemblyFormat = "$values `to` $symbols attr-dict `:` type($values)";
  let hasVerifier = 1;
}

def Rlx_NonceOp : Rlx_Op<"nonce", [Pure]> {
  let summary = "Two u64 that make a run's random numbers its own";
  let description = [{
    The first counts a session's runs, and the second differs between sessions.
    A body gets them from the model, as an input. The evaluator gives zeros.
  }];
  let results = (outs Rlx_Tensor:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
  let hasVerifier = 1;
}

class Rlx_CallingOp<string mnemonic, string attributes>
    : Rlx_Op<mnemonic, [MemoryEffects<[MemWrite]>,
                        DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let results = (outs Variadic<Rlx_Tensor>:$outputs);
  let assemblyFormat = attributes #
      " `(` operands `)` attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

def Rlx_IfOp : Rlx_CallingOp<"if", "$then_body `else` $else_body"> {
  let summary = "Calls one of two functions with `inputs`";
  let description = [{
    Where the two give different sizes, the result has a new symbol.
  }];
  let arguments = (ins Rlx_Tensor:$condition, Variadic<Rlx_Tensor>:$inputs,
                       FlatSymbolRefAttr:$then_body,
                       FlatSymbolRefAttr:$else_body);
}

def Rlx_LoopOp : Rlx_CallingOp<"loop", "$body `carrying` $carried"> {
  let summary = "Calls a function `trips` times, or until `condition` is false";
  let description = [{
    The function takes the number of the trip and `inputs`. It gives the next
    condition, the next values of the first `carried` inputs, and then values
    that are stacked along a new first axis. The results are the last carried
    values and the stacks. A size that changes between trips is a new symbol.
  }];
  let arguments = (ins Rlx_Tensor:$trips, Rlx_Tensor:$condition,
                       Variadic<Rlx_Tensor>:$inputs, FlatSymbolRefAttr:$body,
                       Rlx_Int:$carried);
}

#endif // RLX_CONTROLOPS_TD
