package main

// A kind says how a parameter is declared and what is always done with it. In
// the statements, $ stands for the parameter's name.
type kind struct {
	c, wide string // the C type, and that of the large-count version if it differs
	check   string // before the table's own statements
	prepare string // after the table's statements, before MPI's function
	made    string // when MPI's function has succeeded
	form    form   // of a function with such a parameter
}

type form string

const (
	blocking    form = "FORM_BLOCKING"
	nonblocking form = "FORM_NONBLOCKING"
	persistent  form = "FORM_PERSISTENT"
)

const notNull = `check_pointer(c, "$", $)`

var kinds = map[string]kind{
	"int":    {c: "int "},
	"size":   {c: "int ", check: `check_size(c, "$", $)`},
	"count":  {c: "int ", wide: "int64_t "},
	"aint":   {c: "int64_t "},
	"ints":   {c: "const int *"},
	"counts": {c: "const int *", wide: "const int64_t *"},
	"aints":  {c: "const int64_t *"},
	"buf":    {c: "const void *"},
	"ptr":    {c: "void *"},
	"out":    {c: "void *", check: notNull},
	"flag":   {c: "int *", check: notNull},
	"status": {c: "void *", prepare: "$ = status_for(c, $, false)"},

	"handle": {c: "handle "},
	"comm":   {c: "handle ", check: `check_comm(c, "$", $)`},
	"type":   {c: "handle ", check: `check_type(c, "$", $)`},
	"win":    {c: "handle ", check: `check_window(c, "$", $)`},
	"file":   {c: "handle ", check: `check_file(c, "$", $)`},
	"group":  {c: "handle ", check: `check_handle(c, "$", KIND_GROUP, $)`},
	"op":     {c: "handle ", check: `check_handle(c, "$", KIND_OP, $)`},

	"newcomm":    {c: "void *", check: notNull, made: "comm_made(c, $)"},
	"foreign":    {c: "void *", check: notNull, made: "comm_made_unfollowed(c, $)"},
	"newgroup":   {c: "void *", check: notNull, made: "group_made(c, $)"},
	"request":    {c: "void *", check: notNull, made: "request_made(c, $)", form: nonblocking},
	"idup":       {c: "void *", check: notNull, made: "request_made_idup(c, $, newcomm)", form: nonblocking},
	"persistent": {c: "void *", check: notNull, made: "request_made(c, $)", form: persistent},
}
