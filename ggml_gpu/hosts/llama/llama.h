// The parts of libllama that ggml_gpu uses, as llama-cpp-python 0.3.38 ships it. It follows abi.h.

typedef struct {
    void **devices;
    const void *tensor_buft_overrides;
    int32_t n_gpu_layers;
    int split_mode, load_mode, lazy_mode;
    int32_t main_gpu;
    const float *tensor_split;
    bool (*progress_callback)(float, void *);
    void *progress_callback_user_data;
    const void *kv_overrides;
    bool vocab_only, check_tensors, use_extra_bufts, no_host, no_alloc, load_mtp;
} model_params;

typedef bool (*eval_callback)(tensor *, bool ask, void *);

typedef struct {
    uint32_t n_ctx, n_batch, n_ubatch, n_seq_max, n_rs_seq, n_outputs_max, n_outputs_max_per_seq;
    int32_t n_threads, n_threads_batch;
    int ctx_type, rope_scaling_type, pooling_type, attention_type, flash_attn_type;
    float rope_freq_base, rope_freq_scale, yarn_ext_factor, yarn_attn_factor, yarn_beta_fast, yarn_beta_slow;
    uint32_t yarn_orig_ctx;
    eval_callback cb_eval;
    void *cb_eval_user_data;
    int type_k, type_v;
    size_t moe_cache_size;
    float moe_cache_cpu_share;
    void *abort_callback, *abort_callback_data;
    bool embeddings, offload_kqv, no_perf, op_offload, swa_full, kv_unified;
    void *samplers;
    size_t n_samplers;
    void *ctx_other;
} context_params;

typedef struct {
    int32_t n_tokens;
    int32_t *token;
    float *embd;
    int32_t *pos, *n_seq_id, **seq_id;
    int8_t *logits;
} batch;

void llama_backend_init(void);
void llama_log_get(log_callback *, void **);
void llama_log_set(log_callback, void *);

model_params llama_model_default_params(void);
void *llama_model_load_from_file(const char *, model_params);
void llama_model_free(void *model);
int32_t llama_model_n_ctx_train(void *model);
int32_t llama_model_n_embd_out(void *model);
uint32_t llama_model_n_cls_out(void *model);
bool llama_model_has_encoder(void *model);
bool llama_model_has_decoder(void *model);
int32_t llama_model_decoder_start_token(void *model);

context_params llama_context_default_params(void);
void *llama_init_from_model(void *model, context_params);
void llama_free(void *context);
uint32_t llama_n_batch(void *context);
uint32_t llama_n_ctx_seq(void *context);
int llama_pooling_type(void *context);
int32_t llama_encode(void *context, batch);
int32_t llama_decode(void *context, batch);
float *llama_get_logits_ith(void *context, int32_t);
float *llama_get_embeddings_ith(void *context, int32_t);
float *llama_get_embeddings_seq(void *context, int32_t sequence);
size_t llama_state_get_size(void *context);
size_t llama_state_get_data(void *context, void *, size_t);
size_t llama_state_set_data(void *context, const void *, size_t);
size_t llama_state_seq_get_size(void *context, int32_t sequence);
size_t llama_state_seq_get_data(void *context, void *, size_t, int32_t sequence);
size_t llama_state_seq_set_data(void *context, const void *, size_t, int32_t sequence);

void *llama_get_memory(void *context);
void llama_memory_clear(void *memory, bool data);
bool llama_memory_seq_rm(void *memory, int32_t sequence, int32_t start, int32_t stop);
void llama_memory_seq_cp(void *memory, int32_t source, int32_t target, int32_t start, int32_t stop);
int32_t llama_memory_seq_pos_max(void *memory, int32_t sequence);
void llama_memory_seq_add(void *memory, int32_t sequence, int32_t start, int32_t stop, int32_t shift);

void *llama_model_get_vocab(void *model);
int llama_vocab_type(void *vocabulary);
int32_t llama_vocab_n_tokens(void *vocabulary);
int32_t llama_vocab_bos(void *vocabulary);
int32_t llama_vocab_eos(void *vocabulary);
bool llama_vocab_get_add_bos(void *vocabulary);
bool llama_vocab_is_eog(void *vocabulary, int32_t token);
int32_t llama_tokenize(void *vocabulary, const char *, int32_t, int32_t *, int32_t, bool add_special, bool parse_special);
int32_t llama_token_to_piece(void *vocabulary, int32_t token, char *, int32_t, int32_t strip, bool special);

typedef struct { bool no_perf; } chain_params;
void *llama_sampler_chain_init(chain_params);
void llama_sampler_chain_add(void *chain, void *sampler);
void llama_sampler_free(void *sampler);
int32_t llama_sampler_sample(void *sampler, void *context, int32_t index);
void *llama_sampler_init_greedy(void);
void *llama_sampler_init_dist(uint32_t seed);
void *llama_sampler_init_top_k(int32_t);
void *llama_sampler_init_top_p(float, size_t keep);
void *llama_sampler_init_min_p(float, size_t keep);
void *llama_sampler_init_temp(float);
void *llama_sampler_init_penalties(int32_t tokens, int32_t last, float repeat, float frequency, float presence);

// What cells.py reads of libllama's C++, as libstdc++ lays it out.

typedef struct { char *start, *stop, *capacity; } vector;
typedef struct { char before[56]; vector positions, places; } kv_cells;
typedef struct { tensor *mask, *rows; } attention_mask;
typedef struct {
    uint32_t equal_sequences, n_tokens, n_sequence_tokens, n_sets, n_sequences, n_positions;
    void *before[6];
    int32_t **sequences_of_token, *sequences;
} ubatch;

// And server.py of llama-server's. The last two are a shared_ptr.
typedef struct {
    int32_t tokens, position;
    void *checkpoint;
    struct { void *functions; int count; } *owners;
} prompt_reuse;
