// The dialect, its attributes and interfaces, and what all of its ops share.

#ifndef RLX_BASE_TD
#define RLX_BASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Rlx_Dialect : Dialect {
  let name = "rlx";
  let cppNamespace = "::rlx";
  let summary = "Neural networks as operations on whole tensors";
  let dependentDialects = ["::mlir::func::FuncDialect"];
  let useDefaultAttributePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let extraClassDeclaration = [{
    /// The op that computes `function`, or its form with a literal.
    std::optional<mlir::OperationName> opFor(Function function,
                                             bool withLiteral) const;

    /// The owners of the resource blobs, by key. See Weights.h.
    llvm::StringMap<std::shared_ptr<mlir::AsmResourceBlob>> blobOwners;
    /// For their keys.
    size_t blobsMade = 0;

  private:
    void registerAttributes();
    std::map<std::pair<Function, bool>, mlir::OperationName> elementwiseOps;
  }];
}

// An attribute that holds one value of a type from ir/. Ops hand out the value.
// MLIR reads a colon after `#rlx.name<...>` as the attribute's own type, so a
// text form must put that spelling in parentheses.
class Rlx_Attr<string name, string keyword, string type>
    : AttrDef<Rlx_Dialect, name> {
  let mnemonic = keyword;
  let parameters = (ins type:$value);
  let returnType = type;
  let convertFromStorage = "$_self.getValue()";
  let constBuilderCall =
      "::rlx::" # name # "Attr::get($_builder.getContext(), $0)";
  let hasCustomAssemblyFormat = 1;
}

def Rlx_ScalarAttr : Rlx_Attr<"Scalar", "scalar", "::rlx::Scalar">;
def Rlx_DimsAttr : Rlx_Attr<"Dims", "dims", "::rlx::Shape">;
def Rlx_WindowAttr : Rlx_Attr<"Window", "window", "::rlx::Window">;

class Rlx_Enum<string name, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, name, cases> {
  let cppNamespace = "::rlx";
  let genSpecializedAttr = 0;
}

// An attribute for an enum that C++ declares, as the public headers need no
// MLIR. `cases` are pairs of an enumerator and its spelling.
class Rlx_EnumAttr<string name, string keyword, list<list<string>> cases>
    : EnumAttr<Rlx_Dialect,
               Rlx_Enum<name, !foreach(i, !range(cases),
                   I32EnumAttrCase<cases[i][0], i, cases[i][1]>)>,
               keyword> {
  let assemblyFormat = "`<` $value `>`";
}

def Rlx_ReduceKindAttr : Rlx_EnumAttr<"ReduceKind", "reduce_kind", [
  ["Sum", "sum"], ["Mean", "mean"], ["Prod", "prod"], ["Max", "max"],
  ["Min", "min"]]>;
def Rlx_PoolKindAttr : Rlx_EnumAttr<"PoolKind", "pool_kind", [
  ["Max", "max"], ["Mean", "mean"]]>;
def Rlx_PadModeAttr : Rlx_EnumAttr<"PadMode", "pad_mode", [
  ["Constant", "constant"], ["Edge", "edge"], ["Reflect", "reflect"],
  ["Wrap", "wrap"]]>;
def Rlx_RelationAttr : Rlx_EnumAttr<"Relation", "relation", [
  ["Equal", "equal"], ["AtLeast", "at_least"], ["Stretches", "stretches"]]>;

def Rlx_Int : TypedSignlessIntegerAttrBase<I64, "int64_t", "64-bit integer"> {
  let convertFromStorage = "$_self.getInt()";
}

def Rlx_Tensor : Type<CPred<"::rlx::isTensorType($_self)">,
                      "tensor that names each dynamic size in #rlx.dims",
                      "::mlir::RankedTensorType">;

class Rlx_Interface<string name> : OpInterface<name> {
  let cppNamespace = "::rlx";
}

def Rlx_ShapeRule : Rlx_Interface<"ShapeRuleOp"> {
  let description = "An op whose result types follow from a rule.";
  let methods = [InterfaceMethod<[{
      Returns the result types, or throws if the operands do not fit. What only
      the values of symbols can settle is added to `conditions`.
    }], "::rlx::ResultTypes", "inferTypes",
    (ins "::rlx::Conditions &":$conditions)>];
  let verify = "return ::rlx::verifyShapeRule($_op);";
}

def Rlx_Elementwise : Rlx_Interface<"ElementwiseOp"> {
  let description = [{
    An op that applies a function at each position. Operands have the result's
    rank, and on each axis its size or the constant 1.
  }];
  let methods = [
    StaticInterfaceMethod<"What is applied.", "::rlx::Function", "getFunction">,
    StaticInterfaceMethod<"Whether the last argument is a literal.", "bool",
                          "hasLiteral">,
    InterfaceMethod<"That literal.", "std::optional<::rlx::Scalar>",
                    "getLiteral", (ins), [{
      if constexpr (ConcreteOp::hasLiteral())
        return $_op.getRhs();
      return std::nullopt;
    }]>
  ];
}

def Rlx_Transposable : Rlx_Interface<"TransposableOp"> {
  let description = [{
    An op that gives the permuted result when all of its operands are permuted
    alike and its attributes follow.
  }];
  let methods = [InterfaceMethod<[{
      Rewrites the attributes for operands whose axis `i` is the old axis
      `axes[i]`.
    }], "void", "transposeAttributes", (ins "::llvm::ArrayRef<int64_t>":$axes),
    "", [{ /* Most ops name no axis. */ }]>];
}

class Rlx_Trait<string name> : NativeOpTrait<name> {
  let cppNamespace = "::rlx::trait";
}

// Each element of the result is a literal, a function of its own index, or an
// element of an operand. Such an op needs no loops of its own.
def Rlx_Indexing : Rlx_Trait<"Indexing">;
// An indexing op that a reader can follow with address arithmetic alone.
def Rlx_View : Rlx_Trait<"View">;
// A view that shows each element of its operand exactly once.
def Rlx_Rearranging : Rlx_Trait<"Rearranging">;

class Rlx_Op<string mnemonic, list<Trait> traits = []>
    : Op<Rlx_Dialect, mnemonic, traits>;

// A pure op with one result. `attributes` is their part of the text form.
class Rlx_TensorOp<string mnemonic, string attributes, list<Trait> traits = []>
    : Rlx_Op<mnemonic,
             traits # [Pure, DeclareOpInterfaceMethods<Rlx_ShapeRule>]> {
  let results = (outs Rlx_Tensor:$result);
  let assemblyFormat = "operands " # attributes #
      " attr-dict `:` functional-type(operands, results)";
}

defvar Rlx_HasAxes =
    DeclareOpInterfaceMethods<Rlx_Transposable, ["transposeAttributes"]>;

#endif // RLX_BASE_TD
