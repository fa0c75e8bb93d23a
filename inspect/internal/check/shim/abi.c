#include "shim.h"

#include <dlfcn.h>
#include <link.h>

struct abi abi;

/* Where the real functions are looked up. */
static void *library = RTLD_NEXT;

static const struct abi open_mpi = {
	.open_mpi = true, .handle_size = sizeof(void *),
	.status_size = 24, .status_source = 0, .status_tag = 1,
	.in_place = (void *)1, .status_ignore = NULL,
	.any_source = -1, .proc_null = -2, .root = -4, .tag_ub_key = 0, .cartesian = 1, .graph = 2,
	.lock_exclusive = 1, .lock_shared = 2,
	.mode_nocheck = 1, .mode_noprecede = 2, .mode_noput = 4, .mode_nostore = 8, .mode_nosucceed = 16,
	.order_c = 0, .order_fortran = 1,
};

static const struct abi mpich = {
	.handle_size = sizeof(int),
	.status_size = 20, .status_source = 2, .status_tag = 3,
	.in_place = (void *)-1, .status_ignore = (void *)1,
	.any_source = -2, .proc_null = -1, .root = -3, .tag_ub_key = 0x64400001, .cartesian = 2, .graph = 1,
	.lock_exclusive = 234, .lock_shared = 235,
	.mode_nocheck = 1024, .mode_nostore = 2048, .mode_noput = 4096, .mode_noprecede = 8192, .mode_nosucceed = 16384,
	.order_c = 56, .order_fortran = 57,
};

/* Prefers the program's copy of a variable, which a copy relocation creates. */
static void *variable(const char *name)
{
	void *address = dlsym(RTLD_DEFAULT, name);
	return address ? address : dlsym(library, name);
}

handle abi_constant(const char *open_mpi_symbol, uint32_t mpich_value)
{
	return abi.open_mpi ? (handle)variable(open_mpi_symbol) : mpich_value;
}

bool abi_plausible(enum kind kind, handle value)
{
	if (abi.open_mpi || kind == KIND_FILE)
		return value >= FIRST_PAGE && value % sizeof(void *) == 0;
	/* MPICH keeps the kind in bits 26-29, and above them 0 for "invalid". */
	return value >> 30 != 0 && (value >> 26 & 0xf) == abi.null[kind] >> 26;
}

/* Interpreters load MPI with RTLD_LOCAL, where RTLD_NEXT does not find it. */
static void find_private_library(void)
{
	for (struct link_map *module = _r_debug.r_map; module; module = module->l_next) {
		if (!strstr(module->l_name, "/libmpi") && !strstr(module->l_name, "/libopen_mpi"))
			continue;
		void *candidate = dlopen(module->l_name, RTLD_LAZY | RTLD_NOLOAD);
		if (candidate && dlsym(candidate, "PMPI_Init")) {
			library = candidate;
			return;
		}
	}
}

static int missing_function(void)
{
	fputs("perch check: the program called a function that its MPI library lacks\n", stderr);
	abort();
}

static void find_functions(void)
{
	for (int id = 0; id < CALLS; id++) {
		char profiling_name[64];
		snprintf(profiling_name, sizeof profiling_name, "P%s", functions[id].name);
		void *next = dlsym(library, functions[id].name);
		void *real = dlsym(library, profiling_name);
		if (!real)
			real = next ? next : (void *)missing_function;
		targets[id] = (struct target){.real = real, .next = next ? next : real};
	}
}

static bool is_mpich(void)
{
	static char version[8192];
	int length;
	int (*describe)(char *, int *) = dlsym(library, "PMPI_Get_library_version");
	if (!describe)
		return false;
	describe(version, &length);
	return strstr(version, "MPICH") || strstr(version, "MVAPICH") || strstr(version, "Intel(R) MPI");
}

/* Both families can be built with the standard ABI, whose constants differ and are not supported. Open
 * MPI's variables exist in that build too, so the library's name decides. */
static bool is_standard_abi(void)
{
	Dl_info where;
	return dladdr(targets[CALL_Init].real, &where) && strstr(where.dli_fname, "libmpi_abi");
}

bool abi_detect(void)
{
	if (!dlsym(library, "PMPI_Init"))
		find_private_library();
	find_functions();
	if (is_standard_abi())
		return false;
	if (variable("ompi_mpi_comm_world"))
		abi = open_mpi;
	else if (is_mpich())
		abi = mpich;
	else
		return false;

	abi.null[KIND_COMM] = abi_constant("ompi_mpi_comm_null", 0x04000000);
	abi.null[KIND_GROUP] = abi_constant("ompi_mpi_group_null", 0x08000000);
	abi.null[KIND_TYPE] = abi_constant("ompi_mpi_datatype_null", 0x0c000000);
	abi.null[KIND_OP] = abi_constant("ompi_mpi_op_null", 0x18000000);
	abi.null[KIND_WIN] = abi_constant("ompi_mpi_win_null", 0x20000000);
	abi.null[KIND_REQUEST] = abi_constant("ompi_request_null", 0x2c000000);
	abi.null[KIND_MESSAGE] = abi_constant("ompi_message_null", 0x2c000000);
	abi.null[KIND_FILE] = abi_constant("ompi_mpi_file_null", 0);
	abi.world = abi_constant("ompi_mpi_comm_world", 0x44000000);
	abi.self = abi_constant("ompi_mpi_comm_self", 0x44000001);
	abi.group_empty = abi_constant("ompi_mpi_group_empty", 0x48000000);
	abi.message_no_proc = abi_constant("ompi_message_no_proc", 0x6c000000);
	abi.errors_are_fatal = abi_constant("ompi_mpi_errors_are_fatal", 0x54000000);
	return true;
}
