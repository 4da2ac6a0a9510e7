// The parts of ggml 1.0.0's binary interface that ggml_gpu uses, for cffi. Opaque handles are void pointers.

typedef struct tensor {
    int type;
    struct buffer *buffer;
    int64_t ne[4];
    size_t nb[4];
    int op;
    char op_params[64];
    int32_t flags;
    struct tensor *src[10];
    struct tensor *view_src;
    size_t view_offs;
    void *data;
    char name[64];
    void *extra;
    char padding[8];
} tensor;

typedef struct {
    size_t mem_size;
    void *mem_buffer;
    bool no_alloc;
} init_params;

typedef struct {
    int size, n_nodes, n_leafs;
    tensor **nodes;
    void *grads, *grad_accs, *leafs;
    int32_t *use_counts;  // by slot of the hash set
    struct { size_t size; uint32_t *used; tensor **keys; } visited;
    int order;
    uint64_t uid;
} cgraph;

// The tables of a backend. A slot that ggml_gpu leaves empty is a void pointer.

typedef struct {
    const char *(*get_name)(void *);
    struct buffer *(*alloc_buffer)(void *, size_t);
    void *alloc_buffer_n;
    size_t (*get_alignment)(void *);
    size_t (*get_max_size)(void *);
    void *get_alloc_size, *get_alloc_size_n, *is_host;
    void *device, *context;
} buffer_type;

typedef struct {
    void (*free_buffer)(struct buffer *);
    void *(*get_base)(struct buffer *);
    void *init_tensor;
    void (*memset_tensor)(struct buffer *, tensor *, uint8_t value, size_t offset, size_t size);
    void (*set_tensor)(struct buffer *, tensor *, void *data, size_t offset, size_t size);
    void (*get_tensor)(struct buffer *, tensor *, void *data, size_t offset, size_t size);
    void *set_tensor_2d, *get_tensor_2d, *cpy_tensor;
    void (*clear)(struct buffer *, uint8_t value);
    void *reset, *set_tensor_n, *get_tensor_n, *cpy_tensor_n;
} buffer_table;

struct buffer {
    buffer_table table;
    buffer_type *type;
    void *context;
    size_t size;
    int usage;
};

typedef struct backend {
    uint8_t *guid;
    const char *(*get_name)(struct backend *);
    void (*free)(struct backend *);
    void *async_copies[5], *synchronize, *graph_plans[4];
    int (*graph_compute)(struct backend *, cgraph *);
    void *event_record, *event_wait, *graph_optimize;
    void *device;
    void *context;
} backend;

// The op_params of GGML_OP_CUSTOM.
typedef struct {
    void (*function)(tensor *, int thread, int threads, void *data);
    int tasks;
    void *data;
} custom_op;

typedef struct {
    const char *name, *description;
    size_t memory_free, memory_total;
    int type;
    const char *device_id;
    struct { bool async, host_buffer, buffer_from_host_ptr, events, mmap_support; } caps;
} device_props;

typedef struct {
    const char *(*get_name)(void *);
    const char *(*get_description)(void *);
    void (*get_memory)(void *, size_t *free, size_t *total);
    int (*get_type)(void *);
    void (*get_props)(void *, device_props *);
    backend *(*init_backend)(void *, const char *params);
    buffer_type *(*get_buffer_type)(void *);
    void *get_host_buffer_type, *buffer_from_host_ptr;
    // These two are asked about every node of a graph, and an integer reaches Python sooner than a pointer.
    bool (*supports_op)(uintptr_t device, uintptr_t tensor);
    bool (*supports_buft)(uintptr_t device, uintptr_t buffer_type);
    void *offload_op, *events[3];
    void *registry, *context;
} device;

typedef struct {
    int api_version;
    const char *(*get_name)(void *);
    size_t (*get_device_count)(void *);
    device *(*get_device)(void *, size_t index);
    void *(*get_proc_address)(void *, const char *name);
    void *context;
} registry;

typedef void (*log_callback)(int level, const char *text, void *);

const char *ggml_version(void);
size_t ggml_tensor_overhead(void);
size_t ggml_type_size(int type);
int64_t ggml_blck_size(int type);
const char *ggml_type_name(int type);
size_t ggml_nbytes(const tensor *);
size_t ggml_quantize_chunk(int type, const float *, void *, int64_t start, int64_t rows, int64_t row, const float *);
const char *ggml_op_desc(const tensor *);
void ggml_log_get(log_callback *, void **);
void ggml_log_set(log_callback, void *);

void *ggml_init(init_params);
void ggml_free(void *context);
tensor *ggml_new_tensor(void *context, int type, int dimensions, const int64_t *ne);
void *ggml_new_graph(void *context);
void *ggml_new_graph_custom(void *context, size_t size, bool grads);
void ggml_graph_add_node(void *graph, tensor *);
void ggml_build_forward_expand(void *graph, tensor *);

void *ggml_backend_cpu_buffer_type(void);
struct buffer *ggml_backend_buft_alloc_buffer(void *buffer_type, size_t);
struct buffer *ggml_backend_cpu_buffer_from_ptr(void *, size_t);
size_t ggml_backend_buft_get_alloc_size(void *buffer_type, const tensor *);
const char *ggml_backend_buft_name(void *buffer_type);
struct buffer *ggml_backend_alloc_ctx_tensors(void *context, void *backend);
struct buffer *ggml_backend_buffer_init(buffer_type *, buffer_table, void *context, size_t size);
void *ggml_backend_buffer_get_base(struct buffer *);
void ggml_backend_buffer_free(struct buffer *);
int ggml_backend_tensor_alloc(struct buffer *, tensor *, void *address);
void ggml_backend_tensor_set(tensor *, const void *, size_t offset, size_t size);
void ggml_backend_tensor_get(const tensor *, void *, size_t offset, size_t size);
int ggml_backend_view_init(tensor *);
int ggml_backend_graph_compute(void *backend, void *graph);
void ggml_backend_free(void *backend);
void *ggml_backend_reg_dev_get(void *registry, size_t index);
void *ggml_backend_reg_get_proc_address(void *registry, const char *name);
void *ggml_backend_dev_init(void *device, const char *params);
void *ggml_backend_dev_backend_reg(void *device);
int ggml_backend_dev_type(void *device);
const char *ggml_backend_dev_name(void *device);
bool ggml_backend_dev_supports_op(void *device, const tensor *);
const char *ggml_backend_reg_name(void *registry);

// The list of loaded backends, in libggml.
size_t ggml_backend_dev_count(void);
void *ggml_backend_dev_get(size_t index);
void *ggml_backend_dev_by_name(const char *);
void *ggml_backend_reg_by_name(const char *);
void ggml_backend_register(void *registry);
void *ggml_backend_load(const char *path);
void ggml_backend_load_all_from_path(const char *folder);
void ggml_backend_unload(void *registry);

// The C library.
typedef struct { const char *file; void *base; const char *symbol; void *address; } dl_info;
int dladdr(const void *, dl_info *);
typedef struct { uintptr_t base; const char *name; uintptr_t *dynamic; } link_map;
int dlinfo(void *handle, int request, link_map **);
int mprotect(void *, size_t, int);

// The CPU backend's own library.
void *ggml_backend_cpu_reg(void);
