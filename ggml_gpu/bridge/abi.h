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

const char *ggml_version(void);
size_t ggml_tensor_overhead(void);
size_t ggml_type_size(int type);
int64_t ggml_blck_size(int type);
const char *ggml_type_name(int type);
size_t ggml_nbytes(const tensor *);
size_t ggml_quantize_chunk(int type, const float *, void *, int64_t start, int64_t rows, int64_t row, const float *);
void ggml_log_set(void (*)(int level, const char *text, void *), void *);

void *ggml_init(init_params);
void ggml_free(void *context);
tensor *ggml_new_tensor(void *context, int type, int dimensions, const int64_t *ne);
void *ggml_new_graph(void *context);
void ggml_build_forward_expand(void *graph, tensor *);

void *ggml_backend_cpu_buffer_type(void);
struct buffer *ggml_backend_buft_alloc_buffer(void *buffer_type, size_t);
const char *ggml_backend_buft_name(void *buffer_type);
struct buffer *ggml_backend_alloc_ctx_tensors(void *context, void *backend);
void *ggml_backend_buffer_get_base(struct buffer *);
void ggml_backend_buffer_free(struct buffer *);
int ggml_backend_tensor_alloc(struct buffer *, tensor *, void *address);
void ggml_backend_tensor_set(tensor *, const void *, size_t offset, size_t size);
int ggml_backend_graph_compute(void *backend, void *graph);
void ggml_backend_free(void *backend);
void *ggml_backend_reg_dev_get(void *registry, size_t index);
void *ggml_backend_reg_get_proc_address(void *registry, const char *name);
void *ggml_backend_dev_init(void *device, const char *params);

// The CPU backend's own library.
void *ggml_backend_cpu_reg(void);
