// Arrays go through NumPy's C API: it is quicker than DLPack, and carries the
// element types of ml_dtypes.

#include "ir/Fail.h"
#include "python/Bindings.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

namespace rlx::python {
namespace {

/// NumPy's name for a type, and the name in ONNX's "tensor(...)".
struct TypeNames {
  const char *numpy, *onnx;
};

const std::map<DType, TypeNames> typeNames = {
    {DType::F64, {"float64", "double"}},
    {DType::F32, {"float32", "float"}},
    {DType::F16, {"float16", "float16"}},
    {DType::BF16, {"bfloat16", "bfloat16"}},
    {DType::F8E4M3FN, {"float8_e4m3fn", "float8e4m3fn"}},
    {DType::F8E4M3FNUZ, {"float8_e4m3fnuz", "float8e4m3fnuz"}},
    {DType::F8E5M2, {"float8_e5m2", "float8e5m2"}},
    {DType::F8E5M2FNUZ, {"float8_e5m2fnuz", "float8e5m2fnuz"}},
    {DType::F8E8M0, {"float8_e8m0fnu", "float8e8m0"}},
    {DType::F4E2M1, {"float4_e2m1fn", "float4e2m1"}},
    {DType::I64, {"int64", "int64"}},
    {DType::I32, {"int32", "int32"}},
    {DType::I16, {"int16", "int16"}},
    {DType::I8, {"int8", "int8"}},
    {DType::I4, {"int4", "int4"}},
    {DType::I2, {"int2", "int2"}},
    {DType::U64, {"uint64", "uint64"}},
    {DType::U32, {"uint32", "uint32"}},
    {DType::U16, {"uint16", "uint16"}},
    {DType::U8, {"uint8", "uint8"}},
    {DType::U4, {"uint4", "uint4"}},
    {DType::U2, {"uint2", "uint2"}},
    {DType::Bool, {"bool", "bool"}},
};

/// NumPy's dtype object, which is kept for the life of the process.
nb::handle descriptorOf(DType dtype) {
  static std::map<DType, nb::handle> descriptors;
  if (!descriptors.contains(dtype)) {
    nb::object descriptor = nb::module_::import_("rlx._dtypes")
                                .attr("named")(typeNames.at(dtype).numpy);
    descriptors.emplace(dtype, descriptor.release());
  }
  return descriptors.at(dtype);
}

/// A new reference, as NumPy's constructors consume one.
PyArray_Descr *newDescriptor(DType dtype) {
  return reinterpret_cast<PyArray_Descr *>(descriptorOf(dtype).inc_ref().ptr());
}

nb::object checked(PyObject *result) {
  if (!result)
    throw nb::python_error();
  return nb::steal(result);
}

PyArrayObject *asArray(nb::handle array) {
  return reinterpret_cast<PyArrayObject *>(array.ptr());
}

/// Only plain Python numbers take the port's type; an array keeps its own.
nb::object makeArray(nb::handle value, const Port &port) {
  bool typed = nb::hasattr(value, "__array__");
  try {
    if (!typed && nb::hasattr(value, "__dlpack__"))
      return nb::module_::import_("numpy").attr("from_dlpack")(value);
    return checked(PyArray_FromAny(
        value.ptr(), typed ? nullptr : newDescriptor(port.type.dtype), 0, 0, 0,
        nullptr));
  } catch (const nb::python_error &error) {
    if (!error.matches(PyExc_Exception))
      throw;
    invalid("input \"{0}\" cannot be read as {1}: {2}", port.name,
            port.type.str(), nb::str(error.value()).c_str());
  }
}

void checkElementType(const char *role, nb::handle array, const Port &port) {
  auto *wanted =
      reinterpret_cast<PyArray_Descr *>(descriptorOf(port.type.dtype).ptr());
  if (!PyArray_CanCastTypeTo(PyArray_DESCR(asArray(array)), wanted,
                             NPY_EQUIV_CASTING))
    invalid("{0} \"{1}\" should hold {2}, but holds {3}", role, port.name,
            typeNames.at(port.type.dtype).numpy,
            nb::str("{}").format(array.attr("dtype")).c_str());
}

Tensor borrow(nb::handle array, DType dtype) {
  const npy_intp *sizes = PyArray_DIMS(asArray(array));
  return Tensor::borrow(dtype, {sizes, sizes + PyArray_NDIM(asArray(array))},
                        PyArray_DATA(asArray(array)));
}

} // namespace

nb::str toStr(std::string_view text) {
  return nb::steal<nb::str>(
      checked(
          PyUnicode_DecodeUTF8(text.data(), text.size(), "backslashreplace"))
          .release());
}

Tensor toInput(nb::handle value, const Port &port, nb::object &holder) {
  holder =
      PyArray_Check(value.ptr()) ? nb::borrow(value) : makeArray(value, port);
  checkElementType("input", holder, port);
  if (!PyArray_ISCARRAY_RO(asArray(holder)))
    holder = checked(PyArray_FromArray(
        asArray(holder), newDescriptor(port.type.dtype), NPY_ARRAY_CARRAY_RO));
  return borrow(holder, port.type.dtype);
}

Tensor toOutput(nb::handle array, const Port &port) {
  if (!PyArray_Check(array.ptr()) || !PyArray_ISCARRAY(asArray(array)))
    invalid("output \"{0}\" needs an array that is writable, contiguous, "
            "aligned and in native byte order",
            port.name);
  checkElementType("output", array, port);
  return borrow(array, port.type.dtype);
}

nb::object toArray(Tensor tensor) {
  nb::object array = checked(
      PyArray_NewFromDescr(&PyArray_Type, newDescriptor(tensor.dtype()),
                           tensor.shape().size(), tensor.shape().data(),
                           nullptr, tensor.data(), NPY_ARRAY_CARRAY, nullptr));
  nb::capsule owner(new Tensor(std::move(tensor)), [](void *kept) noexcept {
    delete static_cast<Tensor *>(kept);
  });
  if (PyArray_SetBaseObject(asArray(array), owner.release().ptr()) != 0)
    throw nb::python_error();
  return array;
}

std::string_view onnxName(DType dtype) { return typeNames.at(dtype).onnx; }

static std::span<PyObject *> itemsOf(nb::handle array) {
  return {static_cast<PyObject **>(PyArray_DATA(asArray(array))),
          size_t(PyArray_SIZE(asArray(array)))};
}

Objects::Objects(nb::handle value, const Port &port) {
  bool typed = nb::hasattr(value, "__array__");
  array = checked(PyArray_FromAny(
      value.ptr(), typed ? nullptr : PyArray_DescrFromType(NPY_OBJECT), 0, 0, 0,
      nullptr));
  int type = PyArray_TYPE(asArray(array));
  if (type != NPY_OBJECT && !PyTypeNum_ISSTRING(type) &&
      PyArray_SIZE(asArray(array)))
    invalid("input \"{0}\" should hold strings, but holds {1}", port.name,
            nb::str("{}").format(array.attr("dtype")).c_str());
  array = checked(
      PyArray_FromArray(asArray(array), PyArray_DescrFromType(NPY_OBJECT),
                        NPY_ARRAY_CARRAY_RO | NPY_ARRAY_ENSURECOPY));
  const npy_intp *sizes = PyArray_DIMS(asArray(array));
  shape.assign(sizes, sizes + PyArray_NDIM(asArray(array)));
  items = itemsOf(array);
}

Objects::Objects(const std::vector<int64_t> &shape)
    : array(checked(
          PyArray_SimpleNew(int(shape.size()), shape.data(), NPY_OBJECT))),
      shape(shape), items(itemsOf(array)) {}

void bindConversions(nb::module_ &module) {
  if (PyArray_ImportNumPyAPI() != 0)
    throw nb::python_error();
  nb::list types;
  for (DType dtype : allDTypes()) {
    const TypeNames &names = typeNames.at(dtype);
    types.append(nb::make_tuple(toOnnx(dtype), names.onnx, names.numpy));
  }
  module.attr("element_types") = types;
}

} // namespace rlx::python
