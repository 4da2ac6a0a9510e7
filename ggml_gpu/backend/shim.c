// The plug-in that ggml loads from GGML_BACKEND_PATH. It starts Python, and plugin.py does the rest.
// It needs no Python headers. ggml would go on with the CPU if a plug-in failed, so a failure ends the program.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <wchar.h>

static void fail(const char *cause) {
    fprintf(stderr, "ggml-gpu: error: the plug-in cannot start Python: %s\n", cause);
    _exit(2);
}

static const char *setting(const char *name) {
    const char *value = getenv(name);
    if (!value) fail("the program was not started by `ggml-gpu exec`");
    return value;
}

static void *symbol(const char *name) {
    void *found = dlsym(RTLD_DEFAULT, name);
    if (!found) fail(dlerror());
    return found;
}

#define CALL(result, name, parameters) ((result (*) parameters) symbol(#name))

static void start_python(void) {
    // Extension modules look for Python's symbols in the global scope.
    if (!dlsym(RTLD_DEFAULT, "Py_IsInitialized") && !dlopen(setting("GGML_GPU_LIBPYTHON"), RTLD_NOW | RTLD_GLOBAL)) {
        fail(dlerror());
    }
    if (CALL(int, Py_IsInitialized, (void))()) return;
    // The program's name leads Python to its virtual environment.
    wchar_t *name = CALL(wchar_t *, Py_DecodeLocale, (const char *, size_t *))(setting("GGML_GPU_PYTHON"), NULL);
    CALL(void, Py_SetProgramName, (const wchar_t *))(name);
    CALL(void, Py_InitializeEx, (int))(0);  // the program keeps its signals
    CALL(void *, PyEval_SaveThread, (void))();  // or a callback from another thread would wait for ever
}

void *ggml_backend_init(void) {
    static void *registry;
    if (registry) return registry;
    start_python();
    char code[512];
    snprintf(code, sizeof code,
             "import os, sys\n"
             "sys.path.append(os.environ['GGML_GPU_PACKAGES'])\n"
             "from ggml_gpu.backend.plugin import start\n"
             "start(%p, %p)\n",
             __builtin_return_address(0), (void *) &registry);
    int state = CALL(int, PyGILState_Ensure, (void))();
    CALL(int, PyRun_SimpleStringFlags, (const char *, void *))(code, NULL);
    CALL(void, PyGILState_Release, (int))(state);
    if (!registry) _exit(2);  // Python has said why
    return registry;
}
