/* The constants of mpi.h, found at run time so that one build serves Open MPI and the MPICH family. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A pointer under Open MPI. Under MPICH it is an int, and abi_handle clears the undefined upper half. */
typedef uintptr_t handle;

enum kind { KIND_COMM, KIND_GROUP, KIND_TYPE, KIND_OP, KIND_WIN, KIND_REQUEST, KIND_MESSAGE, KIND_FILE, KIND_INFO, KINDS };

enum { MPI_SUCCESS = 0, MPI_ANY_TAG = -1, MPI_UNDEFINED = -32766 };
enum { PORTABLE_TAG_LIMIT = 32767 };
enum { MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED, MPI_THREAD_MULTIPLE };

/* Nothing is ever mapped below this address. */
enum { FIRST_PAGE = 4096 };

/* Room for either family's MPI_Status. */
struct status {
	int64_t words[4];
};

struct abi {
	bool open_mpi;
	size_t handle_size, status_size;
	int status_source, status_tag; /* indexes into a status seen as ints */
	const void *in_place, *status_ignore;
	int any_source, proc_null, root, tag_ub_key, cartesian, graph;
	int lock_exclusive, lock_shared;
	int mode_nocheck, mode_nostore, mode_noput, mode_noprecede, mode_nosucceed;
	int order_c, order_fortran;
	handle null[KINDS], world, self, group_empty, message_no_proc, errors_are_fatal;
};

extern struct abi abi;

/* An array of int, or of 64-bit integers such as MPI_Aint and MPI_Count. */
struct numbers {
	const void *at;
	bool wide;
	const char *name;
};

static inline int64_t number(struct numbers array, int64_t i)
{
	return array.wide ? ((const int64_t *)array.at)[i] : ((const int *)array.at)[i];
}

static inline handle abi_handle(enum kind kind, handle raw)
{
	return abi.open_mpi || kind == KIND_FILE ? raw : (uint32_t)raw;
}

static inline handle abi_load(enum kind kind, const void *array, int64_t i)
{
	return abi.open_mpi || kind == KIND_FILE ? ((const handle *)array)[i] : ((const uint32_t *)array)[i];
}

/* Finds the real functions. Returns false for a library of another family. */
bool abi_detect(void);
/* A predefined handle, or 0 if this library lacks it. */
handle abi_constant(const char *open_mpi_symbol, uint32_t mpich_value);
/* False for a value that no handle of this kind can have. */
bool abi_plausible(enum kind kind, handle value);
