/* The predefined datatypes. */
#include "shim.h"

static const struct basic basics[] = {
	{"MPI_CHAR", "ompi_mpi_char", 0x4c000101, CLASS_CHARACTER, BASIC_C, NULL, NULL},
	{"MPI_SIGNED_CHAR", "ompi_mpi_signed_char", 0x4c000118, CLASS_SIGNED, BASIC_C, NULL, NULL},
	{"MPI_UNSIGNED_CHAR", "ompi_mpi_unsigned_char", 0x4c000102, CLASS_UNSIGNED, BASIC_C, NULL, NULL},
	{"MPI_BYTE", "ompi_mpi_byte", 0x4c00010d, CLASS_BYTE, 0, NULL, NULL},
	{"MPI_PACKED", "ompi_mpi_packed", 0x4c00010f, CLASS_PACKED, 0, NULL, NULL},
	{"MPI_WCHAR", "ompi_mpi_wchar", 0x4c00040e, CLASS_CHARACTER, BASIC_C, NULL, NULL},
	{"MPI_SHORT", "ompi_mpi_short", 0x4c000203, CLASS_SIGNED, BASIC_C, NULL, NULL},
	{"MPI_UNSIGNED_SHORT", "ompi_mpi_unsigned_short", 0x4c000204, CLASS_UNSIGNED, BASIC_C, NULL, NULL},
	{"MPI_INT", "ompi_mpi_int", 0x4c000405, CLASS_SIGNED, BASIC_C, NULL, NULL},
	{"MPI_UNSIGNED", "ompi_mpi_unsigned", 0x4c000406, CLASS_UNSIGNED, BASIC_C, NULL, NULL},
	{"MPI_LONG", "ompi_mpi_long", 0x4c000807, CLASS_SIGNED, BASIC_C, NULL, NULL},
	{"MPI_UNSIGNED_LONG", "ompi_mpi_unsigned_long", 0x4c000808, CLASS_UNSIGNED, BASIC_C, NULL, NULL},
	{"MPI_LONG_LONG", "ompi_mpi_long_long_int", 0x4c000809, CLASS_SIGNED, BASIC_C, NULL, NULL},
	{"MPI_UNSIGNED_LONG_LONG", "ompi_mpi_unsigned_long_long", 0x4c000819, CLASS_UNSIGNED, BASIC_C, NULL, NULL},
	{"MPI_FLOAT", "ompi_mpi_float", 0x4c00040a, CLASS_REAL, BASIC_C, NULL, NULL},
	{"MPI_DOUBLE", "ompi_mpi_double", 0x4c00080b, CLASS_REAL, BASIC_C, NULL, NULL},
	{"MPI_LONG_DOUBLE", "ompi_mpi_long_double", 0x4c00100c, CLASS_REAL, BASIC_C, NULL, NULL},
	{"MPI_INT8_T", "ompi_mpi_int8_t", 0x4c000137, CLASS_SIGNED, BASIC_C, NULL, NULL},
	{"MPI_INT16_T", "ompi_mpi_int16_t", 0x4c000238, CLASS_SIGNED, BASIC_C, NULL, NULL},
	{"MPI_INT32_T", "ompi_mpi_int32_t", 0x4c000439, CLASS_SIGNED, BASIC_C, NULL, NULL},
	{"MPI_INT64_T", "ompi_mpi_int64_t", 0x4c00083a, CLASS_SIGNED, BASIC_C, NULL, NULL},
	{"MPI_UINT8_T", "ompi_mpi_uint8_t", 0x4c00013b, CLASS_UNSIGNED, BASIC_C, NULL, NULL},
	{"MPI_UINT16_T", "ompi_mpi_uint16_t", 0x4c00023c, CLASS_UNSIGNED, BASIC_C, NULL, NULL},
	{"MPI_UINT32_T", "ompi_mpi_uint32_t", 0x4c00043d, CLASS_UNSIGNED, BASIC_C, NULL, NULL},
	{"MPI_UINT64_T", "ompi_mpi_uint64_t", 0x4c00083e, CLASS_UNSIGNED, BASIC_C, NULL, NULL},
	{"MPI_C_BOOL", "ompi_mpi_c_bool", 0x4c00013f, CLASS_LOGICAL, BASIC_C, NULL, NULL},
	{"MPI_C_FLOAT_COMPLEX", "ompi_mpi_c_float_complex", 0x4c000840, CLASS_COMPLEX, BASIC_C, NULL, NULL},
	{"MPI_C_DOUBLE_COMPLEX", "ompi_mpi_c_double_complex", 0x4c001041, CLASS_COMPLEX, BASIC_C, NULL, NULL},
	{"MPI_C_LONG_DOUBLE_COMPLEX", "ompi_mpi_c_long_double_complex", 0x4c002042, CLASS_COMPLEX, BASIC_C, NULL, NULL},
	{"MPI_CXX_BOOL", "ompi_mpi_cxx_bool", 0x4c000133, CLASS_LOGICAL, BASIC_C, NULL, NULL},
	{"MPI_CXX_FLOAT_COMPLEX", "ompi_mpi_cxx_cplex", 0x4c000834, CLASS_COMPLEX, BASIC_C, NULL, NULL},
	{"MPI_CXX_DOUBLE_COMPLEX", "ompi_mpi_cxx_dblcplex", 0x4c001035, CLASS_COMPLEX, BASIC_C, NULL, NULL},
	{"MPI_CXX_LONG_DOUBLE_COMPLEX", "ompi_mpi_cxx_ldblcplex", 0x4c002036, CLASS_COMPLEX, BASIC_C, NULL, NULL},
	{"MPI_AINT", "ompi_mpi_aint", 0x4c000843, CLASS_ADDRESS, 0, NULL, NULL},
	{"MPI_OFFSET", "ompi_mpi_offset", 0x4c000844, CLASS_ADDRESS, 0, NULL, NULL},
	{"MPI_COUNT", "ompi_mpi_count", 0x4c000845, CLASS_ADDRESS, 0, NULL, NULL},
	{"MPI_LB", "ompi_mpi_lb", 0x4c000010, CLASS_OTHER, BASIC_MARKER, NULL, NULL},
	{"MPI_UB", "ompi_mpi_ub", 0x4c000011, CLASS_OTHER, BASIC_MARKER, NULL, NULL},
	{"MPI_CHARACTER", "ompi_mpi_character", 0x4c00011a, CLASS_CHARACTER, BASIC_FORTRAN, NULL, NULL},
	{"MPI_LOGICAL", "ompi_mpi_logical", 0x4c00041d, CLASS_LOGICAL, BASIC_FORTRAN, NULL, NULL},
	{"MPI_INTEGER", "ompi_mpi_integer", 0x4c00041b, CLASS_FORTRAN_INTEGER, BASIC_FORTRAN, NULL, NULL},
	{"MPI_REAL", "ompi_mpi_real", 0x4c00041c, CLASS_REAL, BASIC_FORTRAN, NULL, NULL},
	{"MPI_DOUBLE_PRECISION", "ompi_mpi_dblprec", 0x4c00081f, CLASS_REAL, BASIC_FORTRAN, NULL, NULL},
	{"MPI_COMPLEX", "ompi_mpi_cplex", 0x4c00081e, CLASS_COMPLEX, BASIC_FORTRAN, NULL, NULL},
	{"MPI_DOUBLE_COMPLEX", "ompi_mpi_dblcplex", 0x4c001022, CLASS_COMPLEX, BASIC_FORTRAN | BASIC_OPTIONAL, NULL, NULL},
	{"MPI_INTEGER1", "ompi_mpi_integer1", 0x4c00012d, CLASS_FORTRAN_INTEGER, BASIC_FORTRAN | BASIC_OPTIONAL, NULL, NULL},
	{"MPI_INTEGER2", "ompi_mpi_integer2", 0x4c00022f, CLASS_FORTRAN_INTEGER, BASIC_FORTRAN | BASIC_OPTIONAL, NULL, NULL},
	{"MPI_INTEGER4", "ompi_mpi_integer4", 0x4c000430, CLASS_FORTRAN_INTEGER, BASIC_FORTRAN | BASIC_OPTIONAL, NULL, NULL},
	{"MPI_INTEGER8", "ompi_mpi_integer8", 0x4c000831, CLASS_FORTRAN_INTEGER, BASIC_FORTRAN | BASIC_OPTIONAL, NULL, NULL},
	{"MPI_REAL4", "ompi_mpi_real4", 0x4c000427, CLASS_REAL, BASIC_FORTRAN | BASIC_OPTIONAL, NULL, NULL},
	{"MPI_REAL8", "ompi_mpi_real8", 0x4c000829, CLASS_REAL, BASIC_FORTRAN | BASIC_OPTIONAL, NULL, NULL},
	{"MPI_REAL16", "ompi_mpi_real16", 0x4c00102b, CLASS_REAL, BASIC_FORTRAN | BASIC_OPTIONAL, NULL, NULL},
	{"MPI_COMPLEX8", "ompi_mpi_complex8", 0x4c000828, CLASS_COMPLEX, BASIC_FORTRAN | BASIC_OPTIONAL, NULL, NULL},
	{"MPI_COMPLEX16", "ompi_mpi_complex16", 0x4c00102a, CLASS_COMPLEX, BASIC_FORTRAN | BASIC_OPTIONAL, NULL, NULL},
	{"MPI_COMPLEX32", "ompi_mpi_complex32", 0x4c00202c, CLASS_COMPLEX, BASIC_FORTRAN | BASIC_OPTIONAL, NULL, NULL},
	{"MPI_FLOAT_INT", "ompi_mpi_float_int", 0x8c000000, CLASS_PAIR, BASIC_C, "MPI_FLOAT", "MPI_INT"},
	{"MPI_DOUBLE_INT", "ompi_mpi_double_int", 0x8c000001, CLASS_PAIR, BASIC_C, "MPI_DOUBLE", "MPI_INT"},
	{"MPI_LONG_INT", "ompi_mpi_long_int", 0x8c000002, CLASS_PAIR, BASIC_C, "MPI_LONG", "MPI_INT"},
	{"MPI_SHORT_INT", "ompi_mpi_short_int", 0x8c000003, CLASS_PAIR, BASIC_C, "MPI_SHORT", "MPI_INT"},
	{"MPI_LONG_DOUBLE_INT", "ompi_mpi_longdbl_int", 0x8c000004, CLASS_PAIR, BASIC_C, "MPI_LONG_DOUBLE", "MPI_INT"},
	{"MPI_2INT", "ompi_mpi_2int", 0x4c000816, CLASS_PAIR, BASIC_C, "MPI_INT", "MPI_INT"},
	{"MPI_2INTEGER", "ompi_mpi_2integer", 0x4c000820, CLASS_PAIR, BASIC_FORTRAN, "MPI_INTEGER", "MPI_INTEGER"},
	{"MPI_2REAL", "ompi_mpi_2real", 0x4c000821, CLASS_PAIR, BASIC_FORTRAN, "MPI_REAL", "MPI_REAL"},
	{"MPI_2DOUBLE_PRECISION", "ompi_mpi_2dblprec", 0x4c001023, CLASS_PAIR, BASIC_FORTRAN, "MPI_DOUBLE_PRECISION", "MPI_DOUBLE_PRECISION"},
};

static struct type *types[LENGTH(basics)];

/* Types are measured at first use, since an MPI without Fortran refuses some. */
void basics_register(void)
{
	for (int i = 0; i < LENGTH(basics); i++) {
		handle value = abi_constant(basics[i].open_mpi, basics[i].mpich);
		if (!value)
			continue;
		types[i] = object_predefine(KIND_TYPE, value, sizeof(struct type));
		types[i]->basic = &basics[i];
		types[i]->committed = true;
	}
}

struct type *basic_named(const char *name)
{
	int i = 0;
	while (strcmp(basics[i].name, name) != 0)
		i++;
	type_measure(types[i]);
	return types[i];
}
