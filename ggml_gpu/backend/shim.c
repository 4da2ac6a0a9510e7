// The plug-in that ggml loads from GGML_BACKEND_PATH. It starts Python, and plugin.py does the rest.
// It needs no Python headers. ggml would go on with the CPU if a plug-in failed, so a failure ends the program.
// It is preloaded too, to join a program that loads no plug-ins, and to stop one that it cannot join.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#define CALLER __builtin_return_address(0)

static int has_joined;
static __thread int is_in_python;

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

// Calls a function of plugin.py with an address in ggml. It returns only if the program may go on.
static void *ask_python(const char *function, void *ggml) {
    void *result = NULL;
    is_in_python = 1;
    start_python();
    char code[1024];
    // A Python program has its own packages, which come first, and its own globals.
    snprintf(code, sizeof code,
             "exec('''\n"
             "import os, sys\n"
             "for folder in os.environ['GGML_GPU_PACKAGES'].split(os.pathsep):\n"
             "    if folder not in sys.path: sys.path.append(folder)\n"
             "try:\n"
             "    from ggml_gpu.backend.plugin import %s as function\n"
             "except Exception as error:\n"
             "    with open(os.environ['GGML_GPU_JOURNAL'] + '/import.json', 'w') as file:\n"
             "        why = f'{sys.executable} cannot import ggml_gpu ({error}), so install it for that Python'\n"
             "        __import__('json').dump({'refusals': [why]}, file)\n"
             "else:\n"
             "    function(%#jx, %p)\n"
             "''', {})\n",
             function, (uintmax_t) (uintptr_t) ggml, (void *) &result);
    int state = CALL(int, PyGILState_Ensure, (void))();
    CALL(int, PyRun_SimpleStringFlags, (const char *, void *))(code, NULL);
    CALL(void, PyGILState_Release, (int))(state);
    is_in_python = 0;
    if (!result) _exit(2);  // `exec` will say why
    return result;
}

static void *joining;  // the ggml that loads the plug-in because this file told it to

void *ggml_backend_init(void) {
    has_joined = 1;
    return ask_python("start", joining ? joining : CALLER);
}

// ---- Finding the functions that this file stands in for. Python and node load their ggml outside the global scope.

static void *defined_in(const char *file, const char *name) {
    void *library = file && *file ? dlopen(file, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = library ? dlsym(library, name) : NULL;
    if (library) dlclose(library);
    Dl_info its, own;
    return found && dladdr(found, &its) && dladdr((void *) fail, &own) && its.dli_fbase != own.dli_fbase ? found : NULL;
}

static void *real(const char *name, void *caller) {
    Dl_info info;
    void *found = dlsym(RTLD_NEXT, name);
    if (!found && dladdr(caller, &info)) found = defined_in(info.dli_fname, name);
    for (struct link_map *one = _r_debug.r_map; one && !found; one = one->l_next) found = defined_in(one->l_name, name);
    if (!found) abort();
    return found;
}

#define REAL(name) ((typeof(name) *) real(#name, CALLER))

// ---- A program that looks for devices gets ours, as soon as it has a CPU.

static void join(void *ggml) {
    if (has_joined || is_in_python) return;
    void *(*named)(const char *) = real("ggml_backend_reg_by_name", ggml);
    if (!named("CPU")) return;
    ask_python("examine", joining = ggml);
    Dl_info own;  // the program may have changed GGML_BACKEND_PATH
    dladdr((void *) fail, &own);
    ((void *(*)(const char *)) real("ggml_backend_load", ggml))(own.dli_fname);
    joining = NULL;
}

size_t ggml_backend_dev_count(void) {
    size_t (*function)(void) = REAL(ggml_backend_dev_count);
    join(function);
    return function();
}

void *ggml_backend_dev_by_type(int type) {
    void *(*function)(int) = REAL(ggml_backend_dev_by_type);
    join(function);
    return function(type);
}

// ---- One that computes without us is stopped. These all take up to six integers or pointers.

#define GUARD(name) \
    intptr_t name(intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e, intptr_t f) { \
        typeof(name) *function = REAL(name); \
        if (!has_joined && !is_in_python) ask_python("refuse_computing", function); \
        return function(a, b, c, d, e, f); \
    }

GUARD(ggml_backend_sched_new)
GUARD(ggml_backend_graph_compute)
GUARD(ggml_graph_compute_with_ctx)
GUARD(ggml_graph_compute)

// ---- So is one that has ggml built into it, where no call can be seen: as it starts, or opens a model.

static int look_for_ggml(struct dl_phdr_info *object, size_t size, void *wanted) {
    void **address = wanted;
    void *found = NULL;
    int is_wanted = 0;
    for (int pass = 0; pass < 2 && (!pass || is_wanted); pass++) {
        for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
            char *start = (char *) (object->dlpi_addr + part->p_vaddr);
            if (part->p_type != PT_LOAD) continue;
            is_wanted |= !*address || (start <= (char *) *address && (char *) *address < start + part->p_memsz);
            if (pass && !found && part->p_flags & PF_R) found = memmem(start, part->p_filesz, MARK, strlen(MARK));
        }
    }
    if (is_wanted) *address = strstr(object->dlpi_name, "libggml") ? NULL : found;
    return is_wanted;
}

// `code` lies in the file to look at. NULL stands for the program.
static void refuse_built_in(void *code) {
    if (dl_iterate_phdr(look_for_ggml, &code) && code) ask_python("refuse_built_in", code);
}

__attribute__((constructor)) static void look_at_program(void) {
    if (!getenv("GGML_GPU_JOURNAL")) return;
    refuse_built_in(NULL);
    void *linked = dlsym(RTLD_DEFAULT, "ggml_version");
    if (!linked) linked = dlsym(RTLD_DEFAULT, "ggml_init");
    if (linked) ask_python("examine", linked);
}

#define OPENER(name) \
    FILE *name(const char *path, const char *mode) { \
        if (!has_joined && path && strstr(path, ".gguf") && getenv("GGML_GPU_JOURNAL")) refuse_built_in(CALLER); \
        return ((typeof(name) *) dlsym(RTLD_NEXT, #name))(path, mode); \
    }

OPENER(fopen)
OPENER(fopen64)
