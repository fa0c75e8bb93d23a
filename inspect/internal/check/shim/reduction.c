/* Reduction operations, and the datatypes that each is defined for. */
#include "shim.h"

#define ON(class) (1u << CLASS_##class)
#define C_INTEGERS (ON(SIGNED) | ON(UNSIGNED))
#define INTEGERS (C_INTEGERS | ON(FORTRAN_INTEGER) | ON(ADDRESS))

static const struct {
	const char *name, *open_mpi;
	unsigned defined;
	unsigned tolerated; /* non-standard, but accepted by common libraries */
} predefined[] = {
	{"MPI_MAX", "ompi_mpi_op_max", INTEGERS | ON(REAL), ON(CHARACTER) | ON(BYTE)},
	{"MPI_MIN", "ompi_mpi_op_min", INTEGERS | ON(REAL), ON(CHARACTER) | ON(BYTE)},
	{"MPI_SUM", "ompi_mpi_op_sum", INTEGERS | ON(REAL) | ON(COMPLEX), ON(CHARACTER) | ON(BYTE)},
	{"MPI_PROD", "ompi_mpi_op_prod", INTEGERS | ON(REAL) | ON(COMPLEX), ON(CHARACTER) | ON(BYTE)},
	{"MPI_LAND", "ompi_mpi_op_land", C_INTEGERS | ON(LOGICAL), INTEGERS | ON(CHARACTER) | ON(BYTE)},
	{"MPI_BAND", "ompi_mpi_op_band", INTEGERS | ON(BYTE), ON(CHARACTER)},
	{"MPI_LOR", "ompi_mpi_op_lor", C_INTEGERS | ON(LOGICAL), INTEGERS | ON(CHARACTER) | ON(BYTE)},
	{"MPI_BOR", "ompi_mpi_op_bor", INTEGERS | ON(BYTE), ON(CHARACTER)},
	{"MPI_LXOR", "ompi_mpi_op_lxor", C_INTEGERS | ON(LOGICAL), INTEGERS | ON(CHARACTER) | ON(BYTE)},
	{"MPI_BXOR", "ompi_mpi_op_bxor", INTEGERS | ON(BYTE), ON(CHARACTER)},
	{"MPI_MINLOC", "ompi_mpi_op_minloc", ON(PAIR), 0},
	{"MPI_MAXLOC", "ompi_mpi_op_maxloc", ON(PAIR), 0},
	{"MPI_REPLACE", "ompi_mpi_op_replace", ~0u, 0},
	{"MPI_NO_OP", "ompi_mpi_op_no_op", ~0u, 0},
};

void ops_register(void)
{
	for (int i = 0; i < LENGTH(predefined); i++) {
		struct op *op = object_predefine(KIND_OP, abi_constant(predefined[i].open_mpi, 0x58000001 + i), sizeof *op);
		op->code = i + 1;
	}
}

void op_made(struct call *c, const void *result, const void *function, bool commutes)
{
	struct op *op = object_add(KIND_OP, abi_load(KIND_OP, result, 0), sizeof *op, c->site);
	uintptr_t place;
	const char *file = module_of((uintptr_t)function, &place);
	op->code = CODE_USER | (commutes ? CODE_COMMUTES : 0);
	if (file[0])
		op->code |= (hash_bytes(0, file, strlen(file)) & CODE_FILE) | (hash_mix(0, place) & CODE_PLACE);
}

uint32_t op_code(handle value)
{
	const struct op *op = (struct op *)object_find(KIND_OP, abi_handle(KIND_OP, value));
	return op ? op->code : 0;
}

static void check_defined(struct call *c, uint32_t code, const struct type *type, enum op_use use)
{
	const char *name = predefined[code - 1].name;
	const struct basic *basic = type->basic;
	if (!basic && (type->signature.opaque || type->size == 0 || predefined[code - 1].defined == ON(PAIR)))
		return; /* its basic types are unknown, or may be pairs */
	if (!basic && use == OP_REDUCE)
		REMARK(c, WARNING, "op_datatype", "op", "%s is defined only for predefined datatypes; a derived one needs MPI_Op_create", name);
	if (!basic && !(basic = signature_element(&type->signature)))
		return;
	unsigned class = 1u << basic->class;
	if (!(class & predefined[code - 1].defined))
		REMARK(c, class & predefined[code - 1].tolerated ? WARNING : ERROR, "op_datatype", "op", "%s is not defined for %s", name, basic->name);
}

/* Returns the operation's code, or 0 if it is unknown. */
uint32_t check_op(struct call *c, handle value, const struct type *type, enum op_use use)
{
	struct object *object;
	if (!object_argument(c, "op", KIND_OP, abi_handle(KIND_OP, value), &object) || !object)
		return 0;
	uint32_t code = ((struct op *)object)->code;
	if (code & CODE_USER && use != OP_REDUCE)
		FAULT(c, "invalid_op", "op", "a one-sided call cannot use a user-defined operation");
	else if ((code == CODE_REPLACE && use == OP_REDUCE) || (code == CODE_NO_OP && use != OP_FETCH))
		FAULT(c, "invalid_op", "op", "%s cannot be used in this call", predefined[code - 1].name);
	else if (!(code & CODE_USER))
		check_defined(c, code, type, use);
	return code;
}

void reduce_local(struct call *c, const struct data *in, const struct data *inout, handle op)
{
	struct operation *operation = operation_new(c, 0);
	operation->read = check_data(c, in, USE_REDUCE);
	operation->written = check_data(c, inout, USE_REDUCE_INTO);
	if (c->faulty)
		return;
	check_op(c, op, operation->read.type, OP_REDUCE);
	pending_check(c, operation);
}
