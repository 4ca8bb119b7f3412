/* The part of Python's C API that Triton's NVIDIA helpers use, for interpreters that ship without headers.
 *
 * It holds for CPython 3.10 to 3.14 with the GIL, on x64 Windows, and for nothing else. The build defines
 * PY_VERSION_HEX. A test compares every size, offset, constant and signature here with the real headers, and a
 * module that imports a name which is not declared here is refused. Keep each WINFIX_API declaration on one line.
 */
#ifndef WINFIX_PYTHON_H
#define WINFIX_PYTHON_H

#if !defined(_WIN64) || defined(Py_GIL_DISABLED) || PY_VERSION_HEX < 0x030A0000 || PY_VERSION_HEX >= 0x030F0000
#error "triton_winfix's Python.h is not proven for this Python"
#endif

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WINFIX_API extern __declspec(dllimport)
#define PyMODINIT_FUNC __declspec(dllexport) PyObject *

/* Objects */

typedef long long Py_ssize_t;
typedef struct winfix_type PyTypeObject;
typedef struct { Py_ssize_t winfix_references; PyTypeObject *ob_type; } PyObject;
typedef struct { PyObject ob_base; Py_ssize_t ob_size; } PyVarObject;

/* The reference count that a statically allocated object starts with. */
#if PY_VERSION_HEX >= 0x030E0000
#define WINFIX_STATIC_REFERENCES 0x50000C0000000LL
#elif PY_VERSION_HEX >= 0x030D0000
#define WINFIX_STATIC_REFERENCES 0xFFFFFFFFLL
#else
#define WINFIX_STATIC_REFERENCES 1
#endif

#define PyObject_HEAD PyObject ob_base;
#define PyVarObject_HEAD_INIT(type, size) {{WINFIX_STATIC_REFERENCES, type}, size},
#define Py_TYPE(object) (((PyObject *)(object))->ob_type)

/* Counting goes through the interpreter, which knows how this version counts. Both calls accept NULL. */
WINFIX_API void Py_IncRef(PyObject *);
WINFIX_API void Py_DecRef(PyObject *);
#define Py_INCREF(object) Py_IncRef((PyObject *)(object))
#define Py_DECREF(object) Py_DecRef((PyObject *)(object))
#define Py_XINCREF Py_INCREF
#define Py_XDECREF Py_DECREF

WINFIX_API PyObject _Py_NoneStruct;
#define Py_None (&_Py_NoneStruct)
#define Py_RETURN_NONE return Py_IncRef(Py_None), Py_None

WINFIX_API PyObject *PyObject_Init(PyObject *, PyTypeObject *);
WINFIX_API PyObject *PyObject_GetAttrString(PyObject *, const char *);
WINFIX_API PyObject *PyObject_Call(PyObject *, PyObject *, PyObject *);
WINFIX_API PyObject *PyObject_CallObject(PyObject *, PyObject *);
WINFIX_API PyObject *PyObject_CallFunctionObjArgs(PyObject *, ...);
WINFIX_API PyObject *PyObject_CallMethodObjArgs(PyObject *, PyObject *, ...);
#define PyObject_INIT(object, type) PyObject_Init((PyObject *)(object), type)
#define PyObject_CallOneArg(callable, one) PyObject_CallFunctionObjArgs(callable, one, (PyObject *)0)
#define PyObject_CallMethodNoArgs(object, name) PyObject_CallMethodObjArgs(object, name, (PyObject *)0)

/* Types. The slots that Triton does not fill are left nameless, so that a source which needs one does not compile. */

typedef void (*destructor)(PyObject *);
typedef int (*initproc)(PyObject *, PyObject *, PyObject *);

struct winfix_type {
  PyVarObject ob_base;
  const char *tp_name;
  Py_ssize_t tp_basicsize, tp_itemsize;
  destructor tp_dealloc;
  void *winfix_before_flags[14];
  unsigned long tp_flags;
  const char *tp_doc;
  void *winfix_before_init[14];
  initproc tp_init;
  PyObject *(*tp_alloc)(PyTypeObject *, Py_ssize_t);
  PyObject *(*tp_new)(PyTypeObject *, PyObject *, PyObject *);
  void (*tp_free)(void *);
  void *winfix_after_free[PY_VERSION_HEX >= 0x030C0000 ? 11 : 10];
};

#define Py_TPFLAGS_DEFAULT 0
#define Py_TPFLAGS_LONG_SUBCLASS (1UL << 24)
#define Py_TPFLAGS_LIST_SUBCLASS (1UL << 25)
WINFIX_API int PyType_Ready(PyTypeObject *);
WINFIX_API PyObject *PyType_GenericNew(PyTypeObject *, PyObject *, PyObject *);

/* Numbers, text and bytes */

#define PyLong_Check(object) ((Py_TYPE(object)->tp_flags & Py_TPFLAGS_LONG_SUBCLASS) != 0)
WINFIX_API long PyLong_AsLong(PyObject *);
WINFIX_API long long PyLong_AsLongLong(PyObject *);
WINFIX_API unsigned long PyLong_AsUnsignedLong(PyObject *);
WINFIX_API unsigned long long PyLong_AsUnsignedLongLong(PyObject *);
WINFIX_API PyObject *PyLong_FromLong(long);
WINFIX_API PyObject *PyLong_FromUnsignedLongLong(unsigned long long);
WINFIX_API double PyFloat_AsDouble(PyObject *);
#if PY_VERSION_HEX >= 0x030B0000
WINFIX_API int PyFloat_Pack2(double, char *, int);
#else
WINFIX_API int _PyFloat_Pack2(double, unsigned char *, int);
#endif
WINFIX_API const char *PyUnicode_AsUTF8AndSize(PyObject *, Py_ssize_t *);
WINFIX_API PyObject *PyUnicode_InternFromString(const char *);
WINFIX_API PyObject *PyBytes_FromStringAndSize(const char *, Py_ssize_t);
WINFIX_API char *PyBytes_AsString(PyObject *);
#define PyBytes_AS_STRING PyBytes_AsString

typedef struct { void *buf; PyObject *obj; Py_ssize_t len; void *winfix_rest[7]; } Py_buffer;
WINFIX_API void PyBuffer_Release(Py_buffer *);

/* Sequences. A list points to its items; a tuple holds them, from 3.14 after its hash. */

typedef struct { PyVarObject ob_base; PyObject **items; } winfix_list;
#if PY_VERSION_HEX >= 0x030E0000
typedef struct { PyVarObject ob_base; Py_ssize_t hash; PyObject *items[1]; } winfix_tuple;
#else
typedef struct { PyVarObject ob_base; PyObject *items[1]; } winfix_tuple;
#endif

static inline PyObject **PySequence_Fast_ITEMS(PyObject *fast) {
  if (Py_TYPE(fast)->tp_flags & Py_TPFLAGS_LIST_SUBCLASS) return ((winfix_list *)fast)->items;
  return ((winfix_tuple *)fast)->items;
}
#define PySequence_Fast_GET_SIZE(fast) (((PyVarObject *)(fast))->ob_size)
#define PySequence_Fast_GET_ITEM(fast, index) (PySequence_Fast_ITEMS(fast)[index])
WINFIX_API PyObject *PySequence_Fast(PyObject *, const char *);
WINFIX_API PyObject *PyTuple_New(Py_ssize_t);

/* Arguments. Before 3.13, the formats with '#' need the variants that take a Py_ssize_t. */

#if PY_VERSION_HEX >= 0x030D0000
WINFIX_API int PyArg_ParseTuple(PyObject *, const char *, ...);
WINFIX_API int PyArg_ParseTupleAndKeywords(PyObject *, PyObject *, const char *, char *const *, ...);
WINFIX_API PyObject *Py_BuildValue(const char *, ...);
#else
WINFIX_API int _PyArg_ParseTuple_SizeT(PyObject *, const char *, ...);
WINFIX_API int _PyArg_ParseTupleAndKeywords_SizeT(PyObject *, PyObject *, const char *, char **, ...);
WINFIX_API PyObject *_Py_BuildValue_SizeT(const char *, ...);
#define PyArg_ParseTuple _PyArg_ParseTuple_SizeT
#define PyArg_ParseTupleAndKeywords _PyArg_ParseTupleAndKeywords_SizeT
#define Py_BuildValue _Py_BuildValue_SizeT
#endif

/* Errors */

WINFIX_API PyObject *PyExc_MemoryError;
WINFIX_API PyObject *PyExc_RuntimeError;
WINFIX_API PyObject *PyExc_SystemError;
WINFIX_API PyObject *PyExc_TypeError;
WINFIX_API PyObject *PyExc_ValueError;
WINFIX_API PyObject *PyErr_Occurred(void);
WINFIX_API PyObject *PyErr_NoMemory(void);
WINFIX_API PyObject *PyErr_Format(PyObject *, const char *, ...);
WINFIX_API void PyErr_SetString(PyObject *, const char *);

/* Threads. Triton's own macros refer to the saved state by its documented name, _save. */

typedef struct winfix_thread PyThreadState;
typedef enum { PyGILState_LOCKED, PyGILState_UNLOCKED } PyGILState_STATE;
WINFIX_API PyThreadState *PyEval_SaveThread(void);
WINFIX_API void PyEval_RestoreThread(PyThreadState *);
WINFIX_API PyGILState_STATE PyGILState_Ensure(void);
WINFIX_API void PyGILState_Release(PyGILState_STATE);
#define Py_BEGIN_ALLOW_THREADS { PyThreadState *_save = PyEval_SaveThread();
#define Py_END_ALLOW_THREADS PyEval_RestoreThread(_save); }

/* Modules */

#define METH_VARARGS 1
#define PYTHON_API_VERSION 1013
typedef struct {
  const char *ml_name;
  PyObject *(*ml_meth)(PyObject *, PyObject *);
  int ml_flags;
  const char *ml_doc;
} PyMethodDef;

typedef struct PyModuleDef {
  struct { PyObject ob_base; void *winfix_rest[3]; } m_base;
  const char *m_name, *m_doc;
  Py_ssize_t m_size;
  PyMethodDef *m_methods;
  void *winfix_rest[4];
} PyModuleDef;

#define PyModuleDef_HEAD_INIT {{WINFIX_STATIC_REFERENCES, 0}, {0}}
#define PyModule_Create(definition) PyModule_Create2(definition, PYTHON_API_VERSION)
WINFIX_API PyObject *PyModule_Create2(PyModuleDef *, int);
WINFIX_API int PyModule_AddFunctions(PyObject *, PyMethodDef *);
WINFIX_API int PyModule_AddIntConstant(PyObject *, const char *, long);
WINFIX_API int PyModule_AddObject(PyObject *, const char *, PyObject *);
WINFIX_API PyObject *PyImport_ImportModule(const char *);

#endif
