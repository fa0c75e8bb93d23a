/* The checks that calls.txt names. All of them run with the lock of call.c held. */
#pragma once

/* A buffer, a count and a datatype, with the names that they have in the call. */
struct data {
	const void *buffer;
	int64_t count;
	handle type;
	const char *buffer_name, *count_name, *type_name;
};

/* The same for a "v" or "w" collective, which has a share for each peer. */
struct shares {
	const void *buffer;
	struct numbers counts, displacements;
	handle type;
	const void *types; /* of a "w" call, whose displacements are in bytes */
	bool has_types;
	const char *buffer_name, *type_name;
};

#define NUMBERS(array) ((struct numbers){array, sizeof *(array) == 8, #array})
#define DATA(buffer, count, type) (&(struct data){buffer, count, type, #buffer, #count, #type})
#define SHARES(buffer, counts, displacements, type) \
	(&(struct shares){buffer, NUMBERS(counts), NUMBERS(displacements), type, NULL, false, #buffer, #type})
#define TYPED_SHARES(buffer, counts, displacements, types) \
	(&(struct shares){buffer, NUMBERS(counts), NUMBERS(displacements), 0, types, true, #buffer, #types})

/* arguments.c */
enum use { USE_SEND, USE_RECEIVE, USE_REDUCE, USE_REDUCE_INTO, USE_LOCAL };
enum { ALLOW_PROC_NULL = 1, ALLOW_ANY = 2 };
bool check_pointer(struct call *c, const char *name, const void *pointer);
bool check_array(struct call *c, const char *name, const void *array, int64_t length);
bool check_size(struct call *c, const char *name, int64_t value);
bool check_counts(struct call *c, struct numbers counts, int64_t length);
bool check_rank(struct call *c, const char *name, int rank, int size, unsigned allow);
bool check_tag(struct call *c, const char *name, int tag, unsigned allow);
void check_status(struct call *c, const char *name, const void *status);
void check_filled_status(struct call *c, const void *status);
bool check_region(struct call *c, const struct region *region, enum use use);
struct type *check_elements(struct call *c, const struct data *data, enum use use);
struct region check_data(struct call *c, const struct data *data, enum use use);
struct amount amount_of(const struct type *type, int64_t count);
void check_handle(struct call *c, const char *name, enum kind kind, handle value);
void check_named(struct call *c, const char *name, enum kind kind, handle value);
void handle_releasing(struct call *c, const char *name, enum kind kind, const void *pointer);
void handle_released(struct call *c);

/* process.c */
void init_before(struct call *c, int required);
void init_after(struct call *c);
void session_before(struct call *c);
void finalize_before(struct call *c);
void finalize_after(void);
void abort_before(struct call *c, int code);

/* errors.c */
void errhandler_set(enum kind kind, handle object, handle handler);
void errhandler_got(enum kind kind, handle object, void *handler);

/* comm.c */
extern handle world_group;
void comms_register(void);
struct comm *check_comm(struct call *c, const char *name, handle value);
void check_file(struct call *c, const char *name, handle value);
bool check_intra(struct call *c);
void comm_copy(struct call *c, struct comm *copy, const char *name);
void comm_made(struct call *c, const void *result);
void comm_duplicated(struct call *c, const void *result);
void comm_made_without_parent(struct call *c, const void *result, int tag);
void comm_made_unfollowed(struct call *c, const void *result);
void comm_split(struct call *c, int color);
void comm_create(struct call *c, handle group, bool collective);
void intercomm_create(struct call *c, int local_leader, handle peer, int remote_leader, int tag);
void intercomm_merge(struct call *c, bool high);
void check_inter(struct call *c);
void comm_unfollow(const struct comm *comm, unsigned flags);
void comm_record_free(const struct comm *comm);
void file_opened(struct call *c, const void *result);

/* handshake.c */
void handshake_in_group(struct call *c, handle group, int tag);
void handshake_lead(struct call *c, const struct comm *bridge, int remote_leader, int tag);
void handshake_follow(struct call *c, int local_leader);
void handshake_release(struct call *c, int local_leader);

/* group.c */
int *group_ranks_in(handle group, handle other, int *count);
void group_made(struct call *c, const void *result);
void group_select(struct call *c, handle group, int n, const int *ranks, bool distinct);
void group_ranges(struct call *c, handle group, int n, const int *ranges);

/* topology.c */
void cart_create(struct call *c, int ndims, const int *dims, const int *periods);
bool check_cartesian(struct call *c);
void cart_sub(struct call *c, const int *remain_dims);
void cart_shift(struct call *c, int direction);
void cart_rank(struct call *c, const int *coords);
void cart_coords(struct call *c, int rank, int maxdims);
void dims_create(struct call *c, int nnodes, int ndims, const int *dims);
void graph_create(struct call *c, int nnodes, const int *index, const int *edges);
void check_neighbors(struct call *c, const char *name, int degree, const int *ranks);
void adjacent_create(struct call *c, int indegree, const int *sources, int outdegree, const int *destinations);
int topology_of(const struct comm *comm);

/* neighbors.c. Each side has either data or shares. */
void neighbor_exchange(struct call *c, const struct data *send, const struct shares *sends, const struct data *receive, const struct shares *receives);

/* datatype.c */
struct type *check_type(struct call *c, const char *name, handle value);
void type_measure(struct type *type);
void type_commit(struct call *c, const void *pointer);
void type_returned(struct call *c, handle value, bool borrowed);
void check_derived(struct call *c, handle type);
void type_contents(struct call *c, handle type, const void *types);
void type_duplicated(struct call *c, const void *result, handle old);

/* constructor.c */
struct blocks {
	int64_t count;
	int64_t length;                        /* of every block, unless there are lengths */
	int64_t stride;                        /* between blocks, unless there are displacements */
	struct numbers lengths, displacements; /* a name says that the array applies */
	bool in_bytes;
	handle type;
	const void *types;
	bool has_types;
};
struct subarray {
	int ndims;
	struct numbers sizes, subsizes, starts;
	int order;
	handle type;
};
#define BLOCKS(...) (&(struct blocks){__VA_ARGS__})
#define SUBARRAY(...) (&(struct subarray){__VA_ARGS__})
void blocks_check(struct call *c, const struct blocks *blocks);
void blocks_made(struct call *c, const void *result, const struct blocks *blocks);
void subarray_check(struct call *c, const struct subarray *array);
void subarray_made(struct call *c, const void *result, const struct subarray *array);
void darray_check(struct call *c, int size, int rank, int ndims, struct numbers gsizes, const int *psizes, int order);
void darray_made(struct call *c, const void *result, handle old);

/* p2p.c */
void p2p_send(struct call *c, const struct data *data, int dest, int tag, unsigned flags);
void p2p_receive(struct call *c, const struct data *data, int source, int tag);
void p2p_exchange(struct call *c, const struct data *send, int dest, int sendtag, const struct data *receive, int source, int recvtag);
void p2p_probe(struct call *c, int source, int tag, bool blocking);
void p2p_partitioned(struct call *c, const struct data *data, const char *peer_name, int peer, int tag);
void *status_for(struct call *c, void *status, bool needed);
void message_matched(struct call *c, const void *result);
void message_receive(struct call *c, const struct data *data, const void *message);
void check_packing(struct call *c, const struct data *data, const char *size_name, int64_t size, struct numbers position, bool unpack);

/* bsend.c */
extern uintptr_t bsend_buffer; /* 0 if there is none to watch */
void bsend_attach(struct call *c, const void *buffer, int64_t size);
void bsend_attached(struct call *c, const void *buffer, int64_t size);
void bsend_elsewhere(void);
void bsend_check(struct call *c, const struct region *message);
bool bsend_starts_in(uintptr_t low, uintptr_t high);
void bsend_freed(uintptr_t low, uintptr_t high, uint32_t site);

/* request.c */
void request_made(struct call *c, const void *result);
void request_made_idup(struct call *c, const void *result, const void *newcomm);
bool request_idup_pending(handle request, const struct object *comm);
void requests_start(struct call *c, int count, const void *requests);
void requests_started(struct call *c);
void *requests_await(struct call *c, int count, const void *requests, enum wait wait, void *statuses, int status_count);
void requests_completed(struct call *c, int count, const int *indexes, unsigned how);
void requests_polled(struct call *c, bool all);
void request_status_polled(struct call *c, handle value);
void requests_observed(int count, const void *requests);
void request_cancel(struct call *c, const void *request);
void request_free(struct call *c, const void *request);
void claims_release(struct call *c);
void requests_report_leaks(struct object *object);

/* collective.c */
struct operation *collective(struct call *c, unsigned flags, int agreed);
struct operation *collective_rooted(struct call *c, const char *name, int root);
struct operation *collective_prepare(struct call *c, const char *root_name, int root);
void coll_bcast(struct call *c, const struct data *data, int root);
void coll_gather(struct call *c, const struct data *send, const struct data *receive, int root);
void coll_scatter(struct call *c, const struct data *send, const struct data *receive, int root);
void coll_to_all(struct call *c, const struct data *send, const struct data *receive, bool per_peer);
void coll_reduce(struct call *c, const struct data *send, const struct data *receive, handle op, int root);
void coll_allreduce(struct call *c, const struct data *send, const struct data *receive, handle op);
void coll_scan(struct call *c, const struct data *send, const struct data *receive, handle op, bool exclusive);
void coll_reduce_scatter_block(struct call *c, const struct data *send, const struct data *receive, handle op);
bool collective_in_place(struct call *c, const void *buffer);
void collective_keeps_own_share(struct operation *operation, struct region own);
bool collective_is_root(const struct call *c, int root);
bool collective_is_leaf(const struct call *c, int root);
void collective_balance(struct call *c, uint64_t balance);
enum { FILE_READS = 1, FILE_TOGETHER = 2 };
void file_transfer(struct call *c, const struct data *data, unsigned how);

/* shares.c */
struct region share_of(struct call *c, const struct shares *shares, int peer);
void watch_share(struct region *longest, struct region *run, struct region share);
void record_part(const struct operation *operation, int peer, bool sent, const struct type *type, int64_t count);
void coll_gatherv(struct call *c, const struct data *send, const struct shares *receive, int root);
void coll_scatterv(struct call *c, const struct shares *send, const struct data *receive, int root);
void coll_allgatherv(struct call *c, const struct data *send, const struct shares *receive);
void coll_alltoallv(struct call *c, const struct shares *send, const struct shares *receive);
void coll_reduce_scatter(struct call *c, const void *sendbuf, const void *recvbuf, struct numbers counts, handle type, handle op);

/* reduction.c */
/* An operation's code is its place in reduction.c plus 1, as in MPICH's handles. Package journal has the same list. */
enum { CODE_REPLACE = 13, CODE_NO_OP };
/* The code of a user-defined operation holds CODE_USER, whether it commutes, and hashes of its
 * function's file (0 if unknown) and offset. */
enum { CODE_USER = 1 << 30, CODE_COMMUTES = 1 << 29, CODE_FILE = 0x1fff0000, CODE_PLACE = 0xffff };
enum op_use { OP_REDUCE, OP_ACCUMULATE, OP_FETCH };
void ops_register(void);
uint32_t check_op(struct call *c, handle op, const struct type *type, enum op_use use);
uint32_t op_code(handle op);
void op_made(struct call *c, const void *result, const void *function, bool commutes);
void reduce_local(struct call *c, const struct data *in, const struct data *inout, handle op);

/* scale.c */
void scale_check(struct call *c, const char *argument, double elements, double bytes, bool int_limited);

/* window.c */
#define EPOCH_ERROR(c, ...) REMARK(c, ERROR, "epoch", "win", __VA_ARGS__)
const char *window_open_access(const struct window *window);
void window_check_fence_closed(struct call *c);
void window_check_assertions(struct call *c, int assertions, int allowed);
void check_window(struct call *c, const char *name, handle value);
void window_create(struct call *c, const void *base, int64_t size, int64_t unit, bool has_base);
void window_made(struct call *c, const void *result, const void *base, int64_t size, int64_t unit);
void window_free(struct call *c);
void window_attach(struct call *c);
void window_fence(struct call *c, int assertions);
void window_post(struct call *c, handle group, int assertions);
void window_start(struct call *c, handle group, int assertions);
void window_complete(struct call *c);
void window_wait(struct call *c);
void window_polled(struct call *c);
void window_waited(struct call *c);
bool window_admit(struct call *c, int target, unsigned *flags);

/* lock.c */
void window_lock(struct call *c, int type, int rank, int assertions);
void window_unlock(struct call *c, int rank);
void window_lock_all(struct call *c, int assertions);
void window_unlock_all(struct call *c);
void window_flush(struct call *c, int rank, bool all, unsigned flags);
void lock_await(struct call *c, int target);

/* transfer.c */
struct target_data {
	int rank;
	int64_t displacement, count;
	handle type;
	uint32_t op; /* the code of an accumulating call's operation */
};
#define TARGET(rank, displacement, count, type) (&(struct target_data){rank, displacement, count, type, 0})
void transfer_put(struct call *c, const struct data *origin, const struct target_data *target);
void transfer_get(struct call *c, const struct data *origin, const struct target_data *target);
void transfer_accumulate(struct call *c, const struct data *origin, const struct data *result, const struct target_data *target, handle op);
void transfer_swap(struct call *c, const struct data *origin, const void *compare, const struct data *result, const struct target_data *target);
void transfers_complete(struct call *c, int target);
void transfers_flush(struct call *c, int target, unsigned flags);
